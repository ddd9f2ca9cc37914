import numpy as np
import pytest
import yaml
from PIL import Image
from testkit.tasks import box, write_map

from ltl_rl_planner import InputError, load_task
from ltl_rl_planner.cli import main
from ltl_rl_planner.world.occupancy import OccupancyMap, cut_into_cells, read_map


def map_task(folder, formula, regions, pixels=None, **world):
    """By default an empty floor of 4 m x 3 m."""
    write_map(folder, np.full((30, 40), 254, np.uint8) if pixels is None else pixels)
    world = {"map": "map.yaml", "start_position": [0.75, 0.75], "cell_size": 0.5, "robot_radius": 0} | world
    keys = {"formula": formula, "world": world, "regions": regions}
    (folder / "task.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": keys}}))
    return load_task(folder / "task.yaml")


def centres(task, name):
    grid = task.world.grid
    return {grid.centre(*place) for place in grid.places[task.world.regions[name]].tolist()}


@pytest.mark.parametrize("suffix", ["png", "pgm", "bmp"])
def test_the_images_top_row_is_the_largest_y(tmp_path, suffix):
    occupancy = read_map(write_map(tmp_path, [[0, 254], [254, 205]], suffix=suffix)).occupancy
    assert occupancy.tolist() == [[0, -1], [100, 0]]


@pytest.mark.parametrize(
    ("pixels", "keys", "expected"),
    [
        ([[0, 89, 90, 205, 206]], {}, [100, 100, -1, -1, -1]),
        ([[205, 206, 200, 199, 211]], {"free_thresh": 0.25}, [-1, -1, -1, 0, 0]),
        ([[0, 255, 128]], {"negate": 1}, [0, 100, -1]),
        ([[0, 255]], {"negate": True}, [0, 100]),
        ([[255, 153, 0]], {"mode": "Scale", "free_thresh": 0.2, "occupied_thresh": 0.6}, [0, 50, 100]),
        ([[0, 40, 100, 101]], {"mode": "RAW"}, [0, 40, 100, -1]),
        ([[[255, 255, 255], [10, 20, 10]]], {}, [0, 100]),
        ([[[255, 255, 255, 255], [255, 255, 255, 254]]], {}, [0, -1]),
        (np.array([[65535, 300]], np.uint16), {}, [0, 100]),
    ],
)
def test_pixels_mean_what_they_do_to_nav2(tmp_path, pixels, keys, expected):
    assert read_map(write_map(tmp_path, pixels, **keys)).occupancy[0].tolist() == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"origin": [0, 0, 1.0]}, "yaw"),
        ({"origin": ["-nan", 0, 0]}, "origin: .*finite"),
        ({"image": "gone.png"}, "gone.png: No such file"),
        ({"image": "map.yaml"}, "cannot identify"),
        ({"mode": "binary"}, "mode: .*trinary"),
    ],
)
def test_a_bad_map_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=rf"map\.yaml: .*{message}"):
        read_map(write_map(tmp_path, [[254]], **keys))


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 9000 9000 255 ")
    with pytest.raises(InputError, match="limit of 50,000,000 pixels"):
        read_map(write_map(tmp_path, [[254]], image="huge.pgm"))


def test_no_point_of_a_free_cell_is_within_the_radius_of_an_obstacle():
    random = np.random.default_rng(0)
    for radius in 0.05, 0.1, 0.22, 0.37:
        blocked = random.random((40, 50)) < 0.004
        grid = cut_into_cells(OccupancyMap(100 * blocked, 0.1, (0.0, 0.0)), 0.2, radius)
        rows, columns = np.indices(grid.free.shape)
        x, y = grid.centre(rows, columns)
        clearance = np.minimum.reduce([x, 5 - x, y, 4 - y]) - 0.1
        for row, column in np.argwhere(blocked):
            gaps = np.maximum(np.abs([x - (column + 0.5) * 0.1, y - (row + 0.5) * 0.1]) - 0.15, 0)
            clearance = np.minimum(clearance, np.hypot(*gaps))
        assert np.array_equal(grid.free, clearance > radius - 1e-9)


