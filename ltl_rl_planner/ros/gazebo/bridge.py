"""The node that makes Gazebo look like a localised robot: a clock, a scan and poses out, and velocities in.

python -m ltl_rl_planner.ros.gazebo.bridge GAZEBO SCAN_FRAME ERROR SEED
"""

import array
import math
import sys
import threading
from contextlib import closing
from pathlib import Path

import rclpy
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan

from ..launch.deadline import exit_within
from ..launch.lifetime import Lifetime
from .install import Connection
from .localisation import LocalisationError

_POSE_NANOSECONDS = 40_000_000


class Bridge(Node):
    """The clock follows the stamps of the true pose, at 50 Hz. Gazebo's own clock speaks at every step of physics."""

    def __init__(self, gazebo: Connection, scan_frame: str, error: LocalisationError) -> None:
        super().__init__("gazebo_bridge")
        self._gazebo, self._error, self._located_at = gazebo, error, 0
        self._pose, self._scan = PoseStamped(), LaserScan()
        self._pose.header.frame_id, self._scan.header.frame_id = "map", scan_frame
        self._ticks = self.create_publisher(Clock, "/clock", 1)
        self._scans = self.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self._true_poses = self.create_publisher(PoseStamped, "true_pose", 100)
        self._poses = self.create_publisher(PoseStamped, "robot_pose", 10)
        self.create_subscription(TwistStamped, "cmd_vel", self._on_velocity, 1)

    def forward(self) -> None:
        """Publish what Gazebo says, until the connection ends. A scan waits for the clock to reach its stamp."""
        now, scan = 0, None
        for kind, *values in self._gazebo:
            if kind == "pose":
                now = values[0]
                self._on_pose(*values)
            else:
                scan = values
            if scan and scan[0] <= now:
                self._on_scan(*scan)
                scan = None

    def _on_pose(self, nanoseconds: int, x: float, y: float, quaternion: list[float]) -> None:
        self._pose.header.stamp = stamp = _time(nanoseconds)
        self._ticks.publish(Clock(clock=stamp))
        point, turn = self._pose.pose.position, self._pose.pose.orientation
        point.x, point.y = x, y
        turn.x, turn.y, turn.z, turn.w = quaternion
        self._true_poses.publish(self._pose)
        if nanoseconds - self._located_at >= _POSE_NANOSECONDS:
            self._located_at, (dx, dy) = nanoseconds, self._error.at(nanoseconds / 1e9)
            point.x, point.y = x + dx, y + dy
            self._poses.publish(self._pose)

    def _on_scan(
        self, nanoseconds: int, first: float, last: float, near: float, far: float, ranges: list[float]
    ) -> None:
        """Gazebo follows REP 117: a beam that meets nothing reads +inf, and one too short reads -inf."""
        scan = self._scan
        scan.header.stamp = _time(nanoseconds)
        scan.angle_min, scan.angle_max, scan.angle_increment = first, last, (last - first) / (len(ranges) - 1)
        scan.range_min, scan.range_max, scan.ranges = near, far, array.array("f", ranges)
        self._scans.publish(scan)

    def _on_velocity(self, message: TwistStamped) -> None:
        speed, turn_rate = message.twist.linear.x, message.twist.angular.z
        if math.isfinite(speed + turn_rate):
            self._gazebo.send("drive", speed, turn_rate)


def _time(nanoseconds: int) -> Time:
    return Time(sec=nanoseconds // 10**9, nanosec=nanoseconds % 10**9)


def main(prefix: str, scan_frame: str, error: str, seed: str) -> int:
    lifetime = Lifetime()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    with closing(Connection(Path(prefix))) as gazebo:
        bridge = Bridge(gazebo, scan_frame, LocalisationError(float(error), int(seed)))
        executor = SingleThreadedExecutor()
        executor.add_node(bridge)
        gazebo.send("listen")
        forwarding = threading.Thread(target=bridge.forward, daemon=True)
        forwarding.start()
        while forwarding.is_alive() and not lifetime.over:
            executor.spin_once(0.2)
    code = int(not lifetime.over)
    exit_within(2, code)
    forwarding.join()
    rclpy.shutdown()
    return code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
