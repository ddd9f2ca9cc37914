"""The product of a task's world and its automaton, as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from ..errors import InputError
from ..task.task import Task
from ..world.simulator import Simulator
from ..world.unfolding import lift


class ProductEnv(gymnasium.Env):
    """An observation is [world state, automaton state], and the rewards are the task's, by equation (9).

    An episode ends with a lap, as in Algorithm 1, or with `end_on_lap=False` only when the task is finished.
    A violation is paid for and rolled back. `info` has `labels`, `violated` and `accepted`.
    """

    def __init__(self, task: Task, end_on_lap: bool = True) -> None:
        if task.dynamics is None:
            raise InputError("the task's world has no known dynamics to simulate")
        world, self._task, self._end_on_lap = task.space.world, task, end_on_lap
        self._dynamics = lift(world, task.dynamics.with_signals(task.world.signals, world.signals))
        self._rewards, self._product_state = task.rewards, task.space.start
        self._simulator: Simulator | None = None
        self.observation_space = gymnasium.spaces.MultiDiscrete([world.states, task.automaton.states])
        self.action_space = gymnasium.spaces.Discrete(task.space.actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or self._simulator is None:
            self._simulator = Simulator(self._task.space.world, self._dynamics, self.np_random)
        return self._arrive(self._task.space.first_letter)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """An action that the state does not have leaves the world as it is."""
        assert self._simulator is not None, "call reset first"
        space = self._task.space
        state = self._simulator.step(int(space.world_state[self._product_state]), int(action))
        outcome = space.enter(state, space.automaton_state[self._product_state])
        observation, info = self._arrive(outcome)
        ended = outcome.accepted if self._end_on_lap else space.finished[self._product_state]
        return observation, float(self._rewards.of(outcome)), bool(ended), False, info

    def _arrive(self, outcome: Any) -> tuple[np.ndarray, dict[str, Any]]:
        space, self._product_state = self._task.space, int(outcome.product_state)
        state = int(space.world_state[self._product_state])
        info = {
            "labels": space.world.labels(state),
            "violated": bool(outcome.violated),
            "accepted": bool(outcome.accepted),
        }
        return np.array([state, space.automaton_state[self._product_state]], np.int64), info
