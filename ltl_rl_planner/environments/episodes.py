"""Samples from a Gymnasium environment, which can only be tried from where its episode has got to."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from scipy.sparse import csr_array

from ..world.encoding import StateEncoding
from ..world.experience import Experience

_DISCOUNT = 0.95  # Of the way to a missing try: it prefers one that is some tens of steps nearer.
_PATIENCE = 4  # Steps allowed for each try that was asked for.


class Transition(NamedTuple):
    """One step of an environment, for a transition label to judge."""

    state: Any  # The observation.
    action: Any
    reward: float
    next_state: Any
    info: dict[str, Any]


class Episodes:
    """An environment whose states carry the transition labels of the last step. It notes its starts and time limit."""

    def __init__(
        self, env: gymnasium.Env, encoding: StateEncoding, events: Sequence[Callable[[Transition], bool]], seed: int
    ) -> None:
        self._env, self._encoding, self._events = env, encoding, events
        self._seed: int | None = seed  # For the first reset alone.
        self._observation = self._age = 0
        self.starts = Counter[int]()
        self.time_limit: int | None = getattr(getattr(env, "spec", None), "max_episode_steps", None)

    def reset(self) -> int:
        self._observation, self._age, self._seed = int(self._env.reset(seed=self._seed)[0]), 0, None
        self.starts[state := self._encoding.state(self._observation)] += 1
        return state

    def step(self, action: int) -> tuple[int, bool, bool]:
        """The next state, and whether the episode terminated, or was cut off."""
        reached, reward, terminated, truncated, info = self._env.step(action)
        before, self._observation, self._age, valuation = self._observation, int(reached), self._age + 1, 0
        for bit, holds in enumerate(self._events):
            valuation |= bool(holds(Transition(before, action, float(reward), self._observation, info))) << bit
        if truncated and not terminated:
            self.time_limit = min(self._age, self.time_limit or self._age)
        return self._encoding.state(self._observation, valuation), terminated, truncated


class EpisodeSampler:
    """Gets the tries asked of it by steering episodes, on the transitions seen so far, to where they are missing.

    Its world has one cell more than the environment has states: the start, whose first action is a reset.
    """

    def __init__(self, env: Episodes, states: int, actions: int, seed: int, budget: int) -> None:
        self._env, self._shape, self._budget = env, (states, actions), budget
        self._random = np.random.default_rng([seed, 3])
        self.start = self._state = env.reset()
        self.steps = 0
        self._seen = Experience()
        self._found = np.arange(states) == self.start
        self._terminal = np.zeros(states, bool)

    def sample(self, tries: np.ndarray) -> Experience:
        missing, batch = tries.reshape(-1, self._shape[1])[:-1].copy(), self._starts(int(tries[-self._shape[1]]))
        end = min(self._budget, self.steps + _PATIENCE * int(tries.sum()) + 1000)
        while self.steps < end and missing[self._found & ~self._terminal].any():
            # Short stretches at first, while each still changes the map of what is known.
            stretch = self._walk(missing, min(end - self.steps, 100 + self.steps // 50))
            batch, self._seen = batch + stretch, self._seen + stretch
        # An episode's end lasts for ever, so nothing need be tried there.
        moves = np.flatnonzero(np.repeat(self._terminal, self._shape[1]))
        return batch + Experience.of(moves, moves // self._shape[1], missing.ravel()[moves])

    def _starts(self, resets: int) -> Experience:
        """The starts since the last call, and as many more as make up this number."""
        starts = self._env.starts
        for _ in range(min(resets, self._budget) - starts.total()):
            self._state = self._env.reset()
        cells, counts = np.array(list(starts), int), np.array(list(starts.values()), int)
        starts.clear()
        self._found[cells] = True
        return Experience.of(np.full(len(cells), self._shape[0] * self._shape[1]), cells, counts)

    def _walk(self, missing: np.ndarray, steps: int) -> Experience:
        """Take a missing move where there is one, and else head for one. It counts `missing` down."""
        heading, left = self._heading(missing).tolist(), missing.tolist()
        wander = self._random.integers(10 * self._shape[1], size=steps).tolist()
        state, actions, moves = self._state, self._shape[1], Counter[tuple[int, int]]()
        for roll in wander:
            here = left[state]
            if heading[state] < 0 and not any(here):
                state = self._env.reset()
                self._found[state], here = True, left[state]
            onwards = roll % actions if roll < actions or heading[state] < 0 else heading[state]
            action = here.index(most) if (most := max(here)) else onwards
            here[action] = max(0, here[action] - 1)
            reached, terminated, truncated = self._env.step(action)
            moves[state * actions + action, reached] += 1
            self._terminal[reached] |= terminated
            state = self._env.reset() if terminated or truncated else reached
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
