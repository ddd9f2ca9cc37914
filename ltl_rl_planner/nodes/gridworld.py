"""The noisy gridworld. It serves transitions for training, and in a simulated run it plays the robot."""

import array
import secrets
from argparse import Namespace

import numpy as np
from ltl_rl_msgs.msg import Action
from ltl_rl_msgs.srv import Sample

from ..documents import validate
from ..driving.mission import Letter
from ..task.schema import Pace
from ..task.site import MAX_STATES, Site
from ..world.simulator import Simulator
from .letters import LetterPublisher
from .task_node import TaskNode

MAX_BATCH_ROWS = 5 * MAX_STATES
MAX_BATCH_SAMPLES = 10**13


class Gridworld(TaskNode):
    def __init__(self, name: str, site: Site, options: Namespace) -> None:
        super().__init__(name, site, options)
        self._world, seed = site.world, self.settings.training.seed
        self._sampler = Simulator(site.world, site.dynamics, seed)
        self.create_service(Sample, "sample", self._sample)
        if options.mode == "grid":
            # The robot has its own draws, so that a seed gives the same run whether or not it trained first.
            self._robot = Simulator(site.world, site.dynamics, np.random.default_rng([seed, 4]))
            self._state, self._run, self._moves = site.world.start * site.world.valuations, secrets.randbits(64), 0
            self._action: int | None = None
            self._letters = LetterPublisher(self)
            self._paced = validate(Pace, {"step_seconds": options.step_seconds or 0.05}).step_seconds
            if self._paced:
                self.every(self._paced, self._move)
            self.create_subscription(Action, "action", self._on_action, 10)
            self._publish()

    def _sample(self, request: Sample.Request, response: Sample.Response) -> Sample.Response:
        world, actions = self._world, len(self._world.actions)
        cell, action, count = (np.asarray(column) for column in (request.cell, request.action, request.count))
        if request.world != world.floor_fingerprint:
            response.error = "the gridworld has another world than the caller"
        elif len(cell) > MAX_BATCH_ROWS or count.sum(dtype=float) > MAX_BATCH_SAMPLES:
            response.error = f"the batch is past the limit of {MAX_BATCH_ROWS:,} rows or {MAX_BATCH_SAMPLES:,} samples"
        elif not len(cell) == len(action) == len(count) or (cell >= world.cells).any() or (action >= actions).any():
            response.error = "each row needs a cell, an action and a count that the world has"
        else:
            tries = np.bincount(cell.astype(np.int64) * actions + action, count, world.cells * actions)
            found = self._sampler.sample(tries.astype(np.int64))
            response.cell, response.action = (column_of("I", part) for part in np.divmod(found.move, actions))
            response.next_cell, response.count = column_of("I", found.next_cell), column_of("Q", found.count)
        return response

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
        row, column = self.grid.places[self._state // self._world.valuations].tolist()
        self._letters.publish(
            Letter(self._run, self._moves, (row, column), self._world.labels(self._state), self._moves > 0)
        )


def column_of(code: str, values: np.ndarray) -> array.array:
    """A message's numeric array. rclpy takes an `array` whole, and checks anything else item by item."""
    return array.array(code, values.astype(code).tobytes())
