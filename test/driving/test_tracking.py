import numpy as np
import pytest

from ltl_rl_planner.driving.tracking import CellTracker
from ltl_rl_planner.world.grid import Grid

FREE = np.array([[1, 1, 1], [1, 1, 1], [1, 1, 0]], bool)  # Cells of 1 m; [1, 1] spans 1 to 2 in x and y.


def follow(path, guarded=()):
    tracker = CellTracker(Grid(FREE), hysteresis=0.1)
    return [place for x, y in path for place in tracker.update(x, y, guarded)][
        1:
    ], tracker.fault.text if tracker.fault else ""


def test_jitter_on_a_border_or_a_corner_enters_no_cell():
    jitter = np.random.default_rng(0).uniform(-0.09, 0.09, (500, 2))
    assert follow([(1.5, 1.5), *(jitter + np.array([2, 2]))]) == ([], "")


def test_a_crossing_counts_once():
    assert follow([(1.5, 1.5), (2.05, 1.5), (2.15, 1.5), (1.95, 1.5), (2.2, 1.5)]) == ([(1, 2)], "")


def test_a_guarded_cell_is_entered_at_its_border_and_jitter_does_not_repeat_it():
    assert follow([(1.5, 1.5), *[(2.01, 1.5), (1.99, 1.5)] * 5], guarded=[4, 5]) == ([(1, 2)], "")


def test_a_second_shallow_entry_is_seen_too():
    assert follow([(1.5, 1.5), (2.01, 1.5), (1.7, 1.5), (2.01, 1.5)], guarded=[5])[0] == [(1, 2), (1, 1), (1, 2)]


def test_a_guarded_corner_clipped_between_two_poses_is_not_missed():
    assert (1, 2) in follow([(1.9, 1.88), (2.12, 2.1)], guarded=[5])[0]


def test_a_guarded_cell_that_was_never_touched_is_not_entered():
    assert (1, 2) not in follow([(1.5, 1.9), (1.8, 2.05), (2.2, 2.05)], guarded=[5])[0]


@pytest.mark.parametrize(("x", "y", "fault"), [(2.5, 0.5, "obstacle"), (1.5, -0.3, "off the map"), (1.5, -0.05, "")])
def test_a_pose_outside_free_space_is_a_fault(x, y, fault):
    entered, reported = follow([(1.5, 0.5), (x, y)])
    assert entered == []
    assert fault in reported
    assert bool(reported) == bool(fault)
