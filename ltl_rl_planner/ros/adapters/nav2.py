"""Moves as Nav2 `NavigateToPose` goals, one cell at a time."""

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionClient
from rclpy.qos import qos_profile_sensor_data

from ...driving.motion import MotionWatch
from ...driving.reasons import Cause, Reason
from ...driving.steering import Leg, Pose
from ...driving.tracking import margin
from ...errors import InputError
from ..task_node import TaskNode
from .poses import set_pose
from .velocity import TWISTS

_SETTLING = 0.5  # Seconds, after a goal ends, for the labeller to see the robot arrive.


class Nav2Output:
    def __init__(self, node: TaskNode, motion: MotionWatch, on_blocked: Callable[[int], None]) -> None:
        # Nav2 stops its tolerance short of a goal. Aiming past the centre still brings the robot into the cell.
        robot, size = node.settings.robot, node.grid.cell_size
        self._overshoot = max(0, robot.goal_tolerance / size + margin(robot.hysteresis, size) - 0.4)
        if self._overshoot >= 0.5:
            raise InputError(
                f"robot.goal_tolerance: Nav2 would stop before it enters a cell of {size:g} m. "
                f"Set this key and Nav2's xy_goal_tolerance to {size / 2:g}, or use a larger world.cell_size"
            )
        try:
            from nav2_msgs.action import NavigateToPose
        except ImportError:
            raise InputError(
                "robot.drive: `nav2` needs the ROS package nav2_msgs. Install it, or use cmd_vel"
            ) from None
        self._node, self._on_blocked, self._type = node, on_blocked, NavigateToPose
        self._client = ActionClient(node, NavigateToPose, "navigate_to_pose")
        self._wanted: tuple[int, Leg] | None = None  # The move that the newest goal is for.
        self._handle: Any = None
        self._ended_at = math.inf
        self._unanswered, self._rejected = 0, False
        self._motion, self._velocities = motion, None

    @property
    def fault(self) -> Reason | None:
        if not self._client.server_is_ready():
            return Reason(Cause.NAV2_UNAVAILABLE, "Nav2's navigate_to_pose is not available")
        if self._rejected:
            text = "Nav2 rejected the goal, as it does while it is inactive. Check its lifecycle manager"
            return Reason(Cause.NAV2_UNAVAILABLE, text)
        return None

    def follow(self, move: int, leg: Leg, pose: Pose) -> None:
        """Call it on every heartbeat. A new goal replaces the last, as Nav2 does it."""
        self._listen_to_velocities()
        if leg.origin == leg.target:
            self.stop()
        elif (move, leg) != self._wanted:
            self._wanted, self._ended_at = (move, leg), math.inf
            goal, (from_x, from_y), (x, y) = self._type.Goal(), leg.origin, leg.beyond_target(self._overshoot)
            set_pose(self._node.stamp(goal.pose).pose, Pose(x, y, math.atan2(y - from_y, x - from_x)))
            self._ask(
                self._client.send_goal_async(goal),
                lambda handle, wanted=self._wanted: self._on_accepted(wanted, handle),
            )
        elif time.monotonic() - self._ended_at > _SETTLING:
            # Whatever the goal's status, it has ended and the robot is still in its cell.
            self._ended_at = math.inf
            self._on_blocked(move)

    def stop(self, in_touch: bool = True) -> None:
        handle, self._handle, self._wanted, self._rejected = self._handle, None, None, False
        if handle:
            self._ask(handle.cancel_goal_async(), lambda _: None)

    def close(self) -> None:
        """Cancel, and wait for Nav2 to hear it. A goal still on its way is cancelled when it is accepted."""
        self.stop()
        deadline = time.monotonic() + 1
        while self._unanswered and time.monotonic() < deadline:
            self._node.executor.spin_once(0.02)
        self._client.destroy()

    def _listen_to_velocities(self) -> None:
        """What Nav2 commands is held against the pose, as the driver's own commands would be. Either type serves."""
        node, topic = self._node, self._node.settings.robot.cmd_vel_topic
        for publisher in [] if self._velocities else node.get_publishers_info_by_topic(node.resolve_topic_name(topic)):
            if kind := TWISTS.get(publisher.topic_type):
                self._velocities = node.create_subscription(kind, topic, self._on_velocity, qos_profile_sensor_data)
                return

    def _on_velocity(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        if math.isfinite(twist.linear.x + twist.linear.y + twist.angular.z):
            self._motion.command(complex(twist.linear.x, twist.linear.y), twist.angular.z, self._node.seconds())

    def _ask(self, future: Any, on_answer: Callable[..., None]) -> None:
        def answered(done: Any) -> None:
            on_answer(done.result())
            self._unanswered -= 1

        self._unanswered += 1
        future.add_done_callback(answered)

    def _on_accepted(self, wanted: tuple[int, Leg], handle: Any) -> None:
        if not handle.accepted:
            self._rejected |= wanted is self._wanted
        elif wanted is not self._wanted:
            self._ask(handle.cancel_goal_async(), lambda _: None)
        else:
            self._handle = handle
            handle.get_result_async().add_done_callback(lambda _: self._on_ended(wanted))

    def _on_ended(self, wanted: tuple[int, Leg]) -> None:
        if wanted is self._wanted:
            self._ended_at = time.monotonic()
