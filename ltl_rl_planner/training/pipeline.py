"""Training from end to end: sample, learn, make the policy, and judge it."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ..analysis.verdict import Verdict, estimate, evaluate
from ..analysis.wording import has_laps
from ..errors import InputError
from ..learning.greedy import greedy
from ..learning.learner import Learned, Learner, TrainingCallbacks, find_learner
from ..planning.objectives import find_objective
from ..planning.objectives.base import Objective, Plan
from ..policy.table import Policy
from ..report.curve import learning_curve
from ..report.scene import build_scene
from ..sampling.exploration import Evidence, Explorer, Progress, Sampler
from ..task.task import Task, load_task
from ..world.experience import Experience
from ..world.simulator import Simulator
from .checkpoint import Checkpointer
from .result import Result
from .support import thin_cells, unsupported

TRIES_BUDGET = 1_000_000  # For each state-action, on average, unless the task sets a budget. It is rarely reached.
_ORDER_NOISE = 10  # A risky lap's cost is taken to be uncertain by this share, over the square root of the tries.
_ORDER_TRIES = 2**18  # That is then 2%, and the loss from a wrong order far less.


def train(
    task: Task | str | Path,
    experience: Experience | None = None,
    sampler: Sampler | None = None,
    progress: Progress = lambda stage, fraction: None,
    checkpoints: str | Path | None = None,
    tell: Callable[[str], object] = lambda note: None,
) -> Result:
    """Learn a policy for a task, a task file or a packaged task, and judge it.

    Samples of motion come from `sampler`, on top of `experience`. With neither, they come from the task's simulator.
    With `experience` alone no motion is sampled, and the verdict is an estimate. Experience has no signals in it, so
    those are always sampled from the task's simulator.
    It keeps its state in the folder `checkpoints`, and resumes from there, until its result is saved there.
    `tell` hears, at the start, what became of a checkpoint that was there.
    """
    task = task if isinstance(task, Task) else load_task(task)
    learner, started = find_learner(task.settings), time.perf_counter()
    samples_motion = sampler is not None or experience is None
    checkpointer = Checkpointer(checkpoints, task, experience, samples_motion)
    if checkpointer.note:
        tell(checkpointer.note)

    task, evidence = _sample(task, experience, sampler, checkpointer, progress)
    objective = evidence.plan.objective
    learned = _learn(task, learner, evidence.plan, checkpointer, progress)
    actions, tie_breaking_share = greedy(objective, learned.costs)
    policy = _policy(task, objective, actions)
    seconds = time.perf_counter() - started
    progress("judging", 0.0)
    verdict = _judge(task, policy, evidence, actions, exact=task.dynamics is not None and samples_motion)

    summary = {
        "formula": task.formula,
        "objective": objective.name,
        "learner": task.settings.chosen_learner,
        "seed": task.settings.training.seed,
        "samples": evidence.experience.samples - (experience.samples if experience else 0),
        "train_seconds": seconds,
        "training_fingerprint": checkpointer.training,
        "checkpoint": checkpointer.note,
        "tie_breaking_share": tie_breaking_share,
        **learned.notes,
        "verdict": asdict(verdict),
        # Where a world is no grid, a sampler leaves out only the moves and states that are not to be had.
        "thin_cells": thin_cells(task.world, evidence.experience) if task.world.grid or not samples_motion else [],
    }
    progress("judging", 1.0)
    policy, curve = replace(policy, shortfall=verdict.shortfall), learning_curve(objective, learned.curve)
    product = task.true_product if verdict.exact else objective.product
    scene = build_scene(product, policy, has_laps(verdict)) if task.world.grid else None
    return Result(policy, verdict, evidence.experience, summary, learned.weights, curve, scene)


def _sample(
    task: Task, given: Experience | None, sampler: Sampler | None, checkpointer: Checkpointer, progress: Progress
) -> tuple[Task, Evidence]:
    """Gather experience until it settles the order of the goals and the choice of actions, and plan on it."""
    settings, world, so_far = task.settings.training, task.world, checkpointer.experience
    simulator = Simulator(world, task.dynamics, settings.seed) if task.dynamics else None
    flips = simulator.sample_flips() if simulator else np.zeros((0, 0, 2))
    if sampler is None and given is None:
        sampler = simulator
        if task.dynamics and so_far.samples:  # The same draws again would add no evidence.
            sampler = Simulator(world, task.dynamics, np.random.default_rng([settings.seed, so_far.samples]))
    budget = settings.sample_budget or TRIES_BUDGET * world.cells * len(world.actions)
    left = 0 if checkpointer.sampled else budget - (so_far.samples - (given.samples if given else 0))
    explorer = Explorer(world, so_far, sampler, left, checkpointer.keep_experience)
    objective = find_objective(task.settings.objective)
    progress("sampling", 0.0)
    tries = explorer.sample_evenly(objective.sampling)
    if not explorer.experience.samples:
        raise InputError("there are no samples to learn from. Give experience, or a larger training.sample_budget")
    task = task.in_order(*checkpointer.order) if checkpointer.order else _choose_order(task, explorer, flips, tries)
    checkpointer.order = task.order

    def planner(experience: Experience, guess: np.ndarray | None) -> Plan:
        product = task.product_in(experience.estimate(world, flips))
        return objective.plan(product, task.prices, experience.tries(world), guess)

    return task, explorer.settle(objective.sampling, planner, settings.seed, progress)


def _choose_order(task: Task, explorer: Explorer, flips: np.ndarray, tries: int) -> Task:
    """Sample more for as long as noise could hide a better order."""
    while True:
        ordered, ordering = task.best_order(explorer.experience.estimate(task.world, flips))
        clear, tries = ordering.lead > _ORDER_NOISE / tries**0.5, 16 * tries
        if clear or tries > min(_ORDER_TRIES, explorer.most_even) or not explorer.top_up(tries):
            return ordered


def _learn(task: Task, learner: Learner, plan: Plan, checkpointer: Checkpointer, progress: Progress) -> Learned:
    if not plan.objective.mdp.allowed.any():  # There is nothing to choose.
        return Learned(plan.objective.mdp.mean_reward)
    return learner(
        plan, task.settings.training, TrainingCallbacks(progress, checkpointer.state, checkpointer.keep_state)
    )


def _policy(task: Task, objective: Objective, actions: np.ndarray) -> Policy:
    space = task.space
    return Policy(
        task.formula,
        task.typed_formula,
        task.fingerprint,
        task.site_fingerprint,
        space.world,
        task.automaton,
        actions=space.table(objective.product_policy(actions).astype(np.int16), missing=-1),
        finished=space.table(space.finished),
        stuck=space.table(objective.stuck),
        objective=objective.name,
        settings_fingerprint=task.settings_fingerprint,
        order=task.order if task.conjuncts else None,
    )


def _judge(task: Task, policy: Policy, evidence: Evidence, actions: np.ndarray, exact: bool) -> Verdict:
    verdict = evaluate(task, policy) if exact else estimate(task, policy, evidence.plan, evidence.experience)
    return replace(verdict, shortfall=verdict.shortfall or unsupported(task, evidence, actions, exact))
