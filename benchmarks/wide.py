"""Train on large generated floors, each at two sizes, and print how time and memory grow with the states.

python benchmarks/wide.py [--only maze corridor]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from common import isolated
from testkit.tasks import box, write_map, write_task

from ltl_rl_planner import load_task, train

CELL = 0.25  # Metres, and one pixel.
PATROL = "GF a & GF b & G !h"


def floor(scale, random):
    """100 m square at full scale, with a pillar or a shelf for every 25 square metres."""
    side = int(400 * scale**0.5)
    free = np.ones((side, side), bool)
    for row, column, height, width in random.integers(
        [8, 8, 1, 1], [side - 20, side - 20, 12, 12], (side**2 // 400, 4)
    ):
        free[row : row + height, column : column + width] = False
    return free


def maze(scale, random):
    """A random spanning tree of corridors 1 m wide, by depth-first search."""
    rooms = int(60 * scale**0.5)
    free, path = np.zeros((2 * rooms - 1,) * 2, bool), [(0, 0)]
    free[0, 0] = True
    while path:
        row, column = path[-1]
        near = [(row + down, column + right) for down, right in [(2, 0), (0, 2), (-2, 0), (0, -2)]]
        if new := [each for each in near if min(each) >= 0 and max(each) < len(free) and not free[each]]:
            path.append(there := new[random.integers(len(new))])
            free[there] = free[(row + there[0]) // 2, (column + there[1]) // 2] = True
        else:
            path.pop()
    return free.repeat(4, axis=0).repeat(4, axis=1)


def corridor(scale, random):
    """1 km long at full scale, and 3 m wide."""
    return np.ones((12, int(4000 * scale)), bool)


INPUTS = {
    "floor": (floor, PATROL, {}, {}),
    "maze": (maze, PATROL, {}, {}),
    "corridor": (corridor, PATROL, {}, {}),
    "errand": (floor, "F(b & F a) & G !h", {}, {}),
    "p0.4": (floor, PATROL, {"execution_probability": 0.4}, {}),
    "p0.3": (floor, PATROL, {"execution_probability": 0.3}, {}),
    "signals": (
        floor,
        "GF a & GF b & G((door | bell) -> !h)",
        {},
        {"door": {"type": "bool"}, "bell": {"type": "bool"}},
    ),
}


def write(folder, name, scale):
    """The goals are in opposite corners, and the hazard in a third."""
    draw, formula, world, signals = INPUTS[name]
    free = draw(scale / (4 if signals else 1), np.random.default_rng(1))
    height, width = np.multiply(free.shape, CELL).tolist()
    regions = {
        "a": box(0, 0, 1, 1),
        "b": box(width - 1, height - 1, width, height),
        "h": box(width - 0.5, 0, width, 0.25),
    }
    source = write_map(folder, free * np.uint8(254), resolution=CELL)
    world = {"map": str(source), "cell_size": CELL, "robot_radius": 0, **world}
    return write_task(folder, formula, [], (0, 0), world, regions=regions, signals=signals)


def whole_job(name, scale):
    with tempfile.TemporaryDirectory() as scratch:
        file, started = write(Path(scratch), name, scale), time.perf_counter()
        result = train(task := load_task(file))
        result.save(Path(scratch, "out"))
    return task.space.size, time.perf_counter() - started, result.verdict


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=INPUTS, default=INPUTS)
    print("| Input | Product states | Seconds | MB | Cost over the best |\n|---|---|---|---|---|")
    for name in parser.parse_args().only:
        runs, megabytes = zip(*(isolated(whole_job, name, scale) for scale in (0.25, 1)), strict=True)
        states, seconds, verdicts = zip(*runs, strict=True)
        excess = max(verdict.policy.lap_cost / verdict.optimum.lap_cost - 1 for verdict in verdicts)
        short = ", falls short" * any(verdict.shortfall for verdict in verdicts)
        print(
            "| {} | {:,}; {:,} | {:.1f}; {:.1f} | {:,.0f}; {:,.0f} |".format(name, *states, *seconds, *megabytes),
            f"{excess:.1%}{short} |",
            flush=True,
        )
