"""The node that acts as the person at the robot: it reads the status, and calls `start`."""

import time
from collections.abc import Callable
from typing import Any

import rclpy
from ltl_rl_msgs.msg import Status
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import LaserScan
from std_srvs.srv import Trigger

from ..launch.lifetime import on_endings
from .simulation import SimulationError

NEEDS_A_PERSON = Status.WAITING, Status.FAULT, Status.VIOLATED
HISTORY = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_RETRY = 1.0  # Seconds between calls.
_SILENCE = 30.0  # Seconds with no scan, after which Gazebo has hung.
_PATIENCE = 180.0  # Seconds for Gazebo to load and the trainer to finish.


class Attendant(Node):
    def __init__(self, check: Callable[[], None]) -> None:
        """`check` raises when the simulation has broken down."""
        self.interrupted = 0  # The number of the signal, if one has come.
        on_endings(lambda number, _: setattr(self, "interrupted", number))
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        super().__init__("attendant")
        self.status = Status(state=Status.WAITING, reason="the planner has not spoken")
        self._check, self._called_at, self._refusal = check, 0.0, ""
        self._commands = {name: self.create_client(Trigger, name) for name in ("start", "reset")}
        self.create_subscription(Status, "status", lambda status: setattr(self, "status", status), HISTORY)
        self._scanned_at: float | None = None
        self.create_subscription(LaserScan, "scan", self._on_scan, qos_profile_sensor_data, raw=True)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self)

    def spin(self) -> None:
        self._executor.spin_once(0.1)
        self._check()
        if self._scanned_at and time.monotonic() - self._scanned_at > _SILENCE:
            raise SimulationError(f"Gazebo has sent no scan for {_SILENCE:g} s")

    def begin(self) -> None:
        """Wait for the first `start` to succeed. Gazebo stalls while its renderer loads, so a scan comes first."""
        deadline = time.monotonic() + _PATIENCE
        while self.status.state in NEEDS_A_PERSON and not self.interrupted:
            if time.monotonic() > deadline or self.status.code in ("policy_refused", "already_violated"):
                reason = self.status.reason + "; Gazebo has sent no scan" * (self._scanned_at is None)
                raise SimulationError(f"the robot did not start: {reason}")
            if self._scanned_at:
                self.start()
            self.spin()

    def start(self) -> None:
        """Call `start`, or `reset` if the last reply asked for it. It does not wait, and it calls once a second."""
        client = self._commands["reset" if "`reset`" in self._refusal else "start"]
        if time.monotonic() - self._called_at > _RETRY and client.service_is_ready():
            self._called_at, self._refusal = time.monotonic(), ""
            client.call_async(Trigger.Request()).add_done_callback(self._on_reply)

    def _on_scan(self, _: bytes) -> None:
        self._scanned_at = time.monotonic()
        if self.count_publishers("/clock") > 1:
            raise SimulationError("two simulations share this ROS domain. Give each a ROS_DOMAIN_ID of its own")

    def _on_reply(self, future: Any) -> None:
        self._refusal = "" if future.result().success else future.result().message
