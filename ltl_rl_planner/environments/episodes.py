"""Train on a Gymnasium environment, through `reset` and `step` alone."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from scipy.sparse import csr_array

from ..errors import InputError
from ..storage.validation import validate
from ..task.mdp import labelled_world
from ..task.schema import LearningSettings
from ..task.task import task_in
from ..training.pipeline import train
from ..training.result import Result
from ..world.experience import Experience

STEP_BUDGET = 1_000_000
_DISCOUNT = 0.95
_PATIENCE = 4  # Steps allowed for each try that was asked for.


class EpisodeSampler:
    """Gets the tries asked of it by steering episodes, on the transitions seen so far, to where they are missing."""

    def __init__(self, env: gymnasium.Env, states: int, actions: int, seed: int, budget: int) -> None:
        self._env, self._shape, self._budget = env, (states, actions), budget
        self._random = np.random.default_rng([seed, 3])
        self.start = self._state = int(env.reset(seed=seed)[0])
        self.steps = 0
        self._seen = Experience()
        self._found = np.arange(states) == self.start
        self._terminal = np.zeros(states, bool)

    def sample(self, tries: np.ndarray) -> Experience:
        missing, batch = tries.reshape(self._shape).copy(), Experience()
        end = min(self._budget, self.steps + _PATIENCE * int(tries.sum()) + 1000)
        while self.steps < end and missing[self._found & ~self._terminal].any():
            # Short stretches at first, while each still changes the map of what is known.
            stretch = self._walk(missing, min(end - self.steps, 100 + self.steps // 50))
            batch, self._seen = batch + stretch, self._seen + stretch
        # An episode's end lasts for ever, so nothing need be tried there.
        moves = np.flatnonzero(np.repeat(self._terminal, self._shape[1]))
        return batch + Experience.of(moves, moves // self._shape[1], missing.ravel()[moves])

    def _walk(self, missing: np.ndarray, steps: int) -> Experience:
        """Take a missing move where there is one, and else head for one. It counts `missing` down."""
        heading, left = self._heading(missing).tolist(), missing.tolist()
        wander = self._random.integers(10 * self._shape[1], size=steps).tolist()
        state, actions, moves = self._state, self._shape[1], Counter[tuple[int, int]]()
        for roll in wander:
            here = left[state]
            if heading[state] < 0 and not any(here):
                state = int(self._env.reset()[0])
                self._found[state], here = True, left[state]
            onwards = roll % actions if roll < actions or heading[state] < 0 else heading[state]
            action = here.index(most) if (most := max(here)) else onwards
            here[action] = max(0, here[action] - 1)
            reached, _, terminated, truncated, _ = self._env.step(action)
            moves[state * actions + action, int(reached)] += 1
            self._terminal[reached] |= terminated
            state = int(self._env.reset()[0] if terminated or truncated else reached)
            self._found[reached] = self._found[state] = True
        self._state, self.steps, missing[:] = state, self.steps + steps, left
        state_action, next_cell = np.array(list(moves)).T
        return Experience.of(state_action, next_cell, np.array(list(moves.values())))

    def _heading(self, missing: np.ndarray) -> np.ndarray:
        """[states]: the action that leads soonest to missing moves, or -1 where a reset does."""
        seen = self._seen
        share = seen.count / np.bincount(seen.state_action, seen.count, missing.size)[seen.state_action]
        after = np.where(self._terminal[seen.next_cell], self.start, seen.next_cell)
        matrix = csr_array((share, (seen.state_action, after)), (missing.size, len(missing)))
        wanted = missing.any(axis=1) & ~self._terminal
        choices = np.zeros(self._shape)
        for _ in range(20 + 4 * int(np.sqrt(len(missing)))):
            choices = (matrix @ np.where(wanted, 1, _DISCOUNT * choices.max(axis=1))).reshape(self._shape)
        from_start = 1 if wanted[self.start] else _DISCOUNT * choices[self.start].max()
        best = (choices * self._random.uniform(0.999, 1, self._shape)).argmax(axis=1)
        return np.where((choices.max(axis=1) < _DISCOUNT * from_start) & (np.arange(len(best)) != self.start), -1, best)


def train_on_env(
    env: gymnasium.Env, labelling: Callable[[int], Collection[str]], formula: str = "", **settings: Any
) -> Result:
    """Learn a policy for an environment with discrete states and actions. Its rewards are not used.

    `labelling` gives the labels of a state. A state in which an episode terminates is taken to last for ever.
    The settings are those of `mdp_task`. The verdict is an estimate, from the state of the first reset.
    """
    sizes = []
    for space in env.observation_space, env.action_space:
        if not isinstance(space, gymnasium.spaces.Discrete) or space.start != 0:
            raise InputError(f"the environment's spaces must be Discrete and start at 0, but one is {space}")
        sizes.append(int(space.n))
    states, actions = sizes
    training = {"sample_budget": STEP_BUDGET, **settings.pop("training", {})}
    checked = validate(LearningSettings, {"formula": formula, "training": training, **settings})
    sampler = EpisodeSampler(env, states, actions, checked.training.seed, checked.training.sample_budget or STEP_BUDGET)
    world = labelled_world([labelling(state) for state in range(states)], list(map(str, range(actions))), sampler.start)
    result = train(task_in(world, None, checked), sampler=sampler)
    return replace(result, summary=result.summary | {"samples": sampler.steps})
