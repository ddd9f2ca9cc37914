"""Formulas and regions of other kinds than a patrol of distant rooms, judged by the robot's true track."""

import numpy as np
import pytest
import shapely
from shapely import box
from shapely.affinity import rotate
from testkit.flats import write_site
from testkit.rehearsal import Rehearsal

from ltl_rl_planner import InputError, load_task
from ltl_rl_planner.driving import lidar
from ltl_rl_planner.world.regions import covered

HALL, MET = box(0, 0, 5, 3), "the task is met"
LEFT, RIGHT = box(0, 0, 2.45, 3), box(2.55, 0, 5, 3)


def rehearse(folder, formula, regions, free=HALL, start=(0.8, 0.8), **keys):
    return Rehearsal(write_site(folder, free, start, regions, formula, **keys), {"base.correction": 0.1})


def track(run):
    return shapely.LineString(run.positions)


@pytest.mark.parametrize("angle", [0, 20, 45])
@pytest.mark.parametrize("rooms", [(LEFT, RIGHT), (box(0, 0, 2.5, 3), box(2.5, 0, 5, 3))], ids=["wall", "border"])
def test_it_patrols_rooms_that_are_side_by_side(tmp_path, rooms, angle):
    regions = dict(zip("lr", rooms, strict=True))
    run = rehearse(tmp_path, "GF l & GF r", regions, LEFT | RIGHT | box(2, 1, 3, 1.9), angle=angle)
    assert run.run(lambda: run.laps == 3, 90).state == "running"
    assert run.laps == 3
    for labels, position in run.labels:
        assert len(labels) < 2
        assert all(rotate(regions[name], angle, (0, 0)).distance(shapely.Point(position)) < 0.2 for name in labels)
    assert track(run).intersects(rotate(rooms[1], angle, (0, 0)))


def test_a_goal_across_a_narrow_gap_counts_only_once_the_robot_is_in_it(tmp_path):
    run = rehearse(tmp_path, "F(l & F r)", {"l": box(0, 0, 2.44, 3), "r": (right := box(2.67, 0, 5, 3))})
    assert run.run(lambda: False, 60).text == MET
    assert track(run).intersects(right)


def test_regions_that_do_not_overlap_never_hold_together(tmp_path):
    with pytest.raises(InputError, match="no run"):
        load_task(write_site(tmp_path, HALL, (0.8, 0.8), {"l": LEFT, "r": RIGHT}, "F(l & r)"))


@pytest.mark.parametrize("formula", ["l U r", "F b & G(l | r)", "F(r & c)"])
def test_it_passes_from_one_region_into_the_next(tmp_path, formula):
    regions = {"l": box(0, 0, 2.5, 3), "r": box(2.5, 0, 5, 3), "b": box(4, 2, 4.8, 2.8), "c": box(1.8, 2, 2.7, 2.7)}
    run = rehearse(tmp_path, formula, regions)
    assert run.run(lambda: False, 90).text == MET
    assert track(run).distance(regions["r"]) < 0.15


def test_it_keeps_a_rule_about_the_next_move(tmp_path):
    regions = {"a": box(3.2, 0.4, 4.4, 1.6), "b": box(0.4, 0.4, 1.2, 1.2), "c": box(2.4, 0.4, 3.2, 1.6)}
    run = rehearse(tmp_path, "GF a & GF b & G(a -> X !c)", regions)
    assert run.run(lambda: run.laps == 2, 200).state == "running"
    assert run.laps == 2


def test_where_the_way_is_shut_another_goal_will_do(tmp_path):
    regions = {"a": (far := box(0.4, 5, 1.2, 5.8)), "b": box(2.9, 0.4, 3.7, 1.2)}
    run = rehearse(tmp_path, "F(a | b)", regions, box(0, 0, 2.45, 6) | RIGHT | box(2, 0.4, 3, 1.2))
    run.discs = [[2.5, 0.8, 0.25]]
    assert run.run(lambda: False, 60).text == MET
    assert track(run).intersects(far)


def test_where_the_way_is_shut_it_takes_its_errands_in_another_order(tmp_path):
    regions = {"b": box(2.9, 0.4, 3.7, 1.2), "c": box(2.2, 4, 2.8, 5.2)}
    free = box(0, 0, 2.45, 6) | box(2.55, 0, 5, 6) | box(2, 0.4, 3, 1.2) | box(2, 4.2, 3, 5)
    run = rehearse(tmp_path, "F b & F c", regions, free)
    run.discs = [[2.5, 0.8, 0.25]]
    assert run.run(lambda: False, 100).text == MET


def test_a_shelf_that_has_moved_does_not_move_the_pose(tmp_path, monkeypatch):
    """It is all that the lidar sees of a large hall."""
    shelf, hazard = box(4.5, 6, 7.5, 6.5), box(5.5, 3.6, 6.5, 4.8)
    regions = {"b": box(7.6, 4.6, 8.4, 5.4), "h": hazard}
    run = rehearse(tmp_path, "F b & G !h", regions, box(0, 0, 12, 10) - shelf, (4, 5.2))
    pixels, ranges = run.site.floor.pixels, lidar.ranges
    truth = type(pixels)(covered(pixels, np.array([box(0, 0, 12, 10) - box(4.5, 5.7, 7.5, 6.2)])), 0.05, pixels.origin)
    monkeypatch.setattr(lidar, "ranges", lambda _, *others: ranges(truth, *others))
    assert run.run(lambda: False, 90).text == MET
    assert track(run).distance(hazard) > 0.22


def test_something_that_sways_beside_the_way_does_not_hold_it_for_ever(tmp_path):
    run = rehearse(tmp_path, "F b", {"b": box(3.8, 0.4, 4.6, 1.2)})
    while run.now < 45 and run.mission.status.text != MET:
        run.discs = [[2.5 + 0.15 * np.sin(4 * run.now), 1.8, 0.15]]
        run.tick()
    assert run.mission.status.text == MET