def test_a_region_labels_the_cells_that_it_overlaps_and_not_those_that_it_touches(tmp_path):
    regions = {"goal": box(3.0, 2.0, 3.5, 2.5), "dot": box(0.1, 2.1, 0.11, 2.11), "strip": box(1.99, 0, 2.01, 0.4)}
    task = map_task(tmp_path, "F goal & F dot & G !strip", regions)
    assert centres(task, "goal") == {(3.25, 2.25)}
    assert centres(task, "dot") == {(0.25, 2.25)}
    assert centres(task, "strip") == {(1.75, 0.25), (2.25, 0.25)}


def test_only_a_forbidden_region_grows_by_the_radius(tmp_path):
    regions = {"goal": box(3.0, 2.0, 3.4, 2.4), "spill": box(2.1, 1.1, 2.2, 1.2)}
    task = map_task(tmp_path, "F goal & G !spill", regions, robot_radius=0.12)
    assert centres(task, "goal") == {(3.25, 2.25)}
    # The diagonal cell is 0.141 m away.
    assert centres(task, "spill") == {(2.25, 1.25), (1.75, 1.25), (2.25, 0.75)}


def test_a_mask_has_its_own_origin_and_its_unknown_is_unrestricted(tmp_path):
    write_map(tmp_path, [[0, 205], [254, 254]], "mask", resolution=0.5, origin=[2.0, 1.0, 0])
    task = map_task(tmp_path, "G !lane", {"lane": {"mask": "mask.yaml"}})
    assert centres(task, "lane") == {(2.25, 1.75)}


def test_the_keepout_mask_has_what_is_always_forbidden_and_reads_back(tmp_path):
    regions = {"dock": box(0, 0, 0.5, 0.5), "shelf": box(3, 2, 3.5, 2.5), "lane": box(2, 0, 2.5, 1)}
    map_task(tmp_path, "(!shelf U dock) & GF shelf & G !lane", regions)
    main(["export", str(tmp_path / "task.yaml"), "--keepout", str(tmp_path / "keepout.yaml")])
    again = map_task(tmp_path, "G !out", {"out": {"mask": "keepout.yaml"}})
    assert centres(again, "out") == {(2.25, 0.25), (2.25, 0.75)}


@pytest.mark.parametrize("formula", ["GF a & G !stairs", "GF a & G !(stairs & floor)"])
def test_the_keepout_mask_covers_a_hazard_that_holds_no_free_cell_at_the_maps_resolution(tmp_path, formula):
    stairwell = np.full((30, 40), 254, np.uint8)
    stairwell[[9, 19], 20:] = 0  # Walls along y = 2.05 and y = 1.05.
    regions = {"a": box(0.5, 2, 1, 2.5), "stairs": box(3.0, 1.1, 4.0, 2.0), "floor": box(0, 0, 4, 3)}
    assert (
        not map_task(tmp_path, "GF a & G !stairs", regions, stairwell, robot_radius=0.22).world.regions["stairs"].any()
    )
    main(["export", str(tmp_path / "task.yaml"), "--formula", formula, "--keepout", str(tmp_path / "keepout.yaml")])
    assert yaml.safe_load((tmp_path / "keepout.yaml").read_text())["resolution"] == 0.1
    marked = np.asarray(Image.open(tmp_path / "keepout.pgm")) == 0
    assert marked[10:19, 30:].all()
    assert not marked[:, :27].any()


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        (box(9, 9, 10, 10), "regions.goal: it lies off the map"),
        (box(2.0, 0, 2.1, 0.1), "regions.goal: it covers no free cell"),
        (box(3, 2, 3.5, 2.5), "cannot get from the start to 'goal'.*cells of 0.5 m close the passage"),
        ({"polygon": [0, 0, 1, 1, 1, 0, 0, 1]}, "sides cross"),
        ({"polygon": [0, 0, 1, 1, 1]}, "three corners"),
    ],
)
def test_a_goal_is_never_dropped(tmp_path, goal, message):
    narrow_door = np.full((30, 40), 254, np.uint8)
    narrow_door[:13, 20] = narrow_door[18:, 20] = 0
    with pytest.raises(InputError, match=message):
        map_task(tmp_path, "F goal", {"goal": goal}, narrow_door)
