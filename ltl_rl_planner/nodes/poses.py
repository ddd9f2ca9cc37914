"""A real robot's pose in the map frame, from TF or from a topic, and whether it can be trusted."""

import math
import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time

from ..driving.steering import Pose
from ..errors import InputError
from .task_node import TaskNode

_TYPES = {"pose": PoseStamped, "pose_with_covariance": PoseWithCovarianceStamped, "odometry": Odometry}
_TF_PERIOD = 0.025


class PoseSource:
    def __init__(self, node: TaskNode, on_pose: Callable[[Pose], None] = lambda pose: None) -> None:
        self._node, self._on_pose, self._robot = node, on_pose, node.settings.robot
        self.pose: Pose | None = None
        self._stamp, self._taken_at, self._unusable = -1, -math.inf, ""
        robot = self._robot
        if robot.pose_source != "tf":
            # A best-effort subscription hears publishers of either reliability.
            node.create_subscription(
                _TYPES[robot.pose_source], robot.pose_topic, self._on_message, qos_profile_sensor_data
            )
            self._name = f"the topic '{robot.pose_topic}'"
            return
        try:
            import tf2_ros
        except ImportError:
            raise InputError(
                "robot.pose_source: `tf` needs the ROS package tf2_ros. Install it, or use a topic"
            ) from None
        self._buffer, self._no_transform = tf2_ros.Buffer(), tf2_ros.TransformException
        self._listener = tf2_ros.TransformListener(self._buffer, node)
        self._name = f"TF ({robot.map_frame} to {robot.base_frame})"
        node.every(_TF_PERIOD, self._look_up)

    @property
    def fault(self) -> str:
        if self._unusable:
            return self._unusable
        if self.pose is None:
            return f"no pose has come from {self._name}"
        return f"the pose from {self._name} is stale" if self._stale else ""

    @property
    def _stale(self) -> bool:
        return time.monotonic() - self._taken_at > self._robot.pose_timeout

    def _on_message(self, message: Any) -> None:
        if (frame := message.header.frame_id.lstrip("/")) not in ("", self._robot.map_frame):
            self._unusable = f"the pose is in the frame '{frame}', not in robot.map_frame, '{self._robot.map_frame}'"
            return
        pose = getattr(message.pose, "pose", message.pose)
        self._take(message.header.stamp, pose.position, pose.orientation)

    def _look_up(self) -> None:
        try:
            found = self._buffer.lookup_transform(self._robot.map_frame, self._robot.base_frame, Time())
        except self._no_transform:
            return
        self._take(found.header.stamp, found.transform.translation, found.transform.rotation)

    def _take(self, stamp: Any, point: Any, turn: Any) -> None:
        """A pose that repeats or precedes the last is no news, unless it has no stamp or time has begun again."""
        nanoseconds = stamp.sec * 10**9 + stamp.nanosec
        if nanoseconds and (nanoseconds == self._stamp or (nanoseconds < self._stamp and not self._stale)):
            return
        yaw = math.atan2(2 * (turn.w * turn.z + turn.x * turn.y), turn.w**2 + turn.x**2 - turn.y**2 - turn.z**2)
        self._unusable = "" if abs(point.x) + abs(point.y) + abs(yaw) < 1e9 else "the pose is not a number"
        if not self._unusable:
            age = max(0, self._node.get_clock().now().nanoseconds - nanoseconds) / 1e9 if nanoseconds else 0
            self.pose, self._stamp, self._taken_at = Pose(point.x, point.y, yaw), nanoseconds, time.monotonic() - age
            self._on_pose(self.pose)


def set_pose(message: Any, pose: Pose) -> None:
    """Fill a geometry_msgs Pose."""
    message.position.x, message.position.y = float(pose.x), float(pose.y)
    message.orientation.z, message.orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
