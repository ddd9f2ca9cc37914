"""The verdict on a policy: its figures beside the optimum's, and whether it falls short."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from multiprocessing.pool import ThreadPool

import numpy as np

from ..planning.end_components import accepting_components, find_winning
from ..planning.objectives import plan
from ..planning.objectives.base import Objective, Plan
from ..planning.prices import Prices
from ..planning.product import Product
from ..planning.reachability import best_chance
from ..policy.table import Policy
from ..task.decomposition import restrictions
from ..task.feasibility import asks_nothing, why_impossible
from ..task.task import Task
from ..world.dynamics import Dynamics
from ..world.experience import Experience
from .chain import build_chain
from .metrics import Best, Metrics, first_pass_edges, measure, winning_states

_STANDARD_ERRORS = 2.33  # 95%, for the luckiest of five actions.
_UNSEEN = 3.0  # An outcome not seen in n tries may still have a chance of 3 / n: the rule of three.
_SAME_COST = 0.01  # A bound on all orders that is this near the best one found proves it.


@dataclass(frozen=True)
class Conduct:
    """What the robot does, for the verdict's first sentences."""

    errands: tuple[str, ...] = ()  # In order, where that is fixed.
    patrol: tuple[str, ...] = ()
    serves_requests: bool = False  # A lap is a request served.
    ends_at: tuple[str, ...] = ()  # The labels that hold wherever it finishes.
    stops_on_violation: bool = True


@dataclass(frozen=True)
class Verdict:
    objective: str
    exact: bool  # Otherwise the world's probabilities are estimated from experience.
    policy: Metrics
    optimum: Metrics  # Of the policy that is optimal for the objective, with the goals in the best order.
    best: Best
    lower_bounds: dict[str, float]  # For an estimate: 95% confidence bounds on the policy's probabilities.
    notes: tuple[str, ...]
    shortfall: tuple[str, ...]  # Empty for a good policy.
    conduct: Conduct
    never_observed: tuple[str, ...] = ()  # For an estimate: the formula's labels that no sample showed.
    time_limit: int | None = None  # Of an environment's episodes, in steps.
    timely_probability: float | None = None  # Of a first pass with no violation within that limit.


def evaluate(task: Task, policy: Policy) -> Verdict:
    """The exact verdict on a policy, in the task's true world."""
    planned = task.as_planned_by(policy)
    assert planned.dynamics is not None
    actions = planned.space.gather(policy.actions).astype(np.intp)
    product = planned.true_product
    verdict = _judge(
        product, lambda: plan(product, policy.objective, task.prices, guess=actions), actions, planned, planned.dynamics
    )
    if policy.objective == task.settings.objective and task.order[1] and not planned.conjuncts:
        note = "This policy's own automaton fixed its laps and its order of goals. Train again for the best order."
        return replace(verdict, notes=(*verdict.notes, note))
    return verdict


def estimate(task: Task, policy: Policy, optimum: Plan, experience: Experience) -> Verdict:
    """The verdict in the world as this experience shows it, which `optimum` was planned in."""
    product, space = optimum.objective.product, task.space
    actions = space.gather(policy.actions)
    verdict = _judge(product, lambda: optimum, actions, task, None)
    chain = build_chain(product, actions)
    events = {
        "satisfaction_probability": winning_states(chain, space)[chain.target],
        "first_pass_probability": first_pass_edges(product, verdict.policy.finishes)[chain.edge],
        "first_lap_probability": chain.accepted,
    }
    tries = experience.tries(task.world)[experience.state_action[product.origin[chain.edge]]]
    bounds = {}
    for name, arrived in events.items():
        # The delta method, with each step's error added in full: the samples that chose the policy flatter it.
        reach = chain.reach(arrived, ~chain.violated)
        after = np.where(arrived & ~chain.violated, 1, reach.moving * reach.chance[chain.target])
        error = np.sqrt(chain.mean((after - reach.chance[chain.source]) ** 2 / tries))
        unseen = reach.chance * chain.mean(_UNSEEN / tries)
        margin = chain.total(_STANDARD_ERRORS * error + unseen, reach.moving)
        bounds[name] = max(0.0, float(getattr(verdict.policy, name) - margin))
    seen, regions = np.append(experience.next_cell, task.world.start), task.world.regions
    unseen_labels = (name for name in task.automaton.propositions if name in regions and not regions[name][seen].any())
    return replace(verdict, exact=False, lower_bounds=bounds, never_observed=tuple(unseen_labels))


def _judge(
    product: Product, optimum: Callable[[], Plan], actions: np.ndarray, task: Task, truth: Dynamics | None
) -> Verdict:
    """With the true dynamics it tries other orders too. An estimate has already chosen the best that it knows."""
    # The solvers release the interpreter's lock. Unlike an executor's, this thread does not hold up a Ctrl-C.
    with ThreadPool(1) as pool:
        figures = pool.apply_async(_figures, (product, actions, task.prices))
        objective, ideal = (solved := optimum()).objective, solved.actions
        del solved  # Its factors are large.
        ideal_metrics = None if np.array_equal(ideal, actions) else measure(product, ideal, task.prices)
        metrics, chances = figures.get()
    ideal_metrics = ideal_metrics or metrics
    if ideal_metrics.finishes == metrics.finishes:  # Rounding must not put the best below the optimum.
        chances = {name: max(chance, getattr(ideal_metrics, name)) for name, chance in chances.items()}
    ideal_metrics, doubts = _in_the_best_order(task, ideal_metrics, truth)
    # A policy that takes more risk than the optimum may be quicker, and then the optimum's cost is not the least.
    costs = metrics.lap_cost, ideal_metrics.lap_cost
    comparable = not objective.uses_rewards and None not in costs and metrics.finishes == ideal_metrics.finishes
    best = Best(**chances, lap_cost=min(filter(None, costs), default=0.0) if comparable else None)
    notes = *_notes(product, metrics, ideal_metrics, best), *doubts
    shortfall = _shortfall(objective, metrics, ideal_metrics, best)
    return Verdict(
        objective.name,
        True,
        metrics,
        ideal_metrics,
        best,
        {},
        notes,
        shortfall,
        _conduct(task, product, actions, metrics),
    )


