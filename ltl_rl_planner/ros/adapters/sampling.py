"""Batches of transitions over ROS: both ends of the `sample` service."""

import array
import threading
import time
from collections.abc import Callable

import numpy as np
from ltl_rl_msgs.srv import Sample
from rclpy.task import Future

from ...errors import InputError
from ...task.site import MAX_STATES
from ...world.experience import Experience
from ...world.simulator import Simulator
from ...world.world import World
from ..task_node import HEARTBEAT, TaskNode

MAX_BATCH_ROWS = 5 * MAX_STATES
MAX_BATCH_SAMPLES = 10**13
PATIENCE = 30.0  # Seconds.


def _column(code: str, values: np.ndarray) -> array.array:
    """A message's numeric array. rclpy takes an `array` whole, and checks anything else item by item."""
    return array.array(code, values.astype(code).tobytes())


def serve(world: World, simulator: Simulator, request: Sample.Request, response: Sample.Response) -> Sample.Response:
    actions = len(world.actions)
    cell, action, count = (np.asarray(column) for column in (request.cell, request.action, request.count))
    if request.world != world.floor_fingerprint:
        response.error = "the gridworld has another world than the caller"
    elif len(cell) > MAX_BATCH_ROWS or count.sum(dtype=float) > MAX_BATCH_SAMPLES:
        response.error = f"the batch is past the limit of {MAX_BATCH_ROWS:,} rows or {MAX_BATCH_SAMPLES:,} samples"
    elif not len(cell) == len(action) == len(count) or (cell >= world.cells).any() or (action >= actions).any():
        response.error = "each row needs a cell, an action and a count that the world has"
    else:
        tries = np.bincount(cell.astype(np.int64) * actions + action, count.astype(float), world.cells * actions)
        found = simulator.sample(tries.astype(np.int64))
        response.cell, response.action = (_column("I", part) for part in np.divmod(found.state_action, actions))
        response.next_cell, response.count = _column("I", found.next_cell), _column("Q", found.count)
    return response


class GridworldSampler:
    """A Sampler that asks the gridworld node. Call it from a thread that does not spin the node."""

    def __init__(self, node: TaskNode, check_cancelled: Callable[[], None]) -> None:
        self._world, self._check_cancelled = node.site.world, check_cancelled
        self._client = node.create_client(Sample, "sample")

    def connect(self) -> None:
        """DDS drops a reply until the server has discovered its client, so ask for nothing until one comes."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            self._check_cancelled()
            if self._client.wait_for_service(HEARTBEAT):
                if self._answered(call := self._ask(np.zeros(0, int)), 0.3):
                    return
                self._client.remove_pending_request(call)
        raise InputError(f"no gridworld node answered in {PATIENCE:g} s. Start one, or give --experience")

    def sample(self, tries: np.ndarray) -> Experience:
        call = self._ask(tries)
        while not self._answered(call, 1.0):
            # Replies come in order. Once a later request has one, this has too, or was lost in a restart.
            self.connect()
            if not call.done():
                self._client.remove_pending_request(call)
                call = self._ask(tries)
        reply = call.result()
        cell, action, next_cell = (np.asarray(part, np.int64) for part in (reply.cell, reply.action, reply.next_cell))
        return Experience.of(cell * len(self._world.actions) + action, next_cell, np.asarray(reply.count))

    def _ask(self, tries: np.ndarray) -> Future:
        moves = np.flatnonzero(tries)
        request = Sample.Request(world=self._world.floor_fingerprint, count=_column("Q", tries[moves]))
        request.cell, request.action = (_column("I", part) for part in np.divmod(moves, len(self._world.actions)))
        return self._client.call_async(request)

    def _answered(self, call: Future, seconds: float) -> bool:
        answered, deadline = threading.Event(), time.monotonic() + seconds
        call.add_done_callback(lambda _: answered.set())
        while not (call.done() or answered.wait(HEARTBEAT)):
            self._check_cancelled()
            if time.monotonic() > deadline:
                return False
        if call.result().error:
            raise InputError(call.result().error)
        return True
