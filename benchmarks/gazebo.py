"""Patrol in Gazebo with a real robot's nodes, and judge the run by the true pose. `make gazebo` fetches Gazebo.

python benchmarks/gazebo.py TASK [--minutes 30] [--error 0.15] [--obstacles] [--set KEY=VALUE ...]

On Nav2's TurtleBot3 sandbox, with its world and robot prepared as docs/gazebo.md says:

python benchmarks/gazebo.py patrol.yaml --world world.sdf --robot robot.sdf \\
    --scan-frame base_scan --set "robot.scan_mount=[-0.064, 0, 0]" \\
    --obstacles --box 1.75 -0.55 --gate -0.95 -1.1 -0.15 -1.1 --crossing -1.45 0.55 0.35 0.55

Those places are the default for a map named tb3_sandbox, and the packaged flat has its own.
It exits with 1 on any touch, violation or call for a person, and if the simulation breaks down.
"""

import argparse
import math
import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseStamped
from ltl_rl_msgs.msg import Labels, Status
from testkit.obstacles import Block, Walker
from testkit.referee import Referee

from ltl_rl_planner.errors import InputError
from ltl_rl_planner.ros.gazebo import scene
from ltl_rl_planner.ros.gazebo.attendant import HISTORY, NEEDS_A_PERSON, Attendant
from ltl_rl_planner.ros.gazebo.install import Connection
from ltl_rl_planner.ros.gazebo.simulation import SimulationError, add_arguments, simulate
from ltl_rl_planner.ros.launch.deadline import exit_within
from ltl_rl_planner.task.options import BAD_INPUT, overrides
from ltl_rl_planner.task.site import load_site

PLACES = {  # By the map's name: boxes, gates and crossings.
    "tb3_sandbox": ([[1.75, -0.55]], [[-0.95, -1.1, -0.15, -1.1]], [[-1.45, 0.55, 0.35, 0.55]]),
    "flat_map": ([[3.25, 3.05]], [[1.0, 2.0, 2.0, 2.0]], [[1.9, 2.3, 1.9, 3.8]]),
}
BOX, GATE = 0.3, 0.1  # Metres: a box's side, and a gate's thickness.
UNDERGROUND = -5.0  # Where an absent obstacle waits.


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_arguments(parser)
    add, point, line = parser.add_argument, ("X", "Y"), ("X1", "Y1", "X2", "Y2")
    add("--minutes", type=float, default=30, help="of simulated time, from the first start (default: 30)")
    add("--obstacles", action="store_true", help="put things in the robot's way")
    add(
        "--period", type=float, default=180, help="seconds in which boxes, then gates, stand for a third (default: 180)"
    )
    for name, shape, text in [
        ("--box", point, f"the centre of a {BOX} m box"),
        ("--gate", line, "the ends of a passage's gate, which lies along x or y"),
        ("--crossing", line, "the ends of a walker's line, whose middle is on the robot's route"),
    ]:
        add(name, type=float, nargs=len(shape), metavar=shape, action="append", default=[], help=text)
    add("--log", type=Path, help="where the nodes and Gazebo write (default: a temporary file)")
    options = parser.parse_args()
    if not (options.minutes > 0 and options.period > 0):
        parser.error("--minutes and --period should be above 0")
    return options


def obstacles_of(options, map_name):
    places = options.box, options.gate, options.crossing
    if options.obstacles and not any(places):
        if map_name not in PLACES:
            raise InputError("--obstacles: say where they go on this map, with --box, --gate or --crossing")
        places = PLACES[map_name]
    boxes, gates, crossings = (enumerate(each, 1) for each in places)
    obstacles = [Block(f"box_{n}", centre, (BOX, BOX), options.period, (1 / 9, 4 / 9)) for n, centre in boxes]
    for n, ends in gates:
        first, second = np.reshape(ends, (2, 2))
        size = np.maximum(np.abs(second - first), GATE)
        obstacles.append(Block(f"gate_{n}", (first + second) / 2, size, options.period, (5 / 9, 8 / 9)))
    return obstacles + [Walker(f"walker_{n}", ends, options.seed + n) for n, ends in crossings]


