"""What every node shares: the task as ROS parameters, a steady clock, and a spin that ends in a clean stop."""

import json
import re
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import rclpy
from ltl_rl_msgs.msg import Edits as EditsMessage
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from ..driving.reasons import Cause, Reason
from ..errors import InputError
from ..policy.table import Policy
from ..task.edits import edited
from ..task.params_file import Recipient, flatten
from ..task.reader import find_task, read_settings
from ..task.schema import Settings
from ..task.site import Site, load_site
from .launch.arguments import node_overrides
from .launch.deadline import exit_within
from .launch.lifetime import Lifetime

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Observations must not be lost, even when several come at once.
OBSERVATIONS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
HEARTBEAT = 0.05  # Seconds.
_FAREWELL = 0.3  # Seconds that a node waits, at most, for its last messages to arrive.
_CLOSING = 9  # Seconds, at most, for a node to close. A trainer may be in the middle of a long solve.
_SUSPENDED = Reason(Cause.NODE_SUSPENDED, "the nodes or their launcher were suspended, as by Ctrl-Z")


class TaskNode(Node):
    WRITABLE = re.compile("")  # The parameters that may be set while it runs.
    EDITS = False  # Whether it takes the live edits, and so parameters that are new. The other nodes follow them.
    WATCHES_THE_ROBOT = True  # Beside a base, the other nodes leave /clock alone: each listener takes 3% of a core.

    def __init__(self, name: str, options: Namespace, lifetime: Lifetime) -> None:
        super().__init__(name, allow_undeclared_parameters=self.EDITS)
        self.options, self._lifetime, self.simulated = options, lifetime, options.mode != "robot"
        self.overrides = node_overrides(options, self.get_name())
        # Only now are the node's name and namespace known, after every remapping.
        self._recipient = Recipient(self.get_namespace(), self.get_name(), self.simulated)
        self.site = load_site(options.files, self.overrides, self._recipient)
        if options.policy and self.site.floor:
            self.site = self.site.for_policy(Policy.load_table(options.policy))
        self.grid, settings = self.site.world.grid, self.site.settings
        self.settings, self.file_site, self._changes = settings, self.site, "{}"
        self.pace = settings.base.speedup if options.mode == "wheels" else 1.0  # Of the robot's time.
        follows_clock = settings.use_sim_time and (self.WATCHES_THE_ROBOT or options.mode == "grid")
        self.set_parameters([Parameter("use_sim_time", value=follows_clock)])
        self.exit_code: int | None = None  # Set it to end the node.
        self.orderly = False  # By `close`: whether it ends as asked, and not by an exception.
        self.log = self.get_logger()
        self.declare_settings()
        if not self.EDITS:
            self.create_subscription(EditsMessage, "edits", self._on_edits, LATCHED)

    def declare_settings(self) -> None:
        """A goal's fields are left out, since they can nest in ways that parameters cannot."""
        for key in filter(self.WRITABLE.fullmatch, list(self.get_parameters_by_prefix(""))):
            self.undeclare_parameter(key)
        for key, value in flatten(self.settings.model_dump(mode="json", exclude={"actions": {"__all__": {"goal"}}})):
            if value not in (None, [], {}) and not self.has_parameter(key):
                writable = bool(self.WRITABLE.fullmatch(key))
                descriptor = ParameterDescriptor(read_only=not writable, dynamic_typing=writable and self.EDITS)
                self.declare_parameter(key, value, descriptor)

    def adopt(self, site: Site) -> None:
        """Take the site as a live edit has left it."""
        self.site, self.settings = site, site.settings

    def on_edits(self, message: EditsMessage) -> None:
        self.adopt(edited(self.file_site, json.loads(message.changes)))

    def _on_edits(self, message: EditsMessage) -> None:
        if self.is_ours(message) and message.changes != self._changes:
            self._changes = message.changes
            try:
                self.on_edits(message)
            except InputError as error:  # Its site then differs from the planner's, and the robot stands.
                self.log.error(f"The edit cannot be applied here: {error}")

    def settings_of(self, node: str) -> Settings:
        """The settings as another node of this robot reads them from the same files."""
        paths = list(map(find_task, self.options.files))
        return read_settings(paths, node_overrides(self.options, node), self._recipient._replace(node=node))[0]

    @property
    def suspension(self) -> Reason | None:
        return _SUSPENDED if self._lifetime.suspended else None

    def seconds(self) -> float:
        """The time that the robot moves by: a simulator's, if there is one and it has spoken."""
        simulated = self.get_clock().now().nanoseconds / 1e9 if self.settings.use_sim_time else 0
        return simulated or time.monotonic() * self.pace

    def age(self, stamp: int) -> float:
        """In seconds, of a stamp in nanoseconds. A message with no stamp is new."""
        return (self.get_clock().now().nanoseconds - stamp) / 1e9 if stamp else 0.0

    def make_executor(self) -> Any:
        """The default executor rebuilds its wait set for each message, which doubles the work of taking one."""
        try:
            from rclpy.experimental import EventsExecutor
        except ImportError:  # Early releases of Jazzy lack it.
            return SingleThreadedExecutor()
        return EventsExecutor() if self.WATCHES_THE_ROBOT else SingleThreadedExecutor()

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


def nanoseconds(header: Any) -> int:
    return header.stamp.sec * 10**9 + header.stamp.nanosec


def spin(create: Callable[[], TaskNode], ros_arguments: Sequence[str], lifetime: Lifetime, teardown: ExitStack) -> int:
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
        while node.exit_code is None and not lifetime.over:
            executor.spin_once(HEARTBEAT)
        node.orderly = True
    finally:
        exit_within(_CLOSING, 1)
        node.close()
        node.deliver()
    return node.exit_code or 0
