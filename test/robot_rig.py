"""The labeller, the planner and the driver as real processes, with the test in the robot's place."""

import time

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, Twist, TwistStamped
from helpers import write_task
from ltl_rl_msgs.msg import Status
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from ros_graph import LATCHED, wait_for
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from ltl_rl_planner import train

# Cells are 0.5 m. The robot starts at (0.25, 0.75), facing the goal.
LAYOUT = [". . g", "h . #"]
TIMEOUT = 0.5
POSES = {"pose": PoseStamped, "pose_with_covariance": PoseWithCovarianceStamped, "odometry": Odometry}


def speed(message):
    twist = getattr(message, "twist", message)
    return abs(twist.linear.x) + abs(twist.angular.z)


class Rig:
    def __init__(self, graph, namespace="", change_policy=lambda policy: policy, keys=(), trains=False, **robot):
        self.graph, self.namespace, robot = graph, namespace, {"pose_source": "pose"} | robot
        folder = graph.folder / (namespace.strip("/") or "robot")
        folder.mkdir()
        keys = {"robot": robot, "signals": {"bell": {"timeout": TIMEOUT}}, **dict(keys)}
        self.task = write_task(folder, "F g & G !h", LAYOUT, world={"execution_probability": 1}, **keys)
        change_policy(train(self.task).policy).save(folder / "policy.npz")
        self.arguments = f"--task={self.task}", "--policy=" + f"{folder}/policy.npz" * (not trains), "--mode=robot"
        self.position, self.frame, self.ringing, self.last_sent = (0.25, 0.75), "map", True, {}
        probe, self.kind = graph.probe, POSES.get(robot["pose_source"])
        if self.kind:
            quality = qos_profile_sensor_data if self.kind is Odometry else 10
            self.poses = probe.create_publisher(self.kind, f"{namespace}/robot_pose", quality)
        self.bell = probe.create_publisher(Bool, f"{namespace}/bell", 10)
        probe.create_timer(0.02, self._publish)
        self.velocities = graph.listen(
            TwistStamped if robot.get("enable_stamped_cmd_vel", True) else Twist, f"{namespace}/cmd_vel"
        )
        self.statuses = graph.listen(Status, f"{namespace}/status", LATCHED)
        self.nodes = {}
        for name in "labeller", "planner", "driver":
            self.launch(name)

    def launch(self, name):
        self.nodes[name] = self.graph.node(name, *self.arguments, "--ros-args", "-r", f"__ns:={self.namespace or '/'}")

    def _publish(self):
        if (position := self.position) and self.kind:
            message = self.kind()
            message.header.frame_id, message.header.stamp = self.frame, self.graph.probe.get_clock().now().to_msg()
            point = getattr(message.pose, "pose", message.pose).position
            point.x, point.y = position
            self.poses.publish(message)
            self.last_sent["pose"] = time.monotonic()
        if self.ringing:
            self.bell.publish(Bool(data=False))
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
