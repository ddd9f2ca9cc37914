"""Seeded random maps, against Nav2's rules applied one pixel at a time, and seeded damage."""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest
from testkit.tasks import write_map

from ltl_rl_planner import InputError
from ltl_rl_planner.world.occupancy import OccupancyMap, cut_into_cells, read_map


def nav2_reads(grey, alpha, mode, negate, free, occupied):
    darkness = grey / 255 if negate else 1 - grey / 255
    if mode == "raw":
        return grey if grey <= 100 else -1
    if alpha < 255:
        return -1
    if darkness >= occupied or darkness <= free:
        value = 100 * (darkness >= occupied)
    else:
        value = round(100 * (darkness - free) / (occupied - free)) if mode == "scale" else -1
    unexplored = 200 <= (255 - grey if negate else grey) <= 210  # Unlike Nav2, it never takes these greys for free.
    return -1 if value == 0 and unexplored else value


def test_every_pixel_means_what_it_does_to_nav2(tmp_path):
    draw = np.random.default_rng(0)
    for _ in range(120):
        suffix, channels = [("pgm", 1), ("bmp", 1), ("bmp", 3), ("png", 1), ("png", 3), ("png", 4)][draw.integers(6)]
        grey = draw.choice([*draw.integers(256, size=9), 0, 205, 254], draw.integers(1, 9, 2)).astype(np.uint8)
        alpha = draw.choice([255, 255, 0, 254] if channels == 4 else [255], grey.shape).astype(np.uint8)
        pixels = grey if channels == 1 else np.dstack([grey, grey, grey, alpha][:channels])
        mode, negate = str(draw.choice(["trinary", "scale", "raw"])), int(draw.integers(2))
        free, occupied = draw.uniform(0.05, 0.4), draw.uniform(0.5, 0.95)
        keys = {"mode": mode, "negate": negate, "free_thresh": free, "occupied_thresh": occupied}
        expected = [
            [nav2_reads(*pixel, mode, negate, free, occupied) for pixel in zip(*rows, strict=True)]
            for rows in zip(grey.tolist(), alpha.tolist(), strict=True)
        ]
        assert read_map(write_map(tmp_path, pixels, suffix=suffix, **keys)).occupancy.tolist() == expected[::-1]


def test_a_cell_is_free_when_every_pixel_centred_in_it_is():
    draw = np.random.default_rng(1)
    for resolution, size in itertools.product(["0.03", "0.05", "0.1"], ["0.1", "0.15", "0.25", "0.33"]):
        blocked, scale = draw.random(draw.integers(15, 40, 2)) < 0.03, Fraction(resolution) / Fraction(size)
        expected = np.ones([int(pixels * scale) for pixels in blocked.shape], bool)
        for pixel in np.argwhere(blocked).tolist():
            row, column = (int((index + Fraction(1, 2)) * scale) for index in pixel)
            expected[row : row + 1, column : column + 1] = False
        grid = cut_into_cells(OccupancyMap(100 * blocked, float(resolution), (0.0, 0.0)), float(size), 0)
        assert np.array_equal(grid.free, expected[::-1])


@pytest.mark.parametrize("damaged", ["map.png", "map.pgm", "map.bmp", "map.yaml"])
@pytest.mark.filterwarnings("error")
def test_no_damage_to_a_map_gives_anything_but_a_map_or_a_refusal(tmp_path, damaged):
    draw, refusals = random.Random(0), []
    pixels = np.random.default_rng(0).choice(np.array([0, 205, 254], np.uint8), (6, 7))
    path = write_map(tmp_path, pixels, suffix=damaged[-3:] if damaged != "map.yaml" else "png")
    clean = (tmp_path / damaged).read_bytes()
    for _ in range(300):
        at = draw.randrange(min(len(clean), 120))
        flipped = clean[:at] + bytes([draw.choice([*b"09-.e \n", draw.randrange(256)])]) + clean[at + 1 :]
        (tmp_path / damaged).write_bytes(draw.choice([flipped, flipped, clean[: draw.randrange(len(clean))]]))
        try:
            assert read_map(path).occupancy.ndim == 2
        except InputError as error:
            refusals.append(str(error))
    assert len(refusals) > 90
    assert all(refusal.startswith(str(path)) for refusal in refusals)
