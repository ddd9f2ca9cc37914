"""Patrols: their cost beside a linear program's, their order beside a TSP solver's, and their real sizes.

python benchmarks/patrols.py [--only random tours sizes] [--tasks 200] [--warehouse TASK.yaml]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import isolated
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from testkit.patrols import PRICE, best_round_cost, random_patrol
from testkit.tasks import make_task

from ltl_rl_planner import load_task, train
from ltl_rl_planner.task.site import load_site

WAREHOUSE = Path(__file__).parent / "tasks" / "warehouse.yaml"


def cost_of(patrol, folder, learner):
    world = {"execution_probability": patrol.execution_probability}
    verdict = train(make_task(folder, patrol.formula, patrol.layout, patrol.start, world, learner=learner)).verdict
    return verdict.policy.steps_per_lap + PRICE * verdict.policy.violations_per_lap, verdict


def random(options, folder):
    excess, change, verdict_error, short = [], [], [], 0
    for seed in range(options.first_seed, options.first_seed + options.tasks):
        patrol = random_patrol(seed)
        best, (cost, verdict) = best_round_cost(patrol), cost_of(patrol, folder, options.learner)
        renamed, _ = cost_of(patrol.renamed(np.random.default_rng(seed)), folder, options.learner)
        excess.append(cost / best - 1)
        change.append(abs(renamed / cost - 1))
        verdict_error.append(abs(verdict.best.lap_cost / best - 1))
        short += bool(verdict.shortfall)
        if abs(excess[-1]) > 0.02 or change[-1] > 0.01 or verdict_error[-1] > 0.01:
            print(
                f"  seed {seed}: {cost:.5g}, renamed {renamed:.5g}, verdict {verdict.best.lap_cost:.5g}, LP {best:.5g}"
            )
    print(
        f"{len(excess)} patrols: a round costs {np.mean(excess):.2%} more than the best, {max(excess):.2%} at worst. "
        f"Renaming changes it by {max(change):.2%} at most. The verdict's best is within {max(verdict_error):.2%}. "
        f"{short} fall short."
    )
    return max(excess) <= 0.02 and max(change) < 0.01


def shortest_tour(distance):
    """By OR-Tools' CP-SAT, which proves it the shortest."""
    from ortools.sat.python import cp_model

    model, solver = cp_model.CpModel(), cp_model.CpSolver()
    arcs = [(i, j, model.new_bool_var("")) for i, j in np.argwhere(~np.eye(len(distance), dtype=bool)).tolist()]
    model.add_circuit(arcs)
    model.minimize(sum(int(distance[i, j]) * used for i, j, used in arcs))
    assert solver.solve(model) == cp_model.OPTIMAL
    return solver.objective_value


def tours(options, folder):
    good = True
    for stops in 8, 15, 30:
        ratios = []
        for seed in range(10):
            draw = np.random.default_rng([stops, seed])
            grid = np.where(draw.random((20, 20)) < 0.15, "#", ".").astype(object)
            free = np.argwhere(grid == ".")
            steps = shortest_path(csr_array(np.abs(free[:, None] - free).sum(axis=2) == 1))
            joined = np.flatnonzero(np.isfinite(steps[np.isfinite(steps).sum(axis=1).argmax()]))
            chosen = draw.choice(joined, stops, replace=False)
            grid[tuple(free[chosen].T)] = [f"p{number}" for number in range(stops)]
            formula, layout = " & ".join(f"GF p{number}" for number in range(stops)), list(map(" ".join, grid))
            task = make_task(folder, formula, layout, free[joined[0]].tolist(), {"execution_probability": 1})
            best, _ = isolated(shortest_tour, steps[np.ix_(chosen, chosen)])
            ratios.append(train(task).verdict.policy.steps_per_lap / best - 1)
        print(
            f"{stops} stops: {sum(each < 1e-6 for each in ratios)} of 10 shortest, at worst {max(ratios):.2%} longer."
        )
        good &= max(ratios) <= (0.02 if stops > 15 else 1e-6)
    return good


def real_sizes(file):
    """Changes to the warehouse's task: its forklift lane stays, and places of 1 m by 1 m are drawn at random."""
    world = load_site([file], {}).world
    free, draw = world.grid.free, np.random.default_rng(0)
    lane = world.grid.places[world.regions["Forklift"]]
    clear = [
        (row, column)
        for row, column in world.grid.places.tolist()
        if free[row - 2 : row + 2, column - 1 : column + 3].all()
    ]
    clear = [place for place in clear if min(place) > 2 and np.abs(lane - place).sum(axis=1).min() > 6]
    corners = [np.subtract(world.grid.centre(*place), 0.25).tolist() for place in draw.permutation(clear)[:30]]

    def task(places, conjuncts, signals=()):
        regions = {
            f"regions.p{n}.polygon": [x, y, x + 1, y, x + 1, y + 1, x, y + 1]
            for n, (x, y) in enumerate(corners[:places])
        }
        return regions | dict(signals) | {"formula": " & ".join([*conjuncts, "G !Forklift"])}

    return {
        "A patrol of 30 stops": task(30, [f"GF p{n}" for n in range(30)]),
        "8 stops with a battery": task(
            9, [*(f"GF(p{n} & !low)" for n in range(8)), "G(low -> F p8)"], {"signals.low.clears_at": "p8"}
        ),
        "2 stops and 4 response signals": task(
            6,
            ["GF p4", "GF p5", *(f"G(s{n} -> F p{n})" for n in range(4))],
            {f"signals.s{n}.on_probability": 0.01 for n in range(4)},
        ),
        "8 places in any order": task(8, [f"F p{n}" for n in range(8)]),
        "12 places in any order": task(12, [f"F p{n}" for n in range(12)]),
        "8 pickups and deliveries": task(16, [f"F(p{n} & F p{n + 8})" for n in range(8)]),
    }


def timed(file, changes):
    started = time.perf_counter()
    result = train(task := load_task(file, changes))
    with tempfile.TemporaryDirectory() as folder:
        result.save(folder)
    return time.perf_counter() - started, task.space.size, result.verdict


def sizes(options, folder):
    if options.warehouse == WAREHOUSE and not (WAREHOUSE.parent / "nav2_maps").is_dir():
        print(f"The real sizes are left out: see {WAREHOUSE}.", file=sys.stderr)
        return True
    print("| Task | Product states | Seconds | MB | Steps | Cost over the best |\n|---|---|---|---|---|---|")
    for name, changes in real_sizes(options.warehouse).items():
        (seconds, states, verdict), megabytes = isolated(timed, options.warehouse, changes)
        excess = verdict.policy.lap_cost / verdict.optimum.lap_cost - 1
        cells = (
            name,
            f"{states:,}",
            f"{seconds:.0f}",
            f"{megabytes:,.0f}",
            f"{verdict.policy.steps_per_lap:.0f}",
            f"{excess:.1%}",
        )
        print("|", " | ".join(cells), "|", *verdict.shortfall, flush=True)
    return True


if __name__ == "__main__":
    sections = {section.__name__: section for section in (random, tours, sizes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument("--tasks", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--learner", default="model_based")
    parser.add_argument("--warehouse", default=WAREHOUSE)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        passed = [sections[name](arguments, Path(scratch)) for name in arguments.only]
    sys.exit(not all(passed))
