"""Drive a simulated disc robot by cmd_vel over ROS, and measure how near its true footprint comes to harm.

python benchmarks/footprint.py TASK REGION [--laps 10] [--radius 0.22] [--speed 0.5]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml
from geometry_msgs.msg import PoseStamped
from testkit.footprint import box_clearance, map_clearance
from testkit.ros_graph import Graph

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("task", type=Path)
parser.add_argument("region", help="a forbidden region that is a rectangle")
parser.add_argument("--laps", type=int, default=10)
parser.add_argument("--radius", type=float, default=0.22)
parser.add_argument("--speed", type=float, default=0.5)
options = parser.parse_args()
keys = yaml.safe_load(options.task.read_text())["/**"]["ros__parameters"]

with tempfile.TemporaryDirectory() as scratch:
    graph, track = Graph(Path(scratch), domain=91), []
    graph.probe.create_subscription(
        PoseStamped,
        "/simulation/true_pose",
        lambda pose: track.append((pose.pose.position.x, pose.pose.position.y)),
        100,
    )
    changes = [f"--set=world.robot_radius={options.radius}", f"--set=robot.max_speed={options.speed}"]
    try:
        code = graph.cli("run", options.task, "--wheels", "--laps", options.laps, *changes).wait()
    finally:
        print(graph.close()[0].splitlines()[-1])
positions = np.array(track)
to_map = map_clearance(options.task.parent / keys["world"]["map"], positions) - options.radius
to_region = box_clearance(keys["regions"][options.region]["polygon"], positions) - options.radius
length = np.linalg.norm(np.diff(positions, axis=0), axis=1).sum()
print(f"Over {length:.0f} m and {len(positions):,} poses, the footprint kept")
print(f"{to_map:.3f} m from every pixel that is not free, and {to_region:.3f} m from '{options.region}'.")
sys.exit(code or int(min(to_map, to_region) <= 0))
