"""`deep_q` on a task's grid. It learns from episodes alone, and the planner gets its greedy actions as a table."""

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from ..analysis.verdict import judge, start_optimum
from ..analysis.wording import has_laps
from ..errors import InputError
from ..planning.objectives.base import stuck_states
from ..policy.network import QFunction
from ..policy.network_file import q_arrays
from ..progress import Jobs, Progress
from ..report.scene import build_scene
from ..sampling.exploration import Sampler
from ..task.task import Task
from ..world.experience import Experience
from ..world.simulator import Simulator
from .checkpoint import training_fingerprint
from .grid_stream import GridStream
from .model_free import Source, checkpointer_for, learn
from .pacing import Pacing
from .result import Result, summary_of, table_policy

STEP_BUDGET, _STEPS_PER_UPDATE = 3_000_000, 128  # A grid's steps are cheap.
_LAST_DISCOUNT, _SURE_DISCOUNT = 0.9995, 0.998  # The safest way across a lake takes hundreds of steps.
_ADVANTAGE = 0.9  # α. With more, it keeps a quick way that it learned at a low discount.
# Of a logit. A table has no memory to commit with, so it keeps to the first Rabin pair that is as good.
_PAIR_MARGIN = 0.1


def train_on_grid(
    task: Task,
    experience: Experience | None,
    sampler: Sampler | None,
    progress: Progress,
    checkpoints: str | Path | None,
    tell: Callable[[str], object],
) -> Result:
    """As `train`. With `experience` alone, the checks replay its transitions."""
    started, settings, world = time.perf_counter(), task.settings, task.space.world
    if task.dynamics is None or task.world.grid is None:
        raise InputError("learner: `deep_q` needs a grid, or a Gymnasium environment for `train_on_env`")
    if world.base is not world or world.doors:
        raise InputError("learner: `deep_q` knows nothing of actions, doors and speed limits. Leave `learner` out")
    simulator, samples = (
        Simulator(task.world, task.dynamics, settings.training.seed),
        sampler is not None or experience is None,
    )
    flips = simulator.sample_flips()[[task.world.signals.index(name) for name in world.signals]]
    if experience is not None and not samples:
        simulator = Simulator(world, experience.estimate(world, flips), settings.training.seed)
    stream = GridStream(world.as_grid(), sampler or simulator, flips)
    has_gaps = not samples and not (experience or Experience()).tries(world).reshape(world.cells, -1).any(axis=1).all()
    budget = (settings.training.sample_budget or STEP_BUDGET) * samples
    replay = stream.replay_of(experience or Experience())
    pacing = Pacing(_STEPS_PER_UPDATE, _LAST_DISCOUNT, _SURE_DISCOUNT, _ADVANTAGE)
    source = Source(stream, replay, budget, pacing, False, has_gaps)
    checkpointer = checkpointer_for(checkpoints, training := training_fingerprint(task, experience, samples), tell)
    trained = learn(source, lambda _: task.automaton, settings, progress, checkpointer)

    seconds, product = time.perf_counter() - started, task.true_product
    policy = table_policy(
        task, settings.objective, _greedy(task, stream, trained.q), stuck_states(product, product.tried)
    )
    progress("judging", 0.0)
    with Jobs() as jobs:
        verdict = judge(task, policy, start_optimum(task, settings.objective, jobs), jobs)
    scene = replace(build_scene(task, product, policy), has_laps=has_laps(verdict))
    progress("judging", 1.0)
    summary = summary_of(task.formula, settings, seconds, training) | trained.notes | {"verdict": asdict(verdict)}
    gathered = stream.experience_in(trained.replay) if samples else experience
    assert gathered is not None
    return Result(
        replace(policy, shortfall=verdict.shortfall),
        verdict,
        gathered,
        summary,
        q_arrays(trained.q),
        trained.curve,
        scene,
    )


def _greedy(task: Task, stream: GridStream, q: QFunction) -> np.ndarray:
    """[product states]"""
    space, actions = task.space, []
    for part in np.array_split(np.arange(space.size), 1 + space.size // 50_000):
        logits = q.logits(stream.rows(space.world_state[part]), space.automaton_state[part])
        logits -= _PAIR_MARGIN * np.roll(np.arange(logits.shape[1]), 1)[:, None]
        actions.append(logits.max(axis=1).argmax(axis=1))
    stay = space.world.stay
    return np.concatenate(actions) if stay is None else np.where(space.finished, stay, np.concatenate(actions))
