"""The noisy gridworld. It serves transitions for training, and in a simulated run it plays the robot."""

import secrets
from argparse import Namespace
from typing import Annotated

import numpy as np
from ltl_rl_msgs.msg import Action
from ltl_rl_msgs.srv import Sample
from pydantic import Field

from ...driving.observation import Observation
from ...storage.validation import validate
from ...task.site import Site
from ...task.values import Section
from ...world.simulator import Simulator
from ...world.unfolding import lift, unfold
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
        site, seed = self.site, self.settings.training.seed
        # The robot has its own draws, so that a seed gives the same run whether or not it trained first.
        self._draws = np.random.default_rng(seed), np.random.default_rng([seed, 4])
        self._build()
        self.create_service(Sample, "sample", lambda *call: serve(self.site.world, self._sampler, *call))
        if options.mode == "grid":
            self._state, self._run, self._moves = site.world.start_state, secrets.randbits(64), 0
            self._action: int | None = None
            self._observations = ObservationPublisher(self)
            self._paced = validate(_Pace, {"step_seconds": options.step_seconds or 0.05}).step_seconds
            if self._paced:
                self.every(self._paced, self._move)
            self.create_subscription(Action, "action", self._on_action, 10)
            self._publish()

    def _build(self) -> None:
        site = self.site
        self._sampler = Simulator(site.world, site.dynamics, self._draws[0])
        if self.options.mode == "grid":
            self._world = unfold(site.world)
            self._robot = Simulator(self._world, lift(self._world, site.dynamics), self._draws[1])

    def adopt(self, site: Site) -> None:
        """An edit cuts off an act, and counts as a move."""
        super().adopt(site)
        if self.options.mode != "grid":
            return self._build()
        self._state = self._world.encoding.state(self._cell, self._world.encoding.valuation(self._state))
        self._build()
        self._action, self._moves = None, self._moves + 1
        self._publish()

    @property
    def _cell(self) -> int:
        return int(self._world.base_cell[self._world.encoding.cell(self._state)])

    def _on_action(self, action: Action) -> None:
        if self.is_ours(action) and (action.run, action.move) == (self._run, self._moves):
            name, choices = action.doing or action.name, self._world.actions
            self._action = choices.index(name) if name in choices and action.name != Action.HALT else None
            if not self._paced:
                self._move()

    def _move(self) -> None:
        if self._action is not None:
            self._state, self._action = self._robot.step(self._state, self._action), None
            self._moves += 1
            self._publish()

    def _publish(self) -> None:
        row, column = self.grid.places[self._cell].tolist()
        labels, underway = self._world.labels(self._state), self._moves > 0
        self._observations.publish(
            Observation(self._run, self._moves, (row, column), labels, underway, site=self.site.fingerprint)
        )
