"""The parts of the Gazebo simulation that need no Gazebo."""

from types import SimpleNamespace

import numpy as np
import pytest
from testkit.obstacles import Block, Walker
from testkit.referee import Referee

from ltl_rl_planner.ros.gazebo.localisation import LocalisationError
from ltl_rl_planner.ros.gazebo.scene import world_of_map
from ltl_rl_planner.task.reader import PACKAGED
from ltl_rl_planner.world.occupancy import UNKNOWN, OccupancyMap


@pytest.mark.parametrize("kind", ["collision", "visual"])
def test_the_walls_cover_each_occupied_pixel_once_and_no_other(kind):
    occupancy = np.random.default_rng(0).choice([0, UNKNOWN, 100], (20, 30), p=[0.2, 0.1, 0.7])
    world = world_of_map(OccupancyMap(occupancy, 0.05, (-1.0, 2.0)))
    covered = np.zeros_like(occupancy)
    for wall in world.findall(f"model[@name='walls']/link/{kind}"):
        centre, size = (np.array(wall.findtext(path).split()[:2], float) for path in ("pose", "geometry/box/size"))
        corners = (np.array([centre - size / 2, centre + size / 2]) - (-1.0, 2.0)) / 0.05
        assert corners == pytest.approx(corners.round(), abs=1e-6)
        (left, low), (right, high) = corners.round().astype(int)
        covered[low:high, left:right] += 1
    assert np.array_equal(covered, occupancy == 100)


def test_the_localisation_error_steps_within_its_bound():
    error = LocalisationError(0.15, seed=0)
    offsets = np.array([error.at(quarter / 4) for quarter in range(2001)])
    steps = np.linalg.norm(np.diff(offsets, axis=0), axis=1)
    assert np.linalg.norm(offsets, axis=1).max() <= 0.15
    assert np.flatnonzero(steps).tolist() == list(range(4, 2000, 5))
    assert 0.05 <= steps[4::5].min() < steps.max() <= 0.15
    assert LocalisationError(0, seed=0).at(100) == (0, 0)


def test_obstacles_spare_a_robot_that_stands_in_their_place():
    box, walker = Block("box", (0, 0.9), (0.3, 0.3), 10, (0, 1)), Walker("walker", (-1, 0, 1, 0), seed=0)
    gaps = []
    for now in np.arange(0, 15, 0.02):
        robot, speed = np.array([0, min(0, now - 1.5)]), float(now < 1.5)
        walker.advance(now, robot, speed, 0.2)
        gaps += [] if walker.position is None else [walker.distance(robot) - 0.2]
    box.advance(0, robot, 0, 0.2)
    assert box.position is None
    assert min(gaps) == pytest.approx(0.15, abs=0.011)
    assert walker.position is None


def test_the_referee_counts_touches_violations_false_credits_calls_and_holds():
    polygons = {"goal": [3, 1.3, 4, 1.3, 4, 1.5, 3, 1.5], "pit": [4.3, 0, 5, 0, 5, 0.9, 4.3, 0.9]}
    referee = Referee(PACKAGED / "flat_map.yaml", "GF goal & G !pit", polygons, 0.2, [])
    states = {0: "running", 100: "holding", 150: "running", 200: "fault", 210: "waiting"}
    for tick in range(391):  # Along y = 1 through a door, past the pit, and into the far wall.
        referee.see(tick / 10, (1 + tick / 100, 1))
        referee.hear_labels(["goal"] * (200 < tick < 300))
        if tick in states:
            referee.hear_status(SimpleNamespace(state=states[tick], code="why", laps=0, violations=0))
    summary = referee.summary()
    assert "Clearance from walls: -0.100 m, 1 touches" in summary
    assert "Clearance from pit: -0.100 m, 1 touches" in summary
    assert "credited 1 times; the centre entered it in 0, and missed by up to 0.300 m" in summary
    assert "Calls for why: 1" in summary
    assert "Holds for why: 1, 5.0 s in all" in summary
    assert referee.failed
