"""`cell_size: auto`, against Shapely's own idea of where a disc fits."""

import re

import numpy as np
import pytest
from shapely import Point, box
from shapely.affinity import rotate
from testkit.flats import write_site

from ltl_rl_planner import InputError, evaluate, load_task, train
from ltl_rl_planner.cli import main
from ltl_rl_planner.task.site import load_site

GOAL = {"goal": box(3.6, 0.6, 4.4, 1.4)}


def rooms(folder, door, regions=GOAL, formula="F goal", **keys):
    free = box(0, 0, 2.45, 3) | box(2.55, 0, 5, 3) | box(2, 1.5 - door / 2, 3, 1.5 + door / 2)
    return write_site(folder, free, keys.pop("start", (1, 1)), regions, formula, **keys)


@pytest.mark.parametrize("resolution", [0.006, 0.02, 0.05, 0.1])
def test_a_door_that_the_robot_fits_is_open_at_any_angle(tmp_path, resolution):
    for angle in np.random.default_rng(0).uniform(0, 90, 6):
        task = load_task(rooms(tmp_path, 0.52 + 2 * max(resolution, 0.012), angle=angle, resolution=resolution))
        assert task.world.grid.cell_size > 0.2


@pytest.mark.parametrize("angle", [0, 20, 45])
def test_a_door_that_it_does_not_fit_is_named_with_its_place_and_width(tmp_path, angle):
    with pytest.raises(InputError, match="to 'goal': it does not fit the passage") as refusal:
        load_task(rooms(tmp_path, 0.4, angle=angle))
    x, y, width = map(float, re.search(r"at \((\S+), (\S+)\), which is (\S+) m", str(refusal.value)).groups())
    assert Point(x, y).distance(rotate(Point(2.5, 1.5), angle, origin=(0, 0))) < 0.12
    assert width == pytest.approx(0.4, abs=0.07)


def test_a_wall_with_no_door_is_never_crossed(tmp_path):
    for angle in 0, 10, 45:
        free = box(0, 0, 2.45, 3) | box(2.53, 0, 5, 3) | box(0, 2, 5, 3)
        task = load_task(write_site(tmp_path, free, (2, 0.3), {"goal": box(2.7, 0.2, 3.2, 0.6)}, "F goal", angle))
        assert train(task).verdict.policy.steps_per_lap * task.world.grid.cell_size > 3


def test_the_cells_shrink_where_a_hazard_would_close_a_passage(tmp_path):
    regions = {**GOAL, "h": box(2.3, 0, 2.7, 1.62)}
    tasks = [load_task(rooms(tmp_path, 1.6, regions, "F goal & G !h", angle=angle)) for angle in range(0, 90, 15)]
    assert min(task.world.grid.cell_size for task in tasks) < 0.25


def test_a_given_size_that_closes_a_door_is_refused_with_one_that_works_and_a_picture(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    file = rooms(tmp_path, 0.8, world={"cell_size": 0.5})
    assert main(["check", str(file)]) == 2
    picture, message = capsys.readouterr()
    assert re.search(r"cells of 0.5 m close the passage at \(2.[45]\d, 1.50\), which is 0.80 m wide", message)
    load_task(file, {"world.cell_size": message.split()[-1]})
    rows = picture.splitlines()[1:-1]
    assert max(map(len, rows)) <= 40
    assert set("".join(rows)) == set("#.@!A")


def test_a_start_against_a_wall_is_accepted_and_one_inside_it_is_not(tmp_path):
    load_task(rooms(tmp_path, 0.8, start=(0.1, 0.1)))
    load_task(rooms(tmp_path, 1.4, start=(0.1, 1), world={"cell_size": 0.25}))
    with pytest.raises(InputError, match=r"world\.start_position: .* on an obstacle"):
        load_task(rooms(tmp_path, 0.8, start=(2.5, 0.5)))


def test_a_saved_policy_keeps_its_own_cell_size(tmp_path):
    result = train(load_task(file := rooms(tmp_path, 1.9), {"world.cell_size": 0.5}))
    site = load_site([file], {"world.cell_size": "Auto"})
    assert site.world.grid.cell_size == 0.25
    site.for_policy(result.policy).require_own(result.policy)
    assert evaluate(load_task(file), result.policy).policy == result.verdict.policy