def _figures(product: Product, actions: np.ndarray, prices: Prices) -> tuple[Metrics, dict[str, float]]:
    """A policy's metrics, and the best that any policy makes of each of its probabilities."""
    metrics = measure(product, actions, prices)

    def best_of(known: float, arrived: np.ndarray) -> float:
        return known if known > 1 - 1e-9 else max(known, best_chance(product, arrived, actions))

    first_pass = first_lap = best_of(metrics.first_lap_probability, product.accepted)
    if not np.array_equal(passes := first_pass_edges(product, metrics.finishes), product.accepted):
        first_pass = best_of(metrics.first_pass_probability, passes)
    winning = find_winning(product, accepting_components(product))
    return metrics, {
        "satisfaction_probability": best_of(metrics.satisfaction_probability, winning.mecs.states[product.target]),
        "first_pass_probability": first_pass,
        "first_lap_probability": first_lap,
    }


def _in_the_best_order(task: Task, optimum: Metrics, truth: Dynamics | None) -> tuple[Metrics, list[str]]:
    """The optimum over all orders of the goals, and what is not proved about it."""
    doubts = [
        f"The task is planned more strictly than its formula asks: {restriction}. The policy's figures are exact. The "
        "best possible are those of the stricter task, and some other policy may do better."
        for restriction in restrictions(task.conjuncts)
    ]
    if truth is None or len(task.order[1]) < 3 or not task.conjuncts or len(task.conjuncts.patrols) < 2:
        return optimum, doubts
    reordered, ordering = task.best_order(truth, keep_ties=True)
    if reordered is not task:
        product = reordered.true_product
        rival = measure(product, plan(product, task.settings.objective, task.prices).actions, task.prices)
        optimum = min(optimum, rival, key=lambda each: each.lap_cost or np.inf)
    if ordering.bound is None:
        doubts.append("The order of the goals is the best that a search found. It is not proved to be the best.")
    elif optimum.lap_cost and ordering.bound < (1 - _SAME_COST) * optimum.lap_cost and not optimum.laps_before_stuck:
        doubts.append(
            f"Not every order of the goals was solved. In none does a lap cost less than {ordering.bound:.5g}."
        )
    return optimum, doubts


def _conduct(task: Task, product: Product, actions: np.ndarray, metrics: Metrics) -> Conduct:
    space = product.space
    ends_at: tuple[str, ...] = ()
    if metrics.finishes:
        chain = build_chain(product, actions)
        finished = space.finished[chain.product_state]
        arrivals = chain.target[finished[chain.target] & ~finished[chain.source]]
        cells = space.cell[chain.product_state[[chain.start] if finished[chain.start] else arrivals]]
        regions = space.world.regions
        ends_at = tuple(name for name in task.automaton.propositions if name in regions and regions[name][cells].all())
    return Conduct(
        *task.order, bool(task.conjuncts and task.conjuncts.counts_requests), ends_at, task.stops_on_violation
    )


def _notes(product: Product, metrics: Metrics, optimum: Metrics, best: Best) -> tuple[str, ...]:
    space = product.space
    if asks_nothing(space):
        return ("The task asks for nothing: a robot that stays at the start meets it. Check its brackets.",)
    if metrics.satisfaction_probability > 0:
        if (metrics.steps_per_lap or 0) > 100 * space.world.cells and (metrics.lap_cost or 0) <= 2 * (
            optimum.lap_cost or 0
        ):
            return ("The safest way is slow: it waits for rare slips, since every direct way has a risk.",)
        return ()
    if best.satisfaction_probability > 0:
        return ("This policy never satisfies the formula: sooner or later it violates it, or stops making progress.",)
    if reason := why_impossible(product):
        return (f"No policy can satisfy the formula: {reason}.",)
    if space.finished.any() and space.world.stay is None:
        cause = "the robot cannot stand still once it is done, so in the end a slip violates it"
    elif optimum.finishes:
        cause = "every way there has a violation, or leaves the robot where one must come"
    elif optimum.laps_before_stuck is not None:
        cause = "every lap has some chance of ending where the robot cannot go on, and in the end one does"
    elif optimum.violations_per_lap:
        cause = "every lap has some chance of a violation, and over endless laps one is certain"
    else:
        cause = "chance keeps taking the robot where the formula needs it not to be"
    return (f"No policy can satisfy the formula for ever: {cause}. Judge it by the other figures.",)


def _shortfall(objective: Objective, metrics: Metrics, optimum: Metrics, best: Best) -> tuple[str, ...]:
    if metrics.completion_probability == 0 < best.first_lap_probability:
        return ("it never completes the task",)
    return tuple(filter(None, [objective.shortfall(metrics, optimum, best)]))
