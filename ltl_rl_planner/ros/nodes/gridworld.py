"""The noisy gridworld. It serves transitions for training, and in a simulated run it plays the robot."""

import secrets
from argparse import Namespace
from functools import partial
from typing import Annotated

import numpy as np
from ltl_rl_msgs.msg import Action
from ltl_rl_msgs.srv import Sample
from pydantic import Field

from ...driving.observation import Observation
from ...storage.validation import validate
from ...task.schema import Section
from ...world.simulator import Simulator
from ..adapters.observations import ObservationPublisher
from ..adapters.sampling import serve
from ..launch.lifetime import Lifetime
from ..task_node import TaskNode


class _Pace(Section):
    step_seconds: Annotated[float, Field(ge=0, le=3600)]


class Gridworld(TaskNode):
    WATCHES_THE_ROBOT = False

    def __init__(self, name: str, options: Namespace, lifetime: Lifetime) -> None:
        super().__init__(name, options, lifetime)
        site = self.site
        self._world, seed = site.world, self.settings.training.seed
        self.create_service(Sample, "sample", partial(serve, site.world, Simulator(site.world, site.dynamics, seed)))
        if options.mode == "grid":
            # The robot has its own draws, so that a seed gives the same run whether or not it trained first.
            self._robot = Simulator(site.world, site.dynamics, np.random.default_rng([seed, 4]))
            self._state, self._run, self._moves = site.world.start_state, secrets.randbits(64), 0
            self._action: int | None = None
            self._observations = ObservationPublisher(self)
            self._paced = validate(_Pace, {"step_seconds": options.step_seconds or 0.05}).step_seconds
            if self._paced:
                self.every(self._paced, self._move)
            self.create_subscription(Action, "action", self._on_action, 10)
            self._publish()

    def _on_action(self, action: Action) -> None:
        if self.is_ours(action) and (action.run, action.move) == (self._run, self._moves):
            self._action = self._world.actions.index(action.name) if action.name in self._world.actions else None
            if not self._paced:
                self._move()

    def _move(self) -> None:
        if self._action is not None:
            self._state, self._action = self._robot.step(self._state, self._action), None
            self._moves += 1
            self._publish()

    def _publish(self) -> None:
        row, column = self.grid.places[self._world.encoding.cell(self._state)].tolist()
        labels, underway = self._world.labels(self._state), self._moves > 0
        self._observations.publish(
            Observation(self._run, self._moves, (row, column), labels, underway, site=self.site.fingerprint)
        )
