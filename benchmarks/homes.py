"""Patrol maps with default settings, a noisy pose and corrections, and judge the robot's true track.

python benchmarks/homes.py [TASK ...] [--flats 50] [--laps 10] [--set robot.scan_topic=]
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import shapely
import yaml
from testkit.flats import random_flat
from testkit.footprint import box_clearance, map_clearance, shortest_lap
from testkit.rehearsal import Rehearsal

RADIUS, SPEED = 0.22, 0.2  # The defaults.


def patrol(options, source):
    """`source` is a task file, or a flat's seed. The first lap begins at the start, so it is not measured."""
    with tempfile.TemporaryDirectory() as scratch:
        file = source if isinstance(source, Path) else random_flat(Path(scratch), source)
        keys = yaml.safe_load(file.read_text())["/**"]["ros__parameters"]
        polygons = {name: region["polygon"] for name, region in keys["regions"].items()}
        hazards = [polygons.pop(name) for name in list(polygons) if f"!{name}" in keys["formula"]]
        map_file = file.parent / keys["world"]["map"]
        shortest = shortest_lap(map_file, polygons.values(), RADIUS, hazards)
        run = Rehearsal(file, {"base.correction": 0.1, **dict(each.split("=") for each in options.set)})
        status = run.run(lambda: run.laps > options.laps, 3 * (options.laps + 1) * shortest / SPEED + 60)
        room = min(
            map_clearance(map_file, run.positions), np.inf, *(box_clearance(each, run.positions) for each in hazards)
        )
    track, shapes = (
        np.array(run.track),
        {name: shapely.Polygon(np.reshape(each, (-1, 2))) for name, each in polygons.items()},
    )
    laps = [track[track[:, 4] == lap] for lap in range(1, run.laps)]
    missed = sum(
        not shapely.contains_xy(shape, lap[:, 1], lap[:, 2]).any() for lap in laps for shape in shapes.values()
    )
    length = np.mean([np.linalg.norm(np.diff(lap[:, 1:3], axis=0), axis=1).sum() for lap in laps] or np.nan)
    seconds = np.mean([np.ptp(lap[:, 0]) for lap in laps] or np.nan)
    figures = length / shortest, seconds * SPEED / shortest, room - RADIUS, missed, sum(run.holds.values())
    stop = "" if run.laps > options.laps else f"{status.state}: {status.text}"
    return run.site.world.grid.cell_size, shortest, figures, stop


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", type=Path)
    parser.add_argument("--flats", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--laps", type=int, default=10)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments, good = parser.parse_args(), True
    sources = [*arguments.tasks, *range(arguments.first_seed, arguments.first_seed + arguments.flats)]
    print("| Map | Cell | Shortest lap | Path | Time | Least room | Goals missed | Held | Stop |\n" + "|---" * 9 + "|")
    with ProcessPoolExecutor() as pool:
        for source, (size, shortest, figures, stop) in zip(
            sources, pool.map(partial(patrol, arguments), sources), strict=True
        ):
            name = source.parent.name if isinstance(source, Path) else f"flat {source}"
            row = "{:.3f} | {:.2f} | {:.3f} m | {} | {:.0f} s".format(*figures)
            print(f"| {name} | {size:g} m | {shortest:.1f} m | {row} | {stop} |", flush=True)
            good &= not stop and figures[2] > 0 and not figures[3]
    sys.exit(not good)
