"""A robot on a map, judged by its true track. It has the default settings, a noisy pose, and corrections of 10 cm."""

import math
import re

import numpy as np
import pytest
import shapely
from shapely import box
from testkit.flats import random_flat, write_site
from testkit.footprint import map_clearance, shortest_lap
from testkit.rehearsal import Rehearsal
from testkit.tasks import write_task

RADIUS, SPEED = 0.22, 0.2
A, B = box(0.4, 0.4, 1.2, 1.2), box(3.8, 0.4, 4.6, 1.2)
# Two rooms, with a door of 0.8 m between the goals and another 3 m away.
ROOMS = box(0, 0, 2.45, 4.5) | box(2.55, 0, 5, 4.5) | box(2, 0.4, 3, 1.2)
LOOP = ROOMS | box(2, 3.4, 3, 4.2)
IN_THE_DOOR = [2.5, 0.8, 0.25]


def rehearse(folder, free=LOOP, start=(0.8, 0.8), formula="GF a & GF b", regions=(), changes=(), **keys):
    file = write_site(folder, free, start, {"a": A, "b": B, **dict(regions)}, formula, **keys)
    return Rehearsal(file, {"base.correction": 0.1, **dict(changes)})


def room(run):
    return map_clearance(run.site.settings.world.map, run.positions) - RADIUS


def distance(run, shape):
    return shapely.LineString(run.positions).distance(shape)


def in_b(run):
    return lambda: any("b" in labels for labels, _ in run.labels[-1:])


@pytest.mark.parametrize("seed", [100, 101])
def test_a_flat_is_patrolled_by_a_short_smooth_path_with_no_touch(tmp_path, seed):
    run = Rehearsal(random_flat(tmp_path, seed), {"base.correction": 0.1})
    assert run.run(lambda: run.laps == 2).state == "running"
    polygons = {name: region.polygon for name, region in run.site.settings.regions.items()}
    shortest, track = shortest_lap(run.site.settings.world.map, polygons.values(), RADIUS), np.array(run.track)
    lap = track[track[:, 4] == 1]
    assert shortest < np.linalg.norm(np.diff(lap[:, 1:3], axis=0), axis=1).sum() < 1.15 * shortest
    assert np.ptp(lap[:, 0]) < 1.5 * shortest / SPEED
    assert np.count_nonzero(np.diff((lap[:, 3] < 0.02).astype(int)) > 0) <= len(polygons)  # It stops at goals alone.
    assert room(run) > 0
    for labels, position in run.labels:
        for name in labels:
            assert shapely.Polygon(np.reshape(polygons[name], (-1, 2))).distance(shapely.Point(position)) < 0.12


def test_a_region_counts_only_once_the_robot_is_inside_it(tmp_path):
    """With these cells, one that overlaps the goal begins 0.45 m before it."""
    run = rehearse(
        tmp_path, box(0, 0, 5, 2), formula="F c", regions={"c": box(3.45, 0.5, 4, 1)}, world={"cell_size": 0.5}
    )
    assert run.run(lambda: False).text == "the task is met"
    assert 3.45 < run.positions[-1, 0] < 3.7


def test_a_goal_that_is_smaller_than_a_pixel_is_reached(tmp_path):
    run = rehearse(tmp_path, box(0, 0, 5, 2), formula="F c", regions={"c": (speck := box(3, 1.5, 3.02, 1.52))})
    assert run.run(lambda: False, 40).text == "the task is met"
    assert distance(run, speck) < 0.06


def test_it_leaves_a_dock_against_a_wall(tmp_path):
    run = rehearse(tmp_path, start=(0.12, 2.5))
    run.base.pose = run.base.pose._replace(yaw=np.pi)
    assert run.run(in_b(run), 60).state == "running"
    assert in_b(run)()
    assert run.positions[:, 0].min() > 0.115


@pytest.mark.parametrize(
    "changes", [{}, {"robot.scan_topic": ""}, {"robot.max_speed": 0.7}], ids=["default", "blind", "fast"]
)
def test_it_keeps_its_body_out_of_a_hazard_on_the_straight_way(tmp_path, changes):
    hazard = box(2.2, 0, 2.8, 1.3)
    run = rehearse(tmp_path, box(0, 0, 5, 3), formula="GF a & GF b & G !h", regions={"h": hazard}, changes=changes)
    assert run.run(lambda: run.laps == 2).state == "running"
    assert distance(run, hazard) > RADIUS + 0.05


def test_it_keeps_out_of_a_region_for_as_long_as_the_formula_says(tmp_path):
    gate = box(2, 0, 3, 1.6)
    run = rehearse(tmp_path, formula="(!gate U b) & F(b & F a)", regions={"gate": gate})
    run.run(in_b(run))
    assert distance(run, gate) > RADIUS
    assert run.run(lambda: False).text == "the task is met"
    assert distance(run, gate) == 0


def test_it_stays_inside_a_region_that_it_must_not_leave(tmp_path):
    inside = box(0.2, 0.2, 1.4, 3.8) | box(0.2, 2.6, 4.8, 3.8) | box(3.6, 0.2, 4.8, 3.8)
    run = rehearse(tmp_path, box(0, 0, 5, 4), formula="F b & G inside", regions={"inside": inside})
    assert run.run(lambda: False).text == "the task is met"
    assert inside.contains(shapely.LineString(run.positions))


