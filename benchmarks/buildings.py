"""The rows of run.py for a building's map, and those beside the first release."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from common import Row, isolated
from testkit.flats import random_flat
from testkit.rehearsal import Rehearsal, at_once

from ltl_rl_planner import load_task, train
from ltl_rl_planner.driving.navigation.costmap import Costmap
from ltl_rl_planner.driving.navigation.navigator import Navigator
from ltl_rl_planner.driving.navigation.obstacles import Obstacles

ROOT = Path(__file__).parents[1]
WAREHOUSE = ROOT / "benchmarks" / "tasks" / "warehouse.yaml"
RELEASE = "fa9ac0d"


def has_warehouse(options):
    if missing := options.warehouse == WAREHOUSE and not (WAREHOUSE.parent / "nav2_maps").is_dir():
        print(f"The warehouse's rows are left out: see {WAREHOUSE}.", file=sys.stderr)
    return not missing


def timed_training(file, seeds, changes):
    """All of `train()`, the verdict included. A process's first call also loads its libraries."""
    runs = []
    for seed in seeds:
        task, started = load_task(file, {"training.seed": seed, **changes}), time.perf_counter()
        result = train(task)
        runs.append((time.perf_counter() - started, result.summary["samples"], result.verdict))
    return runs


def warehouse(options):
    from peers.model_checker import first_lap

    if not has_warehouse(options):
        return
    for cell_size, learners in (0.5, ["model_based", "reduced_variance"]), (0.25, ["model_based"]):
        theirs = [isolated(first_lap, options.warehouse, cell_size) for _ in range(options.seeds)]
        storm, best = median(result[0] for result, _ in theirs), theirs[0][0][1]
        for learner in learners:
            changes = {"world.cell_size": cell_size, "learner": learner}
            runs, megabytes = isolated(timed_training, options.warehouse, range(5), changes)
            seconds, samples, verdicts = zip(*runs, strict=True)
            excess = max(verdict.policy.lap_cost / verdict.optimum.lap_cost - 1 for verdict in verdicts)
            yield Row(
                f"`train()` on the warehouse at {cell_size} m, `{learner}`",
                f"{median(seconds):.2f} s, {megabytes:.0f} MB; {median(samples):,} samples, lap cost +{excess:.2%}",
                f"Storm: {storm:.2f} s, {theirs[0][1]:.0f} MB; {best:.5f}",
                f"{storm / median(seconds):.1f} x",
            )


def replanning_seconds(file, changes):
    """From a barrier across the middle of the first leg to the new plan, or to the finding that there is no way."""
    run = Rehearsal(file, changes)
    run.run(lambda: run.pilot.plan)
    path, costmap = run.pilot.path(), Costmap(run.site, sighted=True)
    middle, along = path[len(path) // 2], path[len(path) // 2 + 2] - path[len(path) // 2]
    obstacles, seconds = Obstacles(), []
    obstacles.add(middle + 1j * along / abs(along) * np.arange(-2, 2, 0.04), 0)
    route = run.routes.current(run.mission.monitor, run.mission.observation, True, False)
    for _ in range(5):
        navigator, started = Navigator(costmap, obstacles, 0, at_once), time.perf_counter()
        while not navigator.guide(route, path[0], 0):
            pass
        seconds.append(time.perf_counter() - started)
    return median(seconds)


def replanning(options):
    with tempfile.TemporaryDirectory() as folder:
        places = {"a flat": (options.home or random_flat(Path(folder), 0), {})}
        if has_warehouse(options):
            places["the warehouse at 0.125 m"] = options.warehouse, {"world.cell_size": 0.125}
        for name, arguments in places.items():
            yield Row(
                f"A new plan round a barrier, in {name}", f"{isolated(replanning_seconds, *arguments)[0]:.3f} s", "", ""
            )


def command(tree, *arguments, **environment):
    """The seconds and peak megabytes of `ltl-rl`, as that tree has it."""
    program = "import sys; from ltl_rl_planner.cli import main; sys.exit(main())"
    with tempfile.TemporaryDirectory() as out:
        line = [sys.executable, "-c", program, *map(str, arguments), *["--out", out] * (arguments[0] == "train")]
        started = time.perf_counter()
        process = subprocess.Popen(line, cwd=tree, stdout=subprocess.DEVNULL, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, line
        return time.perf_counter() - started, usage.ru_maxrss / 1024


def release(options):
    """Whole commands. The two sides take turns, since a machine's speed drifts."""

    def on_warehouse(cell_size):
        settings = "--set", f"world.cell_size={cell_size}", "--set", "learner=model_based"
        return "train", Path(options.warehouse).resolve(), *settings

    rows = [(f"`ltl-rl {line}`", line.split(), 7) for line in ("--help", "check case2", "train case1", "train case2")]
    if with_map := has_warehouse(options):
        rows.append(("`ltl-rl train` on the warehouse at 0.125 m", on_warehouse(0.125), options.seeds))
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        for work, arguments, times in rows:
            turns = [(*command(ROOT, *arguments), *command(old, *arguments)) for _ in range(times)]
            own, megabytes, theirs, their_megabytes = map(median, zip(*turns, strict=True))
            peer = f"Release 0.1.0: {theirs:.2f} s, {their_megabytes:,.0f} MB"
            yield Row(work, f"{own:.2f} s, {megabytes:,.0f} MB", peer, f"{theirs / own:.2f} x")
    if with_map:
        yield Row("The same at 0.05 m", "{:.1f} s, {:,.0f} MB".format(*command(ROOT, *on_warehouse(0.05))), "", "")
        with tempfile.TemporaryDirectory() as cache:
            first, second = (command(ROOT, *on_warehouse(0.5), NUMBA_CACHE_DIR=cache)[0] for _ in range(2))
        yield Row("Compiling, on the first run only", f"{first - second:.1f} s", "", "")
