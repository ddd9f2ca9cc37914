"""How well one policy does a task. docs/method.md defines each figure."""

from dataclasses import dataclass

import numpy as np

from ..planning.objectives.paper import paper_layer
from ..planning.prices import Prices
from ..planning.product import Product
from ..planning.space import ProductSpace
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
    lap_cost: float | None  # Steps for each lap, with violations and traps priced in. None if it ends no lap.
    finishes: bool  # The robot comes to an end and stands, so the one lap is the whole task.
    # Until the first violation or trap, where one is certain to come in the end.
    laps_before_violation: float | None
    steps_before_violation: float | None


@dataclass(frozen=True)
class Best:
    """The most that any policy can reach, figure by figure."""

    satisfaction_probability: float
    first_pass_probability: float
    first_lap_probability: float
    lap_cost: float | None = None  # Of the policies that are as likely as any to satisfy the formula.


def first_pass_edges(product: Product, finishes: bool, edges: np.ndarray | slice = slice(None)) -> np.ndarray:
    """Which of these edges finish the task, or else enter its endless part, or if it begins there, end a lap."""
    if finishes:
        return product.space.finished[product.target[edges]]
    recurrent = product.space.automaton.recurrent[product.space.automaton_state]
    return product.accepted[edges] if recurrent[product.space.start] else recurrent[product.target[edges]]


def winning_states(chain: Chain, space: ProductSpace) -> np.ndarray:
    """[states]: the closed classes, free of violations, that some Rabin pair accepts."""
    classes, automaton_state = chain.closed_classes(~chain.violated), space.automaton_state[chain.product_state]
    winning = np.zeros(chain.size, bool)
    if classes.max() < 0:
        return winning
    for good, bad in zip(
        space.automaton.good[:, automaton_state], space.automaton.bad[:, automaton_state], strict=True
    ):
        winning |= np.isin(classes, classes[good]) & ~np.isin(classes, classes[bad])
    return winning & (classes >= 0)


def measure(product: Product, actions: np.ndarray, prices: Prices) -> Metrics:
    """The figures that need the same linear system are worked out together."""
    space, chain = product.space, build_chain(product, actions)

    def safely(arrived: np.ndarray) -> float:
        if space.start_violated or not arrived.any():
            return 0.0
        before = chain.graph.reached_from(chain.start, ~arrived & ~chain.violated)
        return float(chain.reach(arrived, ~chain.violated & before[chain.source]).chance[chain.start])

    finished = space.finished[chain.product_state]
    lasting = _long_run(chain, finished)
    finishes, laps, fatal = lasting is None and bool(finished.any()), None, 0.0
    lap: tuple[float | None, float | None]
    completion, lap = (1.0, (0.0, 0.0)) if space.first_letter.accepted else _until(chain, chain.accepted, space)
    if finishes:
        lasting = (0.0, 0.0) if finished[chain.start] else _until(chain, finished[chain.target], space)[1]
    elif lasting is None and chain.accepted.any():
        laps, lasting, fatal = _until_stuck(chain)
    steps, violations = lasting or (None, None)
    cost = None if steps is None or violations is None else steps + prices.violation * violations
    if cost is not None and laps:  # A trap that is a violation too is paid for once.
        cost += (prices.trap - prices.violation * fatal) / laps

    passed = space.first_letter.accepted and (finished[chain.start] or not finishes)
    passes = first_pass_edges(product, finishes, chain.edge)
    first_lap = first_pass = 1.0 if passed else safely(passes)
    if space.first_letter.accepted or not np.array_equal(passes, chain.accepted):
        first_lap = 1.0 if space.first_letter.accepted else safely(chain.accepted)
    satisfaction = safely(winning_states(chain, space)[chain.target])
    run = _until_violation(chain) if satisfaction == 0 and violations and not finishes else (None, None)

    paper = paper_layer(product, product.tried, prices)
    along = paper.along(product, chain.edge)
    returns = np.where(chain.acting, chain.mean(along.reward), paper.floor)
    paper_return = chain.system(along.discount).totals(returns)[chain.start]
    chances = satisfaction, first_pass, first_lap, completion
    return Metrics(
        *chances, lap[0], lap[1], steps, violations, laps, float(paper_return), cost, finishes, run[0], run[1]
    )


