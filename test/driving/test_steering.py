from functools import partial

import numpy as np
import pytest
from testkit.tasks import write_task

from ltl_rl_planner.driving.base import Base, Velocity
from ltl_rl_planner.driving.navigation.pilot import Pilot
from ltl_rl_planner.driving.steering import Leg, Pose
from ltl_rl_planner.task.schema import BaseSettings, RobotSettings
from ltl_rl_planner.task.site import load_site

LIMITS = RobotSettings()


@pytest.fixture
def drive(tmp_path):
    return partial(_drive, Pilot(load_site([write_task(tmp_path, "F a", [". a"])], {}), None))


def _drive(pilot, legs, yaw):
    """A noisy base with latency, given each leg when it is 0.1 m into that leg's first cell of 0.5 m."""
    base, steering, rows, now = Base(BaseSettings(), Pose(0, 0, yaw), seed=0), pilot.steering, [], 0.0
    for leg in legs:
        while np.abs(np.subtract((pose := base.measured_pose())[:2], leg.target)).max() > 0.15:
            pilot.localiser.observe(pose, now)
            pilot.drive(leg, None, pose, now, 0.05)
            base.command(Velocity(steering.speed, steering.turn_rate), now)
            base.advance(now := now + 0.05, 0.05, charging=False)
            rows.append([*base.pose[:2], steering.speed, steering.turn_rate])
            assert now < 60
    return np.array(rows).T


def test_a_straight_run_keeps_its_speed_through_every_cell(drive):
    x, y, speed, _ = drive([Leg((cell / 2, 0), (cell / 2 + 0.5, 0), (3, 0)) for cell in range(6)], yaw=0)
    assert speed[(x > 0.25) & (x < 2.6)].min() > 0.7 * LIMITS.max_speed
    assert np.abs(y).max() < 0.05


@pytest.mark.parametrize("yaw", [0, 1.5, 3.1, -2])
def test_turns_keep_to_their_cells_and_their_limits(drive, yaw):
    corners = [(0, 0), (0.5, 0), (0.5, 0.5), (0.5, 0), (0, 0)]
    x, y, speed, turn_rate = drive([Leg(corners[at], corners[at + 1], corners[at + 1]) for at in range(4)], yaw)
    assert {(round(2 * a) / 2, round(2 * b) / 2) for a, b in zip(x, y, strict=True)} == set(corners)
    assert 0 <= speed.min() <= speed.max() <= LIMITS.max_speed
    assert np.abs(turn_rate).max() <= LIMITS.max_turn_rate
    assert np.abs(np.diff(speed)).max() <= 0.05 * LIMITS.max_acceleration + 1e-9
    assert np.abs(np.diff(turn_rate)).max() <= 0.05 * LIMITS.max_turn_acceleration + 1e-9
