"""A real robot's pose in the map frame, from TF or from a topic, and whether it can be trusted."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data

from ...driving.reasons import Cause, Reason
from ...driving.steering import Pose
from ...driving.transforms import Chain, InvalidPose, TransformTree, frame_names, matrix_of, planar_pose
from ...errors import InputError
from ..task_node import TaskNode, nanoseconds
from .tf import listen_to_tf, numbers

_TYPES = {"pose": PoseStamped, "pose_with_covariance": PoseWithCovarianceStamped, "odometry": Odometry}
PINNED = 0.02  # Metres: the deviation that `matched_pose` gives where walls fix it in every direction.
_TF_PERIOD = 0.025

OnPose = Callable[[Pose, float], None]  # With the time at which it was true, by `TaskNode.seconds`.


class PoseSource:
    def __init__(self, node: TaskNode, name: str, on_pose: OnPose) -> None:
        self._node, self._name, self._on_pose, self._robot = node, name, on_pose, node.settings.robot
        self.pose: Pose | None = None
        self.tree: TransformTree | None = None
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

    def _take(self, read: Callable[[], Pose], true_at: float, age: float) -> None:
        try:
            self.pose, self._true_at, self._invalid = read(), true_at, None
        except InvalidPose as error:
            self._invalid = Reason(Cause.POSE_INVALID, str(error))
        else:
            self._on_pose(self.pose, self._node.seconds() - age * self._node.pace)


class TopicPoses(PoseSource):
    def __init__(self, node: TaskNode, on_pose: OnPose) -> None:
        robot = node.settings.robot
        super().__init__(node, f"the topic '{robot.pose_topic}'", on_pose)
        self._stamp, self._frames = -1, ["", *frame_names(robot.map_frame, node.get_namespace())]
        node.create_subscription(_TYPES[robot.pose_source], robot.pose_topic, self._on_message, qos_profile_sensor_data)

    def _on_message(self, message: Any) -> None:
        """A pose that repeats or precedes the last is no news, unless it has no stamp or time has begun again."""
        stamp = nanoseconds(message.header)
        if not stamp or stamp > self._stamp or (stamp < self._stamp and self._stale):
            self._stamp, age = stamp, max(0.0, self._node.age(stamp))
            self._take(partial(self._read, message), time.monotonic() - age, age)

    def _read(self, message: Any) -> Pose:
        if (frame := message.header.frame_id.lstrip("/")) not in self._frames:
            raise InvalidPose(f"the pose is in the frame '{frame}', not in robot.map_frame, '{self._robot.map_frame}'")
        pose = getattr(message.pose, "pose", message.pose)
        return planar_pose(matrix_of(*numbers(pose.position, pose.orientation)))


class TfPoses(PoseSource):
    def __init__(self, node: TaskNode, on_pose: OnPose) -> None:
        robot = node.settings.robot
        super().__init__(node, f"TF ({robot.map_frame} to {robot.base_frame})", on_pose)
        self.tree = listen_to_tf(node)
        if self.tree is None:
            raise InputError("robot.pose_source: `tf` needs the ROS package tf2_msgs. Install it, or use a topic")
        self._chain: Chain | None = None
        node.every(_TF_PERIOD, self._look_up)

    def _look_up(self) -> None:
        """The pose is as stale as its oldest link, and its moment is that of the link nearest the base."""
        chain, now = self.tree.chain() if self.tree else None, time.monotonic()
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