def model_of(obstacle):
    geometry = scene.cylinder(obstacle.RADIUS) if isinstance(obstacle, Walker) else scene.box(*obstacle.size)
    return scene.static_model(obstacle.name, [(0, 0, geometry)], UNDERGROUND)


class Trial:
    """It feeds the referee and moves the obstacles, from the first start on."""

    def __init__(self, attendant, gazebo, referee, obstacles, radius):
        self._attendant, self._gazebo, self._referee = attendant, gazebo, referee
        self._obstacles, self._radius = obstacles, radius
        self._started, self._origin, self._position = None, None, None
        attendant.create_subscription(Status, "status", self._on_status, HISTORY)
        attendant.create_subscription(Labels, "labels", self._on_labels, HISTORY)
        attendant.create_subscription(PoseStamped, "true_pose", self._on_pose, 100)

    def run(self, seconds):
        attendant, referee, minute = self._attendant, self._referee, 1
        attendant.begin()
        while referee.now < seconds and attendant.status.state != Status.DONE and not attendant.interrupted:
            attendant.spin()
            if attendant.status.state in NEEDS_A_PERSON:
                attendant.start()
            if 60 * minute <= referee.now < seconds:
                minute += 1
                print(referee.progress(), flush=True)

    def report(self):
        if self._started:
            print(self._referee.summary())
            print(f"Real-time factor: {self._referee.now / (time.monotonic() - self._started):.2f}", flush=True)

    def _on_status(self, status):
        if not self._started and status.state not in NEEDS_A_PERSON:
            self._started = time.monotonic()
        if self._started and self._referee.hear_status(status):
            place = "" if self._position is None else f" at {self._position.round(2).tolist()}"
            print(f"{self._referee.now:.0f} s: a call for a person{place}. {status.code}: {status.reason}", flush=True)

    def _on_labels(self, labels):
        self._referee.hear_labels(labels.names)

    def _on_pose(self, message):
        if not self._started:
            return
        stamp, point = message.header.stamp, message.pose.position
        seconds, position = stamp.sec + stamp.nanosec / 1e9, np.array([point.x, point.y])
        self._origin = self._origin or seconds
        if (now := seconds - self._origin) > self._referee.now:
            speed = math.dist(position, self._position) / (now - self._referee.now)
            for obstacle in self._obstacles:
                before = obstacle.position
                obstacle.advance(now, position, speed, self._radius)
                if obstacle.position is not before:
                    place = (0, 0, UNDERGROUND) if obstacle.position is None else (*obstacle.position, 0)
                    self._gazebo.send("move", obstacle.name, *place)
        self._position = position
        self._referee.see(now, position)


def main(options):
    os.environ.setdefault("ROS_DOMAIN_ID", "95")
    settings = load_site([options.task], overrides(argparse.Namespace(set=options.set))).settings
    if not settings.world.map:
        raise InputError(f"{options.task}: the walls are judged by world.map, and the task has none")
    radius, obstacles = settings.world.robot_radius, obstacles_of(options, Path(settings.world.map).stem)
    polygons = {name: region.polygon for name, region in settings.regions.items() if region.polygon}
    referee = Referee(settings.world.map, settings.formula, polygons, radius, obstacles)
    log_file = options.log or Path(tempfile.mkdtemp(prefix="gazebo_")) / "nodes.log"
    with (
        log_file.open("w") as log,
        simulate(options, list(map(model_of, obstacles)), log) as check,
        closing(Connection(options.gazebo)) as gazebo,
    ):
        print(f"The robot is judged as a disc of radius {radius} m. The nodes' log is {log.name}", flush=True)
        trial = Trial(attendant := Attendant(check), gazebo, referee, obstacles, radius)
        try:
            trial.run(60 * options.minutes)
        finally:
            trial.report()
    return 1 if referee.failed else 128 + attendant.interrupted if attendant.interrupted else 0


if __name__ == "__main__":
    try:
        code = main(parse_arguments())
    except (InputError, SimulationError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        code = BAD_INPUT if isinstance(error, InputError) else 1
    exit_within(2, code)  # Fast DDS can hang in its teardown.
    sys.exit(code)
