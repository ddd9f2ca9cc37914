"""The delivery job, with a camera that fails once: killed at seeded moments and relaunched, or in Gazebo.

python benchmarks/jobs.py [--seeds 20]
python benchmarks/jobs.py --gazebo .gazebo
"""

import argparse
import math
import random
import sys
import tempfile
from pathlib import Path

from geometry_msgs.msg import PoseStamped
from testkit.job_rig import Desk, job_with_a_power_cut
from testkit.ros_graph import Graph

JOB_SECONDS = 9.0


def with_a_power_cut(graph, seed):
    before, after = job_with_a_power_cut(graph, seconds := random.Random(seed).uniform(0, JOB_SECONDS))
    cut_off = ", with an action cut off" * ("cut off" in after.reason)
    return f"Seed {seed}: killed after {seconds:.1f} s, {before.activity or before.state}{cut_off}. It finished."


def in_gazebo(graph, prefix):
    truth = graph.listen(PoseStamped, "/true_pose")
    desk = Desk(graph, lambda: (truth[-1].pose.position.x, truth[-1].pose.position.y))
    assert graph.start(sys.executable, "-m", "ltl_rl_planner.ros.gazebo", "delivery", "--gazebo", prefix).wait(300) == 0
    assert desk.names == ["press", "failure", "photo"]
    assert all(math.dist(position, (4, 3)) < 0.4 for _, position in desk.events)
    point, turn = truth[-1].pose.position, truth[-1].pose.orientation
    errors = math.dist((point.x, point.y), (1, 3)), abs(2 * math.atan2(turn.z, turn.w) - 1.57)
    assert max(errors) < 0.1
    return f"It finished {errors[0]:.3f} m and {errors[1]:.3f} rad from the desk's point and heading."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--gazebo", metavar="DIR", help="Gazebo's conda environment")
    options = parser.parse_args()
    runs = [(in_gazebo, options.gazebo)] if options.gazebo else [(with_a_power_cut, n) for n in range(options.seeds)]
    for run, argument in runs:
        with tempfile.TemporaryDirectory() as scratch:
            graph, outcome = Graph(Path(scratch)), None
            try:
                outcome = run(graph, argument)
            finally:
                logs = graph.close()
                print(outcome or "\n-----\n".join(logs), flush=True)
