"""The verdict on a policy: its figures beside the optimum's, and whether it falls short."""

from dataclasses import dataclass, replace

import numpy as np

from ..planning.end_components import find_winning
from ..planning.objectives import plan
from ..planning.objectives.base import Objective, Plan
from ..planning.product import Product
from ..planning.reachability import best_chance
from ..policy.table import Policy
from ..task.feasibility import asks_nothing, why_impossible
from ..task.task import Task
from ..world.experience import Experience
from .chain import build_chain
from .metrics import Best, Metrics, first_pass_edges, measure, winning_states

_STANDARD_ERRORS = 2.33  # 95%, for the luckiest of five actions.
_UNSEEN = 3.0  # An outcome not seen in n tries may still have a chance of 3 / n: the rule of three.


@dataclass(frozen=True)
class Verdict:
    objective: str
    exact: bool  # Otherwise the world's probabilities are estimated from experience.
    policy: Metrics
    optimum: Metrics  # Of the policy that is optimal for the objective.
    best: Best
    lower_bounds: dict[str, float]  # For an estimate: 95% confidence bounds on the policy's probabilities.
    notes: tuple[str, ...]
    shortfall: tuple[str, ...]  # Empty for a good policy.


def evaluate(task: Task, policy: Policy) -> Verdict:
    """The exact verdict on a policy, in the task's true world."""
    task.require_own(policy)
    if not all(map(np.array_equal, vars(policy.automaton).values(), vars(task.automaton).values())):
        task = replace(task, automaton=policy.automaton)  # Another version of Spot numbered the states otherwise.
    actions = task.space.gather(policy.actions).astype(np.intp)
    return _judge(plan(task.true_product, policy.objective, task.rewards, guess=actions), actions, task)


def estimate(task: Task, policy: Policy, optimum: Plan, experience: Experience) -> Verdict:
    """The verdict in the world as this experience shows it, which `optimum` was planned in."""
    product, space = optimum.objective.product, task.space
    actions = space.gather(policy.actions)
    verdict = _judge(optimum, actions, task)
    chain = build_chain(product, actions)
    events = {
        "satisfaction_probability": winning_states(chain, space)[chain.target],
        "first_pass_probability": first_pass_edges(product)[chain.edge],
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
    return replace(verdict, exact=False, lower_bounds=bounds)


def _judge(optimum: Plan, actions: np.ndarray, task: Task) -> Verdict:
    objective, product, ideal = optimum.objective, optimum.objective.product, optimum.actions
    metrics = measure(product, actions, task.rewards)
    ideal_metrics = metrics if np.array_equal(ideal, actions) else measure(product, ideal, task.rewards)
    winning = find_winning(product)

    def best_of(name: str, arrived: np.ndarray) -> float:
        known = max(getattr(metrics, name), getattr(ideal_metrics, name))
        return known if known > 1 - 1e-9 else max(known, best_chance(product, arrived, ideal))

    first_lap = best_of("first_lap_probability", product.accepted)
    first_pass = first_pass_edges(product)
    best = Best(
        best_of("satisfaction_probability", winning.states[product.target]),
        first_lap if np.array_equal(first_pass, product.accepted) else best_of("first_pass_probability", first_pass),
        first_lap,
    )
    notes = _notes(product, metrics, ideal_metrics, best)
    return Verdict(
        objective.name,
        True,
        metrics,
        ideal_metrics,
        best,
        {},
        notes,
        _shortfall(objective, metrics, ideal_metrics, best),
    )


def _notes(product: Product, metrics: Metrics, optimum: Metrics, best: Best) -> tuple[str, ...]:
    space = product.space
    if asks_nothing(space):
        return ("The task asks for nothing: a robot that stays at the start meets it. Check its brackets.",)
    if metrics.satisfaction_probability > 0:
        if (metrics.steps_per_lap or 0) > 100 * space.world.cells and metrics.lap_cost <= 2 * optimum.lap_cost:
            return ("The safest way is slow: it waits for rare slips, since every direct way has a risk.",)
        return ()
    if best.satisfaction_probability > 0:
        return ("This policy never satisfies the formula: sooner or later it violates it, or stops making progress.",)
    if reason := why_impossible(product):
        return (f"No policy can satisfy the formula: {reason}.",)
    if space.finished.any() and space.world.stay is None:
        cause = "the robot cannot stand still once it is done, so in the end a slip violates it"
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
