"""What a report shows, worked out once for the page and the pictures."""

import colorsys
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..analysis.chain import Chain, build_chain
from ..planning.product import Product
from ..planning.space import ProductSpace
from ..policy.table import Policy
from ..world.world import GridWorld

MOST_VIEWS, MOST_CELLS_IN_VIEWS, MOST_STATES_DRAWN, LONGEST_RUN = 48, 1_000_000, 14, 3000
RISK_DECADES = 6  # The heat map's scale runs from one in a million to 1.


class View(NamedTuple):
    """The policy in one automaton state, with one value of the signals."""

    title: str
    actions: np.ndarray  # [cells]: -1 where the robot cannot be in this state.
    risk: np.ndarray  # [cells]: of a violation before the lap ends.


class Moment(NamedTuple):
    cell: int
    view: int  # -1 if it is not among the views.
    laps: int
    violations: int


class Arc(NamedTuple):
    source: int  # Indices into `Scene.states`.
    target: int
    label: str


@dataclass(frozen=True)
class Scene:
    formula: str
    world: GridWorld
    views: list[View]
    views_left_out: int
    run: list[Moment]
    states: list[tuple[int, bool]]  # The automaton's states that are drawn, and whether each is accepting.
    arcs: list[Arc]
    has_laps: bool = True

    @property
    def horizon(self) -> str:
        return "in this lap" if self.has_laps else "before the task ends"

    @property
    def colours(self) -> dict[str, str]:
        tints = (
            colorsys.hsv_to_rgb((0.58 + number * 0.382) % 1, 0.45, 0.95) for number in range(len(self.world.regions))
        )
        return {
            name: "#" + bytes(int(255 * part) for part in tint).hex()
            for name, tint in zip(self.world.regions, tints, strict=True)
        }


def build_scene(product: Product, policy: Policy) -> Scene:
    space, world = product.space, product.space.world.base.as_grid()
    actions = space.gather(policy.actions)
    chain = build_chain(product, actions, everywhere=True)
    risk = chain.reach(chain.violated, ~chain.accepted).chance
    stage = space.stage
    states_run, edges = _run(chain, space)
    # The stages of the run come first, in its order, and then the others that the start leads to.
    reachable = stage[chain.graph.reached_from(chain.start)]
    stages = list(dict.fromkeys([*stage[states_run].tolist(), *np.unique(reachable).tolist()]))
    shown = {each: at for at, each in enumerate(stages[: min(MOST_VIEWS, max(1, MOST_CELLS_IN_VIEWS // world.cells))])}
    views, risks, moves = [], space.table(risk), np.minimum(policy.actions, len(world.actions) - 1)
    for each in shown:
        automaton_state, valuation = space.split_stage(each)
        title = " with ".join([f"q{automaton_state}", *world.encoding.signals_on(valuation)])
        views.append(
            View(
                title,
                *(world.encoding.by_cell(table)[:, valuation, automaton_state] for table in (moves, risks)),
            )
        )
    laps, violations = (np.cumsum([0, *flag[edges]]).tolist() for flag in (chain.accepted, chain.violated))
    cells = space.base_cell[states_run].tolist()
    run = [
        Moment(*each)
        for each in zip(
            cells, (shown.get(each, -1) for each in stage[states_run].tolist()), laps, violations, strict=True
        )
    ]
    drawn = list(dict.fromkeys(space.split_stage(each)[0] for each in stages))[:MOST_STATES_DRAWN]
    states = [(each, bool(space.automaton.lap[each])) for each in drawn]
    return Scene(policy.formula, world, views, len(stages) - len(shown), run, states, _arcs(space, drawn))


def _run(chain: Chain, space: ProductSpace) -> tuple[list[int], list[int]]:
    """The states and edges of one seeded run, of two laps."""
    random, first = np.random.default_rng(0), chain.graph.first
    states_run, edges, laps = [chain.start], list[int](), 0
    while laps < 2 and len(edges) < LONGEST_RUN and chain.acting[here := states_run[-1]] and not space.finished[here]:
        chances = chain.probability[first[here] : first[here + 1]].cumsum()
        edges.append(int(first[here] + np.searchsorted(chances, random.random() * chances[-1])))
        states_run.append(int(chain.target[edges[-1]]))
        laps += chain.accepted[edges[-1]]
    return states_run, edges


def _arcs(space: ProductSpace, drawn: list[int]) -> list[Arc]:
    """The changes of state on the letters that this world has. Violations change nothing, so they are left out."""
    labels, named = defaultdict(list), set(space.automaton.propositions)
    for letter, example in zip(*np.unique(space.letter, return_index=True), strict=True):
        text = "+".join(sorted(space.world.labels(int(example)) & named)) or "∅"
        for source, target in enumerate(space.outcome.automaton_state[letter, drawn].tolist()):
            if target in drawn and target != drawn[source]:
                labels[source, drawn.index(target)].append(text)
    return [Arc(*ends, ", ".join(texts[:2]) + ", …" * (len(texts) > 2)) for ends, texts in labels.items()]
