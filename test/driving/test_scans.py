import numpy as np
import pytest

from ltl_rl_planner.driving.navigation.scans import Scan, clear_ahead
from ltl_rl_planner.driving.transforms import matrix_of


def read(ranges, mount=None):
    angles = np.linspace(0, 2 * np.pi, len(ranges), endpoint=False)
    mount = np.eye(4) if mount is None else mount
    return Scan.read(np.array(ranges, float), (0.1, 3.0), angles, np.zeros(len(ranges)), mount)


def test_readings_that_are_no_distance_follow_rep_117():
    scan = read([-np.inf, np.nan, 2.0, np.inf, 0.0, 0.05, 3.5, -1.0])
    assert scan.points == pytest.approx([0.1, 2j])
    assert scan.ranges == pytest.approx([0.1, 0, 2, 3, 0, 0, 0, 0])


def test_a_lidar_may_be_off_centre_backwards_or_upside_down():
    to_its_left = [np.inf, 1.0, np.inf, np.inf]
    assert read(to_its_left, matrix_of((0.2, 0, 0.3), (0, 0, 1, 0))).points == pytest.approx([0.2 - 1j])
    assert read(to_its_left, matrix_of((0, 0.1, 0.3), (1, 0, 0, 0))).points == pytest.approx([-0.9j])


def test_it_sees_through_only_what_its_beams_have_passed():
    scan = read([1.0] * 90 + [np.inf] * 90 + [np.nan] * 180)
    points = np.array([0.5 + 0.5j, 1 + 1j, -2 + 1j, -3 + 1j, -1j])
    assert scan.sees_through(points).tolist() == [True, False, True, False, False]


def test_the_clear_distance_is_to_the_first_touch():
    clear = clear_ahead(np.array([1 + 0.3j, -0.2 + 0j]), np.array([0, np.pi / 2 - 0.01, np.pi]), 0.5)
    assert clear == pytest.approx([0.6, np.inf, 0])
