"""What a report shows, worked out once for the page and the pictures."""

import colorsys
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..analysis.chain import Chain, build_chain
from ..logic.bounds import INSTANT
from ..planning.product import Product
from ..planning.space import ProductSpace
from ..policy.stops import stops_ahead
from ..policy.table import Policy
from ..policy.words import Words
from ..task.task import Drawing, Task
from ..world.world import GridWorld

MOST_VIEWS, MOST_CELLS_IN_VIEWS, MOST_STAGES_DRAWN, LONGEST_RUN = 48, 1_000_000, 16, 3000
RISK_DECADES = 6  # The heat map's scale runs from one in a million to 1.
HAZARD_COLOUR = "#d1242f"


class View(NamedTuple):
    """The policy at one stage of the task: an automaton state, with one value of the signals."""

    title: str
    actions: np.ndarray  # [cells]: on entering each. -1 where there is none.
    risk: np.ndarray  # [cells]: of a violation or a trap before the lap ends.
    ends: bool  # A lap, or the task, ends as it begins.


class Moment(NamedTuple):
    cell: int
    view: int  # -1 if it is not among the views.
    laps: int
    violations: int
    event: str  # Of the step that led here: "violation", "trap", "lap", "slip", or "".


class Arc(NamedTuple):
    source: int  # Indices into `Scene.views`.
    target: int
    label: str


@dataclass(frozen=True)
class Scene:
    formula: str
    sentences: list[str]
    world: GridWorld
    drawing: Drawing | None
    hazards: list[str]
    views: list[View]
    views_left_out: int
    route: list[int]  # The cells of the first lap, if nothing slips.
    run: list[Moment]
    arcs: list[Arc]
    has_laps: bool = True

    @property
    def horizon(self) -> str:
        return "in this lap" if self.has_laps else "before the task ends"

    @property
    def traps(self) -> np.ndarray:
        """The cells that cannot be left, other than those that walls enclose."""
        here = np.arange(self.world.cells)[:, None]
        open_ways = self.world.grid.neighbours(self.world.actions) != here
        return np.flatnonzero((self.world.aims == here).all(axis=1) & open_ways.any(axis=1))

    @property
    def colours(self) -> dict[str, str]:
        """Red is for the hazards, which come last, so that nothing is drawn over them."""
        places = [name for name in self.world.regions if name not in self.hazards]
        tints = (colorsys.hsv_to_rgb(0.22 + (0.55 + at * 0.382) % 1 * 0.6, 0.7, 0.8) for at in range(len(places)))
        colours = ("#" + bytes(int(255 * part) for part in tint).hex() for tint in tints)
        return dict(zip(places, colours, strict=True)) | dict.fromkeys(self.hazards, HAZARD_COLOUR)