def timely_probability(product: Product, actions: np.ndarray, finishes: bool, steps: int) -> float:
    """The chance of a first pass with no violation within so many steps, by backward induction."""
    chain = build_chain(product, actions)
    arrived = first_pass_edges(product, finishes, chain.edge) & ~chain.violated
    at_once, onwards = chain.mean(arrived), chain.matrix(~arrived & ~chain.violated)
    chance = np.zeros(chain.size)
    for _ in range(steps + product.space.world.draws_start):
        chance, before = at_once + onwards.times(chance), chance
        if np.array_equal(chance, before):
            break
    return 1.0 if product.space.finished[product.space.start] else float(chance[chain.start])


def _until_violation(chain: Chain) -> tuple[float, float]:
    """The expected laps and steps until a violation, or until no lap can be completed."""
    possible = _can_end_a_lap(chain)
    amounts = np.stack([chain.mean(chain.accepted), possible], axis=1)
    laps, steps = chain.total(amounts, possible[chain.target] & ~chain.violated).tolist()
    return laps, steps


def _can_end_a_lap(chain: Chain) -> np.ndarray:
    return chain.graph.leading_to(chain.source[chain.accepted])


def _until(chain: Chain, arrived: np.ndarray, space: ProductSpace) -> tuple[float, tuple[float | None, float | None]]:
    """The chance of arriving, violations or not, and the steps and violations of the runs that do."""
    reach = chain.reach(arrived, np.ones_like(arrived))
    chance = float(reach.chance[chain.start])
    if chance == 0:
        return 0.0, (None, None)
    goes_on_to_arrive = np.where(arrived, 1, reach.chance[chain.target])
    costs = np.stack([reach.chance, chain.mean(goes_on_to_arrive * chain.violated)], axis=1)
    steps, violations = (chain.total(costs, reach.moving) / chance).clip(0).tolist()
    return chance, (steps - space.world.draws_start, violations)


def _until_stuck(chain: Chain) -> tuple[float, tuple[float, float], float]:
    """While another lap is possible: the laps, the steps and violations for each, and the chance that one ends it."""
    possible = _can_end_a_lap(chain)
    fatal = chain.violated & ~possible[chain.target]
    amounts = possible[:, None] * np.stack(
        [chain.mean(each) for each in (chain.accepted, np.ones_like(fatal), chain.violated, fatal)], axis=1
    )
    laps, steps, violations, fatal_chance = chain.total(amounts, possible[chain.target]).clip(0).tolist()
    laps = max(laps, 1e-300)
    return laps, (steps / laps, violations / laps), fatal_chance


def _long_run(chain: Chain, finished: np.ndarray) -> tuple[float | None, float | None] | None:
    """Steps and violations for each lap, over the runs that lap for ever. None if there are no such runs."""
    going = ~finished[chain.source]
    classes = chain.closed_classes(going)
    lapping = (classes >= 0) & np.isin(classes, classes[chain.source[chain.accepted]])
    if not lapping.any():
        return None
    states, rates = np.flatnonzero(lapping), np.zeros((chain.size, 2))
    rates[states] = chain.per_lap(states, classes)
    if np.ptp(classes[states]) == 0:
        mean = rates[states[0]]
    else:
        arrived = lapping[chain.target] & going
        reach = chain.reach(arrived, going)
        totals = np.stack([chain.mean(arrived * rate[chain.target]) for rate in rates.T], axis=1)
        mean = chain.total(totals, reach.moving) / max(reach.chance[chain.start], 1e-300)
    steps, violations = mean.clip(0).tolist()
    return steps, violations
