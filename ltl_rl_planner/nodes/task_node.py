"""What every node shares: the task as ROS parameters, a steady clock, and a spin that ends in a clean stop."""

import threading
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from ..errors import InputError
from ..task.reader import flatten
from ..task.site import Site

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Letters must not be lost, even when several come at once.
LETTERS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
HEARTBEAT = 0.05  # Seconds.
_FAREWELL = 0.3  # Seconds that a node waits, at most, for its last messages to arrive.


class TaskNode(Node):
    WRITABLE: tuple[str, ...] = ()  # The parameters that may be set while it runs.

    def __init__(self, name: str, site: Site, options: Namespace) -> None:
        settings = site.settings
        super().__init__(name, parameter_overrides=[Parameter("use_sim_time", value=settings.use_sim_time)])
        assert site.world.grid is not None
        self.site, self.settings, self.grid, self.options = site, settings, site.world.grid, options
        self.simulated = options.mode != "robot"
        self.exit_code: int | None = None  # Set it to end the node.
        self.orderly = False  # By `close`: whether it ends as asked, and not by an exception.
        self.log = self.get_logger()
        for key, value in flatten(settings.model_dump(mode="json", exclude={"use_sim_time"})):
            if value not in (None, [], {}):
                self.declare_parameter(key, value, ParameterDescriptor(read_only=key not in self.WRITABLE))

    def make_executor(self) -> Any:
        return SingleThreadedExecutor()

    def every(self, seconds: float, callback: Callable[[], None]) -> Any:
        """A timer that fires even when simulated time stands still."""
        return self.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def stamp(self, message: Any, frame: str | None = None) -> Any:
        message.header.stamp = self.get_clock().now().to_msg()
        message.header.frame_id = frame or self.settings.robot.map_frame
        return message

    def is_ours(self, message: Any) -> bool:
        """Real and simulated nodes ignore each other."""
        if message.simulated != self.simulated:
            kind = "simulated" if message.simulated else "real"
            self.log.warning(
                f"Ignoring the messages of a {kind} run: this node has --mode {self.options.mode}", once=True
            )
        return message.simulated == self.simulated

    def close(self) -> None:
        """Called once before the node ends, however it ends, while it can still publish."""

    def deliver(self) -> None:
        """Wait for what was published to arrive. A message that is still on its way ends with the process."""
        deadline = time.monotonic() + _FAREWELL
        for publisher in self.publishers:
            publisher.wait_for_all_acked(Duration(seconds=max(0.0, deadline - time.monotonic())))


def spin(
    create: Callable[[], TaskNode], ros_arguments: Sequence[str], interrupted: threading.Event, teardown: ExitStack
) -> int:
    """Run a node until it is closed. What is left, ROS's own teardown, goes on the caller's stack."""
    try:
        rclpy.init(args=list(ros_arguments), signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS refused the arguments: {error}") from None
    teardown.callback(rclpy.shutdown)
    node = create()
    teardown.callback(node.destroy_node)
    executor = node.make_executor()
    teardown.callback(executor.shutdown)
    executor.add_node(node)
    try:
        while node.exit_code is None and not interrupted.is_set():
            executor.spin_once(HEARTBEAT)
        node.orderly = True
    finally:
        node.close()
        node.deliver()
    return node.exit_code or 0
