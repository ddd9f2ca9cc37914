"""Train on a Gymnasium environment, through `reset` and `step` alone."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, replace
from typing import Any

import gymnasium
import numpy as np

from ..analysis.metrics import timely_probability
from ..errors import InputError
from ..storage.validation import validate
from ..task.mdp import labelled_world
from ..task.schema import MAX_SIGNALS, LearningSettings
from ..task.task import Task, task_in
from ..training.pipeline import train
from ..training.result import Result
from ..world.encoding import StateEncoding
from ..world.experience import Experience
from .episodes import Episodes, EpisodeSampler, Transition

STEP_BUDGET = 1_000_000


def train_on_env(
    env: gymnasium.Env,
    labelling: Callable[[int], Collection[str]],
    formula: str = "",
    *,
    transition_labels: Mapping[str, Callable[[Transition], bool]] | None = None,
    **settings: Any,
) -> Result:
    """Learn a policy for an environment with discrete states and actions. It does not seek the rewards.

    `labelling` gives the labels of a state. Each of `transition_labels` holds just after a step that it is true of.
    A state in which an episode terminates is taken to last for ever. The settings are those of `mdp_task`.
    The verdict is an estimate, over the states that `reset` gives.
    """
    sizes = []
    for space in env.observation_space, env.action_space:
        if not isinstance(space, gymnasium.spaces.Discrete) or space.start != 0:
            raise InputError(f"the environment's spaces must be Discrete and start at 0, but one is {space}")
        sizes.append(int(space.n))
    (observations, actions), events = sizes, dict(transition_labels or {})
    if len(events) > MAX_SIGNALS:
        raise InputError(f"transition_labels: there are {len(events)}, and the limit is {MAX_SIGNALS}")
    training = {"sample_budget": STEP_BUDGET, **settings.pop("training", {})}
    checked = validate(LearningSettings, {"formula": formula, "training": training, **settings})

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
        train(task := task_in(with_start, None, checked), sampler=sampler), task, episodes.time_limit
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
