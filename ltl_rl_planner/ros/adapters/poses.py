"""A real robot's pose in the map frame, from TF or from a topic, and whether it can be trusted."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data

from ...driving.reasons import Cause, Reason
from ...driving.steering import Pose
from ...driving.transforms import Chain, InvalidPose, Link, TransformTree, frame_names, matrix_of, planar_pose
from ...errors import InputError
from ..task_node import TaskNode

_TYPES = {"pose": PoseStamped, "pose_with_covariance": PoseWithCovarianceStamped, "odometry": Odometry}
_TF_PERIOD = 0.025
_MOST_AHEAD = 2.0  # Seconds by which a transform may be dated ahead. AMCL's default is 1.
# A best-effort subscription hears publishers of either reliability.
_TF = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
_TF_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)

OnPose = Callable[[Pose, float], None]  # With the time at which it was true, by `TaskNode.seconds`.


class PoseSource:
    def __init__(self, node: TaskNode, name: str, on_pose: OnPose) -> None:
        self._node, self._name, self._on_pose, self._robot = node, name, on_pose, node.settings.robot
        self.pose: Pose | None = None
        self._true_at = -math.inf  # By the steady clock.
        self._invalid: Reason | None = None

    @property
    def fault(self) -> Reason | None:
        if self._invalid:
            return self._invalid
        if self.pose is None:
            return Reason(Cause.NO_POSE, f"no pose has come from {self._name}")
        return Reason(Cause.POSE_STALE, f"the pose from {self._name} is stale") if self._stale else None

    @property
    def _stale(self) -> bool:
        return time.monotonic() - self._true_at > self._robot.pose_timeout

    def _age(self, nanoseconds: int) -> float:
        """Of a stamp, in seconds. A message with no stamp is new."""
        return (self._node.get_clock().now().nanoseconds - nanoseconds) / 1e9 if nanoseconds else 0.0

    def _take(self, read: Callable[[], Pose], true_at: float, age: float) -> None:
        try:
            self.pose, self._true_at, self._invalid = read(), true_at, None
        except InvalidPose as error:
            self._invalid = Reason(Cause.POSE_INVALID, str(error))
        else:
            self._on_pose(self.pose, self._node.seconds() - age)


class TopicPoses(PoseSource):
    def __init__(self, node: TaskNode, on_pose: OnPose) -> None:
        robot = node.settings.robot
        super().__init__(node, f"the topic '{robot.pose_topic}'", on_pose)
        self._stamp, self._frames = -1, ["", *frame_names(robot.map_frame, node.get_namespace())]
        node.create_subscription(_TYPES[robot.pose_source], robot.pose_topic, self._on_message, qos_profile_sensor_data)

    def _on_message(self, message: Any) -> None:
        """A pose that repeats or precedes the last is no news, unless it has no stamp or time has begun again."""
        stamp = _nanoseconds(message.header)
        if not stamp or stamp > self._stamp or (stamp < self._stamp and self._stale):
            self._stamp, age = stamp, max(0.0, self._age(stamp))
            self._take(partial(self._read, message), time.monotonic() - age, age)

    def _read(self, message: Any) -> Pose:
        if (frame := message.header.frame_id.lstrip("/")) not in self._frames:
            raise InvalidPose(f"the pose is in the frame '{frame}', not in robot.map_frame, '{self._robot.map_frame}'")
        pose = getattr(message.pose, "pose", message.pose)
        return planar_pose(matrix_of(*_numbers(pose.position, pose.orientation)))


class TfPoses(PoseSource):
    """It listens to the robot's own `tf`, as Nav2 remaps it, and to the global one, as a TurtleBot3 uses it."""

    def __init__(self, node: TaskNode, on_pose: OnPose) -> None:
        robot = node.settings.robot
        super().__init__(node, f"TF ({robot.map_frame} to {robot.base_frame})", on_pose)
        try:
            from tf2_msgs.msg import TFMessage
        except ImportError:
            raise InputError(
                "robot.pose_source: `tf` needs the ROS package tf2_msgs. Install it, or use a topic"
            ) from None
        self._tree = TransformTree(node.get_namespace(), robot.map_frame, robot.base_frame)
        self._chain: Chain | None = None
        for name, quality in ("tf", _TF), ("tf_static", _TF_STATIC):
            topics = {f"/{name}": self._tree.shared, name: self._tree.own}
            for topic, links in topics.items():
                if topic == name or node.resolve_topic_name(topic) != node.resolve_topic_name(name):
                    node.create_subscription(TFMessage, topic, partial(self._on_message, links, name != "tf"), quality)
        node.every(_TF_PERIOD, self._look_up)

    def _on_message(self, links: dict[str, Link], static: bool, message: Any) -> None:
        """The last to arrive is kept, whatever its stamp, so a clock that begins again needs no special care."""
        for each in message.transforms:
            child, stamp = each.child_frame_id.lstrip("/"), _nanoseconds(each.header)
            if static or not stamp or child not in links or links[child].stamp != stamp:
                true_at = None if static else time.monotonic() - max(self._age(stamp), -_MOST_AHEAD)
                numbers = _numbers(each.transform.translation, each.transform.rotation)
                links[child] = Link(each.header.frame_id.lstrip("/"), *numbers, stamp, true_at)

    def _look_up(self) -> None:
        """The pose is as stale as its oldest link, and its moment is that of the link nearest the base."""
        chain, now = self._tree.chain(), time.monotonic()
        if chain is None:
            return
        times = [min(link.true_at, now) for link in chain.from_base + chain.from_map if link.true_at is not None]
        if chain != self._chain or not times:
            self._chain, times = chain, times or [now]
            self._take(chain.pose, min(times), now - times[0])


def pose_source(node: TaskNode, on_pose: OnPose) -> PoseSource:
    return (TfPoses if node.settings.robot.pose_source == "tf" else TopicPoses)(node, on_pose)


def set_pose(message: Any, pose: Pose) -> None:
    """Fill a geometry_msgs Pose."""
    message.position.x, message.position.y = float(pose.x), float(pose.y)
    message.orientation.z, message.orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)


def _nanoseconds(header: Any) -> int:
    return header.stamp.sec * 10**9 + header.stamp.nanosec


def _numbers(point: Any, turn: Any) -> tuple[tuple[float, float, float], tuple[float, float, float, float]]:
    return (point.x, point.y, point.z), (turn.x, turn.y, turn.z, turn.w)
