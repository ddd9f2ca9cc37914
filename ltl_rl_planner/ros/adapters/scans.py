"""The robot's lidar, and whether it can be trusted."""

import math
import time
from collections.abc import Callable

import numpy as np
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

from ...driving.navigation.scans import Scan
from ...driving.reasons import Cause, Reason
from ...driving.transforms import InvalidPose, TransformTree, frame_names, matrix_of
from ..task_node import TaskNode, nanoseconds
from .tf import listen_to_tf

_AHEAD = math.cos(0.2)  # Some beam must look within this angle of straight on.


def scan_topic(node: TaskNode) -> str:
    """A simulated base never uses a real robot's topic."""
    topic = node.settings.robot.scan_topic
    return "simulated_scan" if topic and node.simulated else topic


class ScanSource:
    def __init__(self, node: TaskNode, tree: TransformTree | None, on_scan: Callable[[Scan], None]) -> None:
        """`tree` is the pose's, if that comes from TF."""
        self._node, self._robot, self._on_scan, self._tree = node, node.settings.robot, on_scan, tree
        self._topic, self._stamp, self._true_at = scan_topic(node), -1, -math.inf
        self._invalid: Reason | None = None
        if self._topic:
            node.create_subscription(LaserScan, self._topic, self._on_message, qos_profile_sensor_data)

    @property
    def fault(self) -> Reason | None:
        if not self._topic or self._invalid:
            return self._invalid
        if self._stamp < 0:
            text = f"no scan has come on '{self._topic}'. Set robot.scan_topic, to \"\" if the robot has no lidar"
            return Reason(Cause.SCAN_LOST, text)
        stale = time.monotonic() - self._true_at > self._robot.scan_timeout
        return Reason(Cause.SCAN_LOST, f"the scan on '{self._topic}' is stale") if stale else None

    def _on_message(self, message: LaserScan) -> None:
        """A scan's stamp is its first beam's, and its age is its last's. One that repeats a stamp is no news."""
        stamp, beams = nanoseconds(message.header), np.arange(len(message.ranges))
        if stamp and stamp == self._stamp:
            return
        sweep = np.nan_to_num(message.time_increment * len(beams)).clip(0, 1)
        age = max(0.0, self._node.age(stamp) - sweep)
        times = self._node.seconds() - age * self._node.pace - sweep * (1 - beams / max(len(beams), 1))
        angles, limits = message.angle_min + message.angle_increment * beams, (message.range_min, message.range_max)
        self._stamp, self._true_at = stamp, time.monotonic() - age
        try:
            scan = Scan.read(np.asarray(message.ranges, float), limits, angles, times, self._mount(message))
            if not scan.ranges.any():
                raise InvalidPose("none of its ranges is valid")
            if not scan.directions.real.max() > _AHEAD:
                raise InvalidPose("it does not look ahead")
        except InvalidPose as error:
            self._invalid = Reason(Cause.SCAN_INVALID, f"the scan on '{self._topic}' is of no use: {error}")
        else:
            self._invalid = None
            self._on_scan(scan)

    def _mount(self, message: LaserScan) -> np.ndarray:
        frame, robot = message.header.frame_id.lstrip("/"), self._robot
        if frame in frame_names(robot.base_frame, self._node.get_namespace()):
            return np.eye(4)
        if robot.scan_mount:
            x, y, yaw = robot.scan_mount
            return matrix_of((x, y, 0), (0, 0, math.sin(yaw / 2), math.cos(yaw / 2)))
        self._tree = self._tree or listen_to_tf(self._node)
        if not (chain := self._tree and self._tree.chain([frame])):
            raise InvalidPose(f"TF does not place its frame '{frame}' on '{robot.base_frame}'. Set robot.scan_mount")
        return np.linalg.inv(chain.matrix())
