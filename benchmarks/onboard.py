"""Time a real robot's nodes from launch to a policy, and measure their share of one core, standing and driving.

python benchmarks/onboard.py TASK

The robot is simulated in this process, which is not counted. It has a 50 Hz /clock, and TF if tf2_msgs is installed.
"""

import array
import os
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped, TransformStamped, TwistStamped
from ltl_rl_msgs.msg import Status
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan
from std_srvs.srv import Trigger
from testkit.ros_graph import LATCHED, Graph

from ltl_rl_planner.driving import lidar
from ltl_rl_planner.driving.base import Base, Velocity
from ltl_rl_planner.driving.steering import Pose
from ltl_rl_planner.ros.adapters.poses import set_pose
from ltl_rl_planner.ros.launch.graphs import GRAPHS
from ltl_rl_planner.task.site import load_site

TICK, SECONDS, HAS_TF = 0.02, 15, find_spec("tf2_msgs") is not None


class Robot:
    def __init__(self, probe, site):
        self.site, self.ticks, self.began = site, 0, time.monotonic()
        self.base = Base(site.settings.base, Pose(*site.settings.world.start_position, 0), 0)
        self.clock, self.scans = (
            probe.create_publisher(Clock, "/clock", 10),
            probe.create_publisher(LaserScan, "scan", 10),
        )
        if HAS_TF:
            from tf2_msgs.msg import TFMessage
        self.poses = probe.create_publisher(*((TFMessage, "/tf") if HAS_TF else (PoseStamped, "robot_pose")), 10)
        probe.create_subscription(TwistStamped, "cmd_vel", self.obey, 10)
        probe.create_timer(TICK, self.tick)

    def obey(self, message):
        self.base.command(Velocity(message.twist.linear.x, message.twist.angular.z), time.monotonic())

    def tick(self):
        self.ticks += 1
        self.base.advance(time.monotonic(), TICK, charging=False)
        message = pose = PoseStamped()
        pose.header.stamp, pose.header.frame_id = Time(seconds=time.monotonic() - self.began).to_msg(), "map"
        self.clock.publish(Clock(clock=pose.header.stamp))
        set_pose(pose.pose, self.base.measured_pose())
        if HAS_TF:
            link = TransformStamped(header=pose.header, child_frame_id="base_link")
            link.transform.translation.x, link.transform.translation.y = pose.pose.position.x, pose.pose.position.y
            link.transform.rotation = pose.pose.orientation
            message = self.poses.msg_type(transforms=[link])
        self.poses.publish(message)
        if self.ticks % 10 == 0:
            ranges = lidar.ranges(self.site.floor.pixels, np.zeros((0, 3)), self.base.pose, np.random.default_rng())
            scan = LaserScan(angle_increment=lidar.ANGLES[1], range_max=3.5, ranges=array.array("f", ranges))
            scan.header.stamp, scan.header.frame_id = pose.header.stamp, "base_link"
            self.scans.publish(scan)


def share_of_a_core(processes):
    def used():
        fields = (Path(f"/proc/{each.pid}/stat").read_text().rpartition(")")[2].split() for each in processes)
        return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")

    before = used()
    time.sleep(SECONDS)
    return (used() - before) / SECONDS


with tempfile.TemporaryDirectory() as scratch:
    graph, task = Graph(Path(scratch), domain=92), sys.argv[1]
    try:
        Robot(graph.probe, load_site([task], {}))
        statuses, launched = graph.listen(Status, "/status", LATCHED), time.monotonic()
        options = (
            f"--task={task}",
            "--mode=robot",
            "--use-sim-time=true",
            *["--set=robot.pose_source=pose"] * (not HAS_TF),
        )
        nodes = [graph.node(name, *options) for name in GRAPHS["robot"].nodes]
        statuses.until(lambda status: status.formula)
        print(f"From launch to a policy: {time.monotonic() - launched:.1f} s, {'with' if HAS_TF else 'without'} TF")
        statuses.until(lambda status: status.code == "disarmed")
        print(f"Standing: {share_of_a_core(nodes):.0%} of a core")
        assert graph.call(Trigger, "/start").success
        print(f"Driving: {share_of_a_core(nodes):.0%} of a core")
        assert statuses[-1].state == "running", statuses[-1].reason
    finally:
        graph.close()