def test_a_formula_that_counts_moves_is_driven_move_by_move(tmp_path):
    run = rehearse(tmp_path, ROOMS, formula="F[0:16] b", world={"execution_probability": 1})
    assert run.run(lambda: False, 90).text == "the task is met"


def test_it_steers_round_a_box(tmp_path):
    run = rehearse(tmp_path, box(0, 0, 5, 3))
    run.discs = [[2.5, 0.8, 0.2]]
    assert run.run(lambda: run.laps == 2).state == "running"
    assert min(run.gaps) > RADIUS + 0.05
    assert sum(run.holds.values()) < 1


def test_it_waits_goes_round_a_closed_passage_and_takes_it_again_once_it_opens(tmp_path):
    run = rehearse(tmp_path)
    run.run(lambda: False, 3)
    run.discs = [IN_THE_DOOR]
    assert run.run(in_b(run), 90).state == "running"
    assert run.positions[:, 1].max() > 3.5
    assert 2.5 < run.holds["obstacle"] < 6
    assert min(run.gaps) > RADIUS
    run.discs, run.track = [], run.track[-1:]
    run.run(lambda: run.positions[-1, 0] < 1.5, 90)
    assert run.positions[:, 1].max() < 1.5


def test_what_blocks_the_way_for_a_moment_is_waited_for(tmp_path):
    run = rehearse(tmp_path)
    run.run(lambda: False, 3)
    run.discs = [IN_THE_DOOR]
    run.run(lambda: False, 2.5)
    run.discs = []
    run.run(in_b(run), 60)
    assert run.positions[:, 1].max() < 1.5


def test_with_no_way_left_but_through_a_hazard_it_waits_names_the_passage_and_goes_on(tmp_path):
    hazard = box(2.3, 3.4, 2.7, 4.2)
    run = rehearse(tmp_path, formula="F b & G !h", regions={"h": hazard})
    run.discs = [IN_THE_DOOR]
    status = run.run(lambda: False, 40)
    assert (status.state, status.cause.value) == ("holding", "way_shut")
    assert math.dist(list(map(float, re.findall(r"\d\.\d", status.text))), (2.5, 0.8)) < 0.45
    assert distance(run, hazard) > 1
    run.discs = []
    assert run.run(lambda: False, 40).text == "the task is met"


def test_it_waits_while_something_stands_on_its_goal(tmp_path):
    run = rehearse(tmp_path, box(0, 0, 5, 2), formula="F b")
    run.discs = [[4.2, 0.8, 0.25]]
    assert run.run(lambda: False, 60).state in ("holding", "running")  # It goes round to try the far side.
    assert run.holds["way_shut"] > 10
    run.discs = []
    assert run.run(lambda: False, 30).text == "the task is met"


def test_it_goes_back_to_look_at_a_passage_that_it_can_no_longer_see(tmp_path):
    run = rehearse(tmp_path, LOOP.difference(box(0.9, 1.6, 2.45, 3)), formula="F b")
    run.discs = [IN_THE_DOOR, [2.5, 3.8, 0.25]]
    assert run.run(lambda: run.holds["way_shut"] > 1, 90).cause.value == "way_shut"
    assert run.positions[-1, 1] > 2.5
    run.discs = run.discs[1:]
    assert run.run(lambda: False, 120).text == "the task is met"


@pytest.mark.parametrize("walk", [0.3, 1.0])
def test_it_stands_for_something_that_crosses_its_path(tmp_path, walk):
    """Both would be at (2.5, 0.8) after 8 s."""
    run = rehearse(tmp_path, box(0, -3, 5, 5))
    while run.now < 40 and not in_b(run)():
        run.discs = [[2.5, 0.8 + walk * (run.now - 8), 0.2]]
        run.tick()
    assert in_b(run)()
    assert run.holds["obstacle"] > 0.5
    assert min(run.gaps) > RADIUS + 0.1


def test_wheels_that_slip_credit_no_goal(tmp_path):
    """What holds the robot is too low for the lidar, and its pose goes on into the goal."""
    run = rehearse(tmp_path, ROOMS, formula="F b", changes={"base.correction": 0})
    run.run(lambda: run.base.pose.x > 3.7)
    run.pinned = run.base.pose
    assert run.run(lambda: False, 20).cause.value == "motion_mismatch"
    assert run.base.pose.x > 3.95
    assert run.run(lambda: False, 1).state == "fault"


def test_on_a_layout_it_stands_before_an_obstacle_and_goes_on_when_that_has_gone(tmp_path):
    run = Rehearsal(write_task(tmp_path, "F g", [". . . . . g"], world={"execution_probability": 1}))
    run.discs = [[1.5, 0.3, 0.1]]
    assert run.run(lambda: False, 30).cause.value == "obstacle"
    assert RADIUS + 0.02 < min(run.gaps) < RADIUS + 0.2
    run.discs = []
    assert run.run(lambda: False, 30).text == "the task is met"
