"""The verdict on a policy: its figures beside the optimum's, and whether it falls short."""

from concurrent.futures import Future
from dataclasses import dataclass, replace

import numpy as np

from ..planning.objectives import find_objective, plan
from ..planning.objectives.base import Objective
from ..planning.product import Product
from ..policy.table import Policy
from ..progress import Jobs
from ..sampling.exploration import Evidence
from ..task.feasibility import asks_nothing
from ..task.task import Task
from .chain import build_chain
from .metrics import Best, Metrics, first_pass_edges, measure, winning_states
from .optimum import Optimum, best_chances, find_optimum

_STANDARD_ERRORS = 2.33  # 95%, for the luckiest of five actions.
_UNSEEN = 3.0  # An outcome not seen in n tries may still have a chance of 3 / n: the rule of three.


@dataclass(frozen=True)
class Conduct:
    """What the robot does, for the verdict's first sentences."""

    errands: tuple[str, ...] = ()  # In order, where that is fixed.
    patrol: tuple[str, ...] = ()
    serves_requests: bool = False  # A lap is a request served.
    ends_at: tuple[str, ...] = ()  # The labels that hold wherever it finishes.
    stops_on_violation: bool = True
    step_seconds: float = 0.0  # Where the task has deadlines or acts.
    has_deadlines: bool = False
    may_give_up: tuple[str, ...] = ()  # The acts whose failure ends the run, and so counts as a violation.
    impossible: str | None = None  # Why no run at all satisfies the formula.
    asks_nothing: bool = False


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
    with Jobs() as jobs:
        guess = planned.space.gather(policy.actions).astype(np.intp)
        verdict = judge(planned, policy, start_optimum(planned, policy.objective, jobs, guess), jobs)
    if policy.objective == task.settings.objective and task.order[1] and not planned.conjuncts:
        note = "This policy's own automaton fixed its laps and its order of goals. Train again for the best order."
        return replace(verdict, notes=(*verdict.notes, note))
    return verdict


def start_optimum(task: Task, objective: str, jobs: Jobs, guess: np.ndarray | None = None) -> Future[Optimum]:
    """In the task's true world."""
    product, prices = task.true_product, task.prices
    return jobs.start(
        lambda: find_optimum(task, product, plan(product, objective, prices, guess=guess).actions, task.dynamics)
    )


def judge(task: Task, policy: Policy, optimum: Future[Optimum], jobs: Jobs) -> Verdict:
    """The exact verdict on a policy that has the task's own automaton."""
    actions = task.space.gather(policy.actions)
    return _judge(task, find_objective(policy.objective), task.true_product, actions, optimum, jobs)


def estimate(task: Task, policy: Policy, evidence: Evidence) -> Verdict:
    """The verdict in the world as some experience shows it."""
    experience, model, optimum, _ = evidence
    product, space = optimum.objective.product, task.space
    actions = space.gather(policy.actions)
    with Jobs() as jobs:
        ideal = jobs.start(find_optimum, task, product, optimum.actions, None)
        verdict = _judge(task, type(optimum.objective), product, actions, ideal, jobs)
    chain = build_chain(product, actions)
    events = {
        "satisfaction_probability": winning_states(chain, space)[chain.target],
        "first_pass_probability": first_pass_edges(product, verdict.policy.finishes, chain.edge),
        "first_lap_probability": chain.accepted,
    }
    tries = model.tries[model.dynamics.state_action[product.origin[chain.edge]]]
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
    if model.pool:
        pooled = f"The samples cannot tell {model.pool.cells.sum():,} cells apart. The figures take those to be alike."
        verdict = replace(verdict, notes=(*verdict.notes, pooled))
    return replace(verdict, exact=False, lower_bounds=bounds, never_observed=tuple(unseen_labels))


def _judge(
    task: Task, objective: type[Objective], product: Product, actions: np.ndarray, optimum: Future[Optimum], jobs: Jobs
) -> Verdict:
    metrics = measure(product, actions, task.prices)
    conduct = _conduct(task, product, actions, metrics)
    ideal, chances, finishes, impossible, doubts = jobs.result(optimum)
    conduct = replace(conduct, impossible=impossible, asks_nothing=asks_nothing(product.space))
    if finishes != metrics.finishes:
        chances = best_chances(product, actions, metrics)
    # Rounding must not put the best below the policy.
    chances = {name: max(chance, getattr(metrics, name)) for name, chance in chances.items()}
    # A policy that takes more risk than the optimum may be quicker, and then the optimum's cost is not the least.
    costs = metrics.lap_cost, ideal.lap_cost
    comparable = not objective.uses_rewards and None not in costs and metrics.finishes == ideal.finishes
    best = Best(**chances, lap_cost=min(filter(None, costs), default=0.0) if comparable else None)
    notes = *_notes(product, metrics, ideal, best, impossible), *doubts
    shortfall = _shortfall(objective, metrics, ideal, best)
    return Verdict(objective.name, True, metrics, ideal, best, {}, notes, shortfall, conduct)


def _conduct(task: Task, product: Product, actions: np.ndarray, metrics: Metrics) -> Conduct:
    space = product.space
    ends_at: tuple[str, ...] = ()
    if metrics.finishes:
        chain = build_chain(product, actions)
        finished = space.finished[chain.product_state]
        arrivals = chain.target[finished[chain.target] & ~finished[chain.source]]
        cells = space.base_cell[chain.product_state[[chain.start] if finished[chain.start] else arrivals]]
        regions = space.world.base.regions
        ends_at = tuple(name for name in task.automaton.propositions if name in regions and regions[name][cells].all())
    world, automaton = task.world, task.automaton
    failing = [act for act in world.acts if act.can_fail and act.events[1] not in automaton.propositions]
    visited = space.cell[build_chain(product, actions).product_state] if failing else []
    return Conduct(
        *task.order,
        bool(task.conjuncts and task.conjuncts.counts_requests),
        ends_at,
        task.stops_on_violation,
        world.step_seconds * (automaton.timed or bool(world.acts) or world.pace is not None),
        automaton.timed,
        tuple(act.name for act in failing if space.world.regions[act.events[1]][visited].any()),
    )


def _notes(product: Product, metrics: Metrics, optimum: Metrics, best: Best, impossible: str | None) -> tuple[str, ...]:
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
    if impossible:
        return (f"No policy can satisfy the formula: {impossible}.",)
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


def _shortfall(objective: type[Objective], metrics: Metrics, optimum: Metrics, best: Best) -> tuple[str, ...]:
    if metrics.completion_probability == 0 < best.first_lap_probability:
        return ("it never completes the task",)
    return tuple(filter(None, [objective.shortfall(metrics, optimum, best)]))
