"""How well one policy does a task. docs/method.md defines each figure."""

from dataclasses import dataclass

import numpy as np

from ..planning.graphs import reached_from
from ..planning.objectives.paper import paper_layer
from ..planning.objectives.safest import STUCK_PRICE, VIOLATION_PRICE
from ..planning.product import Product, ProductSpace
from ..planning.rewards import Rewards
from ..planning.solvers.linear import ChainSystem
from .chain import Chain, build_chain


@dataclass(frozen=True)
class Metrics:
    satisfaction_probability: float  # Of the whole, endless run.
    first_pass_probability: float  # Of doing what the task asks once, with no violation.
    first_lap_probability: float  # Of ending the first lap with no violation.
    completion_probability: float  # Of ending the first lap at all. The next two are given that it does.
    first_lap_steps: float | None
    first_lap_violations: float | None
    steps_per_lap: float | None  # In the long run. A task that finishes has one lap.
    violations_per_lap: float | None
    laps_before_stuck: float | None  # For a patrol that must end in a place that it cannot go on from.
    paper_return: float

    @property
    def lap_cost(self) -> float:
        if self.steps_per_lap is None or self.violations_per_lap is None:
            return np.inf
        stuck = STUCK_PRICE / self.laps_before_stuck if self.laps_before_stuck else 0
        return self.steps_per_lap + VIOLATION_PRICE * self.violations_per_lap + stuck


@dataclass(frozen=True)
class Best:
    """The most that any policy can reach, figure by figure."""

    satisfaction_probability: float
    first_pass_probability: float
    first_lap_probability: float


def first_pass_edges(product: Product) -> np.ndarray:
    """[edges]: those into the automaton's recurrent part; if the start is already there, those that end a lap."""
    recurrent = product.space.automaton.recurrent[product.space.automaton_state]
    return product.accepted if recurrent[product.space.start] else recurrent[product.target]


def winning_states(chain: Chain, space: ProductSpace) -> np.ndarray:
    """[states]: the closed classes, free of violations, that some Rabin pair accepts."""
    classes, automaton_state = chain.closed_classes(~chain.violated), space.automaton_state[chain.product_state]
    winning = np.zeros(chain.size, bool)
    for good, bad in zip(
        space.automaton.good[:, automaton_state], space.automaton.bad[:, automaton_state], strict=True
    ):
        winning |= np.isin(classes, classes[good]) & ~np.isin(classes, classes[bad])
    return winning & (classes >= 0)


def measure(product: Product, actions: np.ndarray, rewards: Rewards) -> Metrics:
    space, chain = product.space, build_chain(product, actions)

    def safely(arrived: np.ndarray) -> float:
        if space.start_violated or not arrived.any():
            return 0.0
        return float(chain.reach(arrived, ~chain.violated).chance[chain.start])

    if space.first_letter.accepted:
        first_pass = first_lap = completion = 1.0
        lap: tuple[float | None, float | None] = 0.0, 0.0
    else:
        first_pass, first_lap = safely(first_pass_edges(product)[chain.edge]), safely(chain.accepted)
        completion, lap = _until(chain, chain.accepted)
    finished = space.finished[chain.product_state]
    lasting = _long_run(chain, finished)
    if lasting is None and finished.any():
        lasting = (0.0, 0.0) if finished[chain.start] else _until(chain, finished[chain.target])[1]
    laps = None
    if lasting is None and chain.accepted.any():
        laps, lasting = _until_stuck(chain)

    paper = paper_layer(product, product.tried, rewards)
    returns = np.where(chain.acting, chain.mean(paper.reward[chain.edge]), paper.floor)
    paper_return = ChainSystem(chain.matrix(paper.discount[chain.edge])).totals(returns)[chain.start]
    satisfaction = safely(winning_states(chain, space)[chain.target])
    return Metrics(
        satisfaction, first_pass, first_lap, completion, *lap, *(lasting or (None, None)), laps, float(paper_return)
    )


def _until(chain: Chain, arrived: np.ndarray) -> tuple[float, tuple[float | None, float | None]]:
    """The chance of arriving, violations or not, and the steps and violations of the runs that do."""
    reach = chain.reach(arrived, np.ones_like(arrived))
    chance = float(reach.chance[chain.start])
    if chance == 0:
        return 0.0, (None, None)
    goes_on_to_arrive = np.where(arrived, 1, reach.chance[chain.target])
    costs = np.stack([reach.chance, chain.mean(goes_on_to_arrive * chain.violated)], axis=1)
    steps, violations = (chain.total(costs, reach.moving) / chance).clip(0).tolist()
    return chance, (steps, violations)


def _until_stuck(chain: Chain) -> tuple[float, tuple[float, float]]:
    """The expected number of laps, and the steps and violations for each, while another lap is possible."""
    possible = reached_from(chain.size, chain.target, chain.source, chain.source[chain.accepted])
    amounts = np.stack([chain.mean(chain.accepted), possible, possible * chain.mean(chain.violated)], axis=1)
    laps, steps, violations = chain.total(amounts, possible[chain.target]).clip(1e-300).tolist()
    return laps, (steps / laps, violations / laps)


def _long_run(chain: Chain, finished: np.ndarray) -> tuple[float | None, float | None] | None:
    """Steps and violations for each lap, over the runs that lap for ever. None if there are no such runs."""
    going = ~finished[chain.source]
    classes = chain.closed_classes(going)
    lapping = (classes >= 0) & np.isin(classes, classes[chain.source[chain.accepted]])
    if not lapping.any():
        return None
    states, rates = np.flatnonzero(lapping), np.zeros((chain.size, 2))
    rates[states] = chain.per_lap(states, classes)
    if len(np.unique(classes[states])) == 1:
        mean = rates[states[0]]
    else:
        arrived = lapping[chain.target] & going
        reach = chain.reach(arrived, going)
        totals = np.stack([chain.mean(arrived * rate[chain.target]) for rate in rates.T], axis=1)
        mean = chain.total(totals, reach.moving) / max(reach.chance[chain.start], 1e-300)
    steps, violations = mean.clip(0).tolist()
    return steps, violations