def build_scene(task: Task, product: Product, policy: Policy) -> Scene:
    space, world = product.space, product.space.world.base.as_grid()
    actions = space.gather(policy.actions)
    chain = build_chain(product, actions, everywhere=True)
    stuck = (
        policy.stuck[world.encoding.state(space.base_cell, space.valuation), space.automaton_state] & ~space.finished
    )
    risk = np.where(stuck, 1, chain.reach(chain.violated | stuck[chain.target], ~chain.accepted).chance)
    states_run, edges = _run(chain, space, stuck, task.stops_on_violation)
    stage = _stages(space, policy)

    # The stages of the run come first, in its order, and then the others that the robot can reach.
    usable = ~(chain.violated & task.stops_on_violation) & ~(space.finished | stuck)[chain.source]
    reachable = np.flatnonzero(chain.graph.reached_from(chain.start, usable) & ~stuck)
    firsts = [*states_run, *reachable[np.unique(stage[reachable], return_index=True)[1]].tolist()]
    examples = {each: state for state, each in reversed(list(zip(firsts, stage[firsts].tolist(), strict=True)))}
    stages = list(dict.fromkeys(stage[firsts].tolist()))
    shown = {each: at for at, each in enumerate(stages[: min(MOST_VIEWS, max(1, MOST_CELLS_IN_VIEWS // world.cells))])}
    changes = np.flatnonzero(usable & np.isin(chain.source, reachable) & (stage[chain.source] != stage[chain.target]))
    arcs = _arcs(space, stage[chain.source[changes]], stage[chain.target[changes]], chain.target[changes], shown)
    views = _views(space, policy, {each: examples[each] for each in shown}, space.table(risk), chain.start)

    laps, violations = (np.cumsum([0, *flag[edges]]).tolist() for flag in (chain.accepted, chain.violated))
    events = ["", *(_event(chain, space, policy, actions, stuck, edge) for edge in edges)]
    columns = space.base_cell[states_run].tolist(), [shown.get(each, -1) for each in stage[states_run].tolist()]
    run = [Moment(*each) for each in zip(*columns, laps, violations, events, strict=True)]
    stops = stops_ahead(policy, world.start, int(space.automaton_state[space.start]), 0)
    route = [world.start, *(cell for stop in stops for cell in stop.way[1:])]
    sentences, hazards = (
        Words(world).task(policy.formula, policy.automaton.propositions),
        policy.automaton.forbidden(world.regions),
    )
    return Scene(
        policy.formula, sentences, world, task.drawing, hazards, views, len(stages) - len(shown), route, run, arcs
    )


def _stages(space: ProductSpace, policy: Policy) -> np.ndarray:
    """[product states]. A state at a lap's end lasts for one step, and counts as the one that follows it."""
    encoding, automaton = space.world.encoding, policy.automaton
    settled = np.array(
        [
            policy.outcome(automaton.letter([*encoding.signals_on(each), INSTANT])).automaton_state
            for each in range(encoding.valuations)
        ]
    )
    own = space.automaton_state
    return encoding.state(np.where(automaton.lap[own], settled[space.valuation, own], own), space.valuation)


def _views(space: ProductSpace, policy: Policy, examples: dict[int, int], risks: np.ndarray, start: int) -> list[View]:
    world, automaton, views, counts = policy.world, policy.automaton, [], defaultdict[str, int](int)
    letters, kind = np.unique(policy.letters | automaton.letter([INSTANT]), return_inverse=True)
    outcomes = list(map(policy.outcome, letters.tolist()))
    for stage, example in examples.items():
        state, valuation = space.split_stage(stage)
        states = world.encoding.state(np.arange(world.cells), valuation)
        entered, violated = (np.array([each[at][state] for each in outcomes])[kind[states]] for at in (0, 1))
        own, finished = int(space.automaton_state[example]), bool(space.finished[example])
        stops = stops_ahead(policy, int(space.base_cell[example]), own, valuation, most=1)
        after = space.world.labels(int(space.world_state[example])).intersection(automaton.propositions)
        heading, signals = stops[0].name if stops else "", world.encoding.signals_on(valuation)
        title = Words(world).stage(after if example != start else (), heading, signals, finished)
        counts[title] += 1
        title += f" ({counts[title]})" * (counts[title] > 1)
        risk = np.where(violated, 1, risks[states, entered])
        views.append(View(title, policy.actions[states, entered], risk, finished or bool(automaton.lap[own])))
    return views


def _run(chain: Chain, space: ProductSpace, stuck: np.ndarray, stops_on_violation: bool) -> tuple[list[int], list[int]]:
    """The states and edges of one seeded run, of two laps, or to where the robot would stop."""
    random, first, over = np.random.default_rng(0), chain.graph.first, space.finished | stuck | ~chain.acting
    states_run, edges, laps = [chain.start], list[int](), 0
    while laps < 2 and len(edges) < LONGEST_RUN and not over[here := states_run[-1]]:
        chances = chain.probability[first[here] : first[here + 1]].cumsum()
        edges.append(int(first[here] + np.searchsorted(chances, random.random() * chances[-1])))
        states_run.append(int(chain.target[edges[-1]]))
        laps += chain.accepted[edges[-1]]
        if stops_on_violation and chain.violated[edges[-1]]:
            break
    return states_run, edges


def _event(chain: Chain, space: ProductSpace, policy: Policy, actions: np.ndarray, stuck: np.ndarray, edge: int) -> str:
    source, target = chain.source[edge], chain.target[edge]
    aim = policy.aims(int(space.valuation[source]))[space.base_cell[source], actions[source]]
    happened = chain.violated[edge], stuck[target], chain.accepted[edge], aim != space.base_cell[target]
    return next((name for name, each in zip(("violation", "trap", "lap", "slip"), happened, strict=True) if each), "")


def _arcs(
    space: ProductSpace, source: np.ndarray, target: np.ndarray, entered: np.ndarray, shown: dict[int, int]
) -> list[Arc]:
    """The policy's changes of stage, each with the labels that bring it about."""
    labels, world, drawn = defaultdict(set), space.world, list(shown)[:MOST_STAGES_DRAWN]
    kept = np.flatnonzero(np.isin(source, drawn) & np.isin(target, drawn))
    kinds = np.column_stack([source[kept], target[kept], space.letter[space.world_state[entered[kept]]]])
    for at in kept[np.unique(kinds, axis=0, return_index=True)[1]]:
        (before, was_on), (after, is_on) = space.split_stage(int(source[at])), space.split_stage(int(target[at]))
        names = [f"{name} on" for name in world.encoding.signals_on(is_on & ~was_on)]
        names += [f"{name} off" for name in world.encoding.signals_on(was_on & ~is_on)]
        if before != after and not names:
            names = sorted(world.regions_at(space.cell[entered[at]]).intersection(space.automaton.propositions))
        labels[shown[source[at]], shown[target[at]]].add(" and ".join(names) or "a step")
    return [Arc(*ends, " or ".join(sorted(texts)[:2]) + " …" * (len(texts) > 2)) for ends, texts in labels.items()]
