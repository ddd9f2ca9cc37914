"""Train on a Gymnasium environment, through `reset` and `step` alone."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from ..analysis.metrics import timely_probability
from ..errors import InputError
from ..progress import Progress
from ..registry import MODEL_FREE
from ..storage.validation import validate
from ..task.mdp import labelled_world
from ..task.schema import MAX_SIGNALS, LearningSettings
from ..task.task import Task, task_in
from ..training.pipeline import train
from ..training.result import NetworkResult, Result
from ..world.encoding import StateEncoding
from ..world.experience import Experience
from ..world.replay import Replay
from .deep_training import STEP_BUDGET, train_network
from .episodes import Episodes, EpisodeSampler, Transition
from .stream import EnvStream


def train_on_env(
    env: gymnasium.Env | gymnasium.vector.VectorEnv,
    labelling: Callable[[Any], Collection[str]],
    formula: str = "",
    *,
    transition_labels: Mapping[str, Callable[[Transition], bool]] | None = None,
    experience: Replay | str | Path | None = None,
    checkpoints: str | Path | None = None,
    progress: Progress = lambda stage, fraction: None,
    tell: Callable[[str], object] = lambda note: None,
    **settings: Any,
) -> Result | NetworkResult:
    """Learn a policy for an environment, through `reset` and `step`. It does not seek the rewards.

    `labelling` gives the labels of an observation. Each of `transition_labels` holds just after a step that it is true
    of. A state in which an episode terminates is taken to last for ever. The settings are those of `mdp_task`.
    The learner is `deep_q`, unless both spaces are `Discrete`. It takes the `experience` of an earlier training, and
    `checkpoints`, `progress` and `tell` as `train` does.
    """
    training, events = {"sample_budget": STEP_BUDGET, **settings.pop("training", {})}, dict(transition_labels or {})
    checked = validate(LearningSettings, {"formula": formula, "training": training, **settings})
    finite = all(isinstance(each, Discrete) and each.start == 0 for each in (env.observation_space, env.action_space))
    if checked.learner == MODEL_FREE or (checked.learner == "auto" and not finite):
        replay = Replay.load(experience) if isinstance(experience, str | Path) else experience
        return train_network(EnvStream(env, labelling, events), checked, replay, progress, checkpoints, tell)
    if not finite or isinstance(env, gymnasium.vector.VectorEnv):
        raise InputError(
            f"learner: `{checked.learner}` needs spaces that are Discrete and start at 0. Use `{MODEL_FREE}`"
        )
    if experience is not None or checkpoints is not None:
        raise InputError(f'on an environment, only learner="{MODEL_FREE}" takes `experience` and `checkpoints`')
    return _train_on_counts(env, labelling, events, checked, progress)


def _train_on_counts(
    env: Any,
    labelling: Callable[[int], Collection[str]],
    events: Mapping[str, Callable[[Transition], bool]],
    checked: LearningSettings,
    progress: Progress,
) -> Result:
    """The verdict is an estimate, over the states that `reset` gives."""
    observations, actions = int(env.observation_space.n), int(env.action_space.n)
    if len(events) > MAX_SIGNALS:
        raise InputError(f"transition_labels: there are {len(events)}, and the limit is {MAX_SIGNALS}")

    # A policy reads the transition labels as signals. Training needs them in the cell, since actions affect them.
    encoding, action_names = StateEncoding(tuple(events)), list(map(str, range(actions)))
    plain = labelled_world([labelling(each) for each in range(observations)], action_names, 0)
    regions = {name: cells for name, cells in plain.regions.items() if name not in events}
    world = replace(plain, regions=regions, signals=encoding.signals)
    cells = {name: np.append(world.holds(name), False) for name in world.names}
    with_start = replace(plain, cells=world.states + 1, start=world.states, regions=cells, draws_start=True)

    episodes = Episodes(env, encoding, list(events.values()), checked.training.seed)
    sampler = EpisodeSampler(
        episodes, world.states, actions, checked.training.seed, checked.training.sample_budget or STEP_BUDGET
    )
    result = _with_time_limit(
        train(task := task_in(with_start, None, checked), sampler=sampler, progress=progress), task, episodes.time_limit
    )

    seen, policy = result.experience, result.policy
    cell, action = np.divmod(seen.state_action, actions)
    real = cell < world.states
    experience = Experience.of(
        encoding.cell(cell[real]) * actions + action[real], encoding.cell(seen.next_cell[real]), seen.count[real]
    )
    world = replace(world, start=encoding.cell(sampler.start))
    tables = {name: getattr(policy, name)[:-1] for name in ("actions", "finished", "stuck")}
    summary = result.summary | {"samples": sampler.steps, "verdict": asdict(result.verdict)}
    return replace(result, policy=replace(policy, world=world, **tables), experience=experience, summary=summary)


def _with_time_limit(result: Result, task: Task, steps: int | None) -> Result:
    if steps is None:
        return result
    task = task.as_planned_by(result.policy)
    product = task.product_in(result.experience.estimate(task.world, np.zeros((0, 0, 2))))
    chance = timely_probability(
        product, task.space.gather(result.policy.actions), result.verdict.policy.finishes, steps
    )
    return replace(result, verdict=replace(result.verdict, time_limit=steps, timely_probability=chance))
