"""Training from end to end: sample, learn, make the policy, and judge it."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from ..analysis.verdict import estimate, judge, start_optimum
from ..analysis.wording import has_laps
from ..errors import InputError
from ..learning.greedy import greedy
from ..learning.learner import Learned, Learner, TrainingCallbacks, find_learner
from ..planning.objectives import find_objective, plan
from ..planning.objectives.base import Plan
from ..progress import Jobs, Progress, stage
from ..registry import MODEL_FREE
from ..report.curve import learning_curve
from ..report.scene import build_scene
from ..sampling.exploration import Explorer, Sampler
from ..sampling.pooling import Estimate
from ..task.task import Task, load_task
from ..world.experience import Experience
from ..world.simulator import Simulator
from .checkpoint import Checkpointer
from .result import Result, summary_of, table_policy
from .support import thin_cells, unsupported

TRIES_BUDGET = 1_000_000  # For each state-action, on average, unless the task sets a budget. It is rarely reached.
_SOLVES = 14  # About how many linear solves of the whole product a stage takes, for its progress.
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
    if task.settings.chosen_learner == MODEL_FREE:
        from .deep_grid import train_on_grid

        return train_on_grid(task, experience, sampler, progress, checkpoints, tell)
    learner, started = find_learner(task.settings), time.perf_counter()
    samples_motion = sampler is not None or experience is None
    checkpointer = Checkpointer(checkpoints, task, experience, samples_motion)
    if checkpointer.note:
        tell(checkpointer.note)

    exact = task.dynamics is not None and samples_motion
    with Jobs() as jobs:
        with stage(progress, "sampling", _SOLVES * task.space.size):
            task, explorer = _explore(task, experience, sampler, checkpointer)
            optimum = start_optimum(task, task.settings.objective, jobs) if exact else None
            evidence = explorer.settle(partial(_plan, task), task.settings.training.seed)
        learned = _learn(task, learner, evidence.plan, checkpointer, progress)
        actions, tie_breaking_share = greedy(evidence.plan.objective, learned.costs)
        objective = evidence.plan.objective
        policy = table_policy(task, objective.name, objective.product_policy(actions), objective.stuck)
        del objective
        seconds, sampled = time.perf_counter() - started, evidence.experience

        with stage(progress, "judging", _SOLVES * task.space.size / 2):
            doubts = unsupported(task, evidence, actions, exact)
            curve = learning_curve(evidence.plan.objective, learned.curve)
            # Where a world is no grid, a sampler leaves out only the moves and states that are not to be had.
            thin = thin_cells(task.world, evidence) if task.world.grid or not samples_motion else []
            product = task.true_product if exact else evidence.plan.objective.product
            scene = jobs.start(build_scene, task, product, policy) if task.world.grid else None
            if optimum:
                del evidence, explorer  # The verdict needs their memory.
                verdict = judge(task, policy, optimum, jobs)
            else:
                verdict = estimate(task, policy, evidence)
            shown = replace(jobs.result(scene), has_laps=has_laps(verdict)) if scene else None
    verdict = replace(verdict, shortfall=verdict.shortfall or doubts)
    policy = replace(policy, shortfall=verdict.shortfall)

    summary = summary_of(task.formula, task.settings, seconds, checkpointer.training) | {
        "samples": sampled.samples - (experience.samples if experience else 0),
        "checkpoint": checkpointer.note,
        "tie_breaking_share": tie_breaking_share,
        **learned.notes,
        "verdict": asdict(verdict),
        "thin_cells": thin,
    }
    return Result(policy, verdict, sampled, summary, learned.weights, curve, shown)


def _explore(
    task: Task, given: Experience | None, sampler: Sampler | None, checkpointer: Checkpointer
) -> tuple[Task, Explorer]:
    """Gather experience until it settles the order of the goals."""
    settings, world, so_far = task.settings.training, task.world, checkpointer.experience
    simulator = Simulator(world, task.dynamics, settings.seed) if task.dynamics else None
    flips = simulator.sample_flips() if simulator else np.zeros((0, 0, 2))
    success = simulator.sample_success() if simulator else np.zeros(0)
    if sampler is None and given is None:
        sampler = simulator
        if task.dynamics and so_far.samples:  # The same draws again would add no evidence.
            sampler = Simulator(world, task.dynamics, np.random.default_rng([settings.seed, so_far.samples]))
    budget = settings.sample_budget or TRIES_BUDGET * world.cells * len(world.actions)
    left = 0 if checkpointer.sampled else budget - (so_far.samples - (given.samples if given else 0))
    objective = find_objective(task.settings.objective)
    explorer = Explorer(world, objective.sampling, so_far, flips, sampler, left, checkpointer.keep_experience, success)
    tries = explorer.sample_evenly()
    if not explorer.experience.samples:
        raise InputError("there are no samples to learn from. Give experience, or a larger training.sample_budget")
    task = task.in_order(*checkpointer.order) if checkpointer.order else _choose_order(task, explorer, tries)
    checkpointer.order = task.order
    return task, explorer


def _plan(task: Task, model: Estimate, guess: np.ndarray | None) -> Plan:
    return plan(task.product_in(model.dynamics), task.settings.objective, task.prices, model.tries, guess)


def _choose_order(task: Task, explorer: Explorer, tries: int) -> Task:
    """Sample more for as long as noise could hide a better order."""
    while True:
        ordered, ordering = task.best_order(explorer.estimate.dynamics)
        clear, tries = ordering.lead > _ORDER_NOISE / tries**0.5, 16 * tries
        if clear or tries > min(_ORDER_TRIES, explorer.most_even) or not explorer.raise_evenly(tries):
            return ordered


def _learn(task: Task, learner: Learner, plan: Plan, checkpointer: Checkpointer, progress: Progress) -> Learned:
    if not plan.objective.mdp.allowed.any():  # There is nothing to choose.
        return Learned(plan.objective.mdp.mean_reward)
    return learner(
        plan, task.settings.training, TrainingCallbacks(progress, checkpointer.state, checkpointer.keep_state)
    )
