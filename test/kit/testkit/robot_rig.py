"""The labeller, the planner and the driver as real processes, with the test in the robot's place."""

import math
import time

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, Twist, TwistStamped
from ltl_rl_msgs.msg import Status
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from testkit.ros_graph import LATCHED, wait_for
from testkit.tasks import write_task

from ltl_rl_planner import train

# Cells are 0.5 m. The robot starts at (0.25, 0.75), facing the goal.
LAYOUT = [". . g", "h . #"]
CORRIDOR = [". " * 15 + "g", "h" + " #" * 15]
TIMEOUT = 0.5
POSES = {"pose": PoseStamped, "pose_with_covariance": PoseWithCovarianceStamped, "odometry": Odometry}


def speed(message):
    twist = getattr(message, "twist", message)
    return abs(twist.linear.x) + abs(twist.angular.z)


class Rig:
    """The test sets the robot's `position` by hand, so the nodes are told to accept any motion."""

    layout, formula, defaults = LAYOUT, "F g & G !h", (("max_motion_error", 100),)

    def __init__(self, graph, namespace="", change_policy=lambda policy: policy, keys=(), trains=False, **robot):
        self.graph, self.namespace, robot = (
            graph,
            namespace,
            {"pose_source": "pose", "scan_topic": "", **dict(self.defaults), **robot},
        )
        folder = graph.folder / (namespace.strip("/") or "robot")
        folder.mkdir()
        keys = {"robot": robot, "signals": {"bell": {"timeout": TIMEOUT}}, **dict(keys)}
        formula = keys.pop("formula", self.formula)
        self.task = self.write(folder, formula, **keys)
        self.policy = folder / "policy.npz"
        change_policy(train(self.task).policy).save(self.policy)
        self.arguments = f"--task={self.task}", "--policy=" + f"{self.policy}" * (not trains), "--mode=robot"
        self.position, self.yaw, self.quaternion_length = (0.25, 0.75), 0.0, 1.0
        self.frame, self.ringing, self.bell_value, self.last_sent = "map", True, False, {}
        probe, self.kind = graph.probe, POSES.get(robot["pose_source"])
        if self.kind:
            quality = qos_profile_sensor_data if self.kind is Odometry else 10
            self.poses = probe.create_publisher(self.kind, f"{namespace}/robot_pose", quality)
        self.bell = probe.create_publisher(Bool, f"{namespace}/bell", 10)
        self.velocities = graph.listen(
            TwistStamped if robot.get("enable_stamped_cmd_vel", True) else Twist, f"{namespace}/cmd_vel"
        )
        self.statuses = graph.listen(Status, f"{namespace}/status", LATCHED)
        probe.create_timer(0.02, self._publish)
        self.nodes = {}
        self.launch_all()

    def write(self, folder, formula, **keys):
        return write_task(folder, formula, self.layout, world={"execution_probability": 1}, **keys)

    def launch_all(self):
        for name in "labeller", "planner", "driver":
            self.launch(name)

    def launch(self, name, *more):
        arguments = *self.arguments, *more, "--ros-args", "-r", f"__ns:={self.namespace or '/'}"
        self.nodes[name] = self.graph.node(name, *arguments)

    def _publish(self):
        if (position := self.position) and self.kind:
            message = self.kind()
            message.header.frame_id, message.header.stamp = self.frame, self.graph.probe.get_clock().now().to_msg()
            pose = getattr(message.pose, "pose", message.pose)
            pose.position.x, pose.position.y = position
            pose.orientation.z = self.quaternion_length * math.sin(self.yaw / 2)
            pose.orientation.w = self.quaternion_length * math.cos(self.yaw / 2)
            self.poses.publish(message)
            self.last_sent["pose"] = time.monotonic()
        if self.ringing:
            self.bell.publish(Bool(data=self.bell_value))
            self.last_sent["signal"] = time.monotonic()

    def command(self, name):
        return self.graph.call(Trigger, f"{self.namespace}/{name}")

    def ready(self):
        self.statuses.until(lambda status: "disarmed" in status.reason)

    def go(self):
        """Start, and wait until the base is told to move."""
        self.ready()
        assert self.command("start").success
        self.velocities.until(lambda message: speed(message) > 0.05)

    def stopped_at(self):
        """When the zero came that nothing but zeros has followed."""
        self.velocities.until(lambda message: speed(message) == 0)
        time.sleep(0.3)
        speeds = [speed(message) for message in self.velocities]
        assert speeds[-1] == 0
        return self.velocities.times[max(at for at, each in enumerate(speeds) if each) + 1]

    def says(self, state, words):
        wait_for(lambda: self.statuses and self.statuses[-1].state == state and words in self.statuses[-1].reason, 10)

    def has_code(self, code):
        return self.statuses.until(lambda status: status.code == code, 10)

    def stands_for(self, seconds):
        heard = len(self.velocities)
        time.sleep(seconds)
        return not any(map(speed, self.velocities[heard - 1 :]))


class MovingRig(Rig):
    """Default settings, in a corridor, on a base that keeps its last velocity as a TurtleBot3 does."""

    layout, defaults = CORRIDOR, ()
    true_pose, frozen, _moved_at = (0.25, 0.75, 0.0), False, None

    def _publish(self):
        now, (x, y, yaw) = time.monotonic(), self.true_pose
        seconds, self._moved_at = now - (self._moved_at or now), now
        if self.velocities:
            twist = getattr(self.velocities[-1], "twist", self.velocities[-1])
            step = twist.linear.x * seconds
            self.true_pose = x + step * math.cos(yaw), y + step * math.sin(yaw), yaw + twist.angular.z * seconds
        if not self.frozen:
            self.position, self.yaw = self.true_pose[:2], self.true_pose[2]
        super()._publish()


class SeeingRig(MovingRig):
    """Its lidar faces backwards, from 0.1 m behind the centre. It sees a wall across the corridor at x = `wall`."""

    wall, scanning, ranges = np.inf, True, None

    def __init__(self, graph, quality=qos_profile_sensor_data, **robot):
        self.scans = graph.probe.create_publisher(LaserScan, "/scan", quality)
        super().__init__(graph, **{"scan_topic": "scan", "scan_mount": [-0.1, 0, np.pi], **robot})
        graph.probe.create_timer(0.1, self._scan)

    def _scan(self):
        if self.scanning:
            x, _, yaw = self.true_pose
            ahead = np.cos(yaw + np.pi + np.radians(np.arange(0, 360, 2)))
            ranges = (
                np.where(ahead > 0.5, (self.wall - x + 0.1) / ahead, np.inf) if self.ranges is None else self.ranges
            )
            message = LaserScan(angle_increment=np.radians(2), range_min=0.1, range_max=8.0, ranges=list(ranges))
            message.header.frame_id, message.header.stamp = "laser", self.graph.probe.get_clock().now().to_msg()
            self.scans.publish(message)
            self.last_sent["scan"] = time.monotonic()
