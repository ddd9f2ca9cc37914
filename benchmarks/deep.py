"""`deep_q` with default settings on the peers' worlds, on Gymnasium's, and on grids with known optima.

python benchmarks/deep.py [--seeds 5] [--only flat letter patrol gym maze grid noisy] [--log runs.jsonl]

Each training has one core, and its seconds are processor time. With `--log`, runs that the file has are not repeated.
"""

import argparse
import json
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
from joblib import Parallel, delayed
from testkit import worlds

from ltl_rl_planner import load_task, train, train_on_env

COPIES = 16
TASKS = Path(__file__).with_name("tasks")


class Counted(gymnasium.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        return self.env.step(action)


def learn(make, labels, formula, seed, experience=None, copies=COPIES):
    """`all_steps` is the environment's own count before the verdict, with checks and idle copies."""
    began, envs, counts = time.process_time(), [Counted(make()) for _ in range(copies)], []
    env = gymnasium.vector.SyncVectorEnv([lambda each=each: each for each in envs]) if copies > 1 else envs[0]

    def count(stage, _):
        if stage == "judging":
            counts.append(sum(each.steps for each in envs))

    result = train_on_env(env, labels, formula, experience=experience, training={"seed": seed}, progress=count)
    metrics = result.verdict.policy
    return result, {
        "success": metrics.satisfaction_probability,
        "steps": metrics.first_lap_steps or np.nan,
        "laps": metrics.laps,
        "samples": result.summary["samples"],
        "all_steps": counts[0],
        "seconds": time.process_time() - began,
    }


def in_turn(make, labels, formulas, seed, copies=COPIES):
    """Each formula begins with the experience of those before it."""
    rows, experience = {}, None
    for formula in formulas:
        result, rows[formula] = learn(make, labels, formula, seed, experience, copies)
        experience = result.experience
    return rows


def gym(seed):
    car = partial(gymnasium.make, "MountainCar-v0", max_episode_steps=400)
    return {
        "MountainCar": learn(car, worlds.car_labels, worlds.CAR_FORMULA, seed)[1],
        "CartPole": learn(partial(gymnasium.make, "CartPole-v1"), worlds.pole_labels, worlds.POLE_FORMULA, seed)[1],
    }


def grids(seed):
    rows = {}
    for name in "case1", "case2", *json.loads((TASKS / "optima.json").read_text()):
        began, file = time.process_time(), TASKS / name if name.endswith("yaml") else name
        result = train(load_task(file, {"learner": "deep_q", "training.seed": seed}))
        verdict = result.verdict
        loss = verdict.best.satisfaction_probability - verdict.policy.satisfaction_probability
        if verdict.objective == "paper":
            loss = verdict.policy.paper_return / verdict.optimum.paper_return - 1
        rows[name] = {"loss": loss, "samples": result.summary["samples"], "seconds": time.process_time() - began}
    return rows


GROUPS = {
    "flat": partial(in_turn, worlds.FlatWorld, worlds.colours, worlds.FLAT_FORMULAS, copies=1),
    "letter": partial(in_turn, worlds.LetterWorld, worlds.letter_underfoot, worlds.LETTER_FORMULAS),
    "patrol": partial(in_turn, worlds.FlatWorld, worlds.colours, worlds.FLAT_PATROLS),
    "gym": gym,
    "maze": partial(in_turn, worlds.Maze, worlds.maze_labels, [worlds.MAZE_FORMULA]),
    "grid": grids,
    "noisy": partial(
        in_turn, partial(worlds.FlatWorld, 0.7), worlds.colours, worlds.FLAT_FORMULAS + worlds.FLAT_PATROLS
    ),
}


def run(group, seed):
    return {"group": group, "seed": seed, "rows": GROUPS[group](seed)}


def show(runs):
    from flat_optimum import optimum

    table = defaultdict(list)
    for each in runs:
        for name, row in each["rows"].items():
            table[each["group"], name].append(row)
    for (group, name), rows in sorted(table.items(), key=lambda item: list(GROUPS).index(item[0][0])):
        means = ", ".join(f"{key} {np.mean([row[key] for row in rows]):.5g}" for key in rows[0])
        worst = min(row["success"] for row in rows) if group != "grid" else max(row["loss"] for row in rows)
        best = (
            f", optimum {optimum(name, 0.7 if group == 'noisy' else 1.0):.4g}" if group in ("patrol", "noisy") else ""
        )
        slowest = max(row["seconds"] for row in rows)
        print(f"{group}, {name}, {len(rows)} seeds: {means}, worst {worst:.4f}, slowest {slowest:.0f} s{best}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=10, help="the defaults were tuned on seeds below 10")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--log", type=Path)
    options = parser.parse_args()
    runs = list(map(json.loads, options.log.read_text().splitlines())) if options.log and options.log.exists() else []
    done = {(each["group"], each["seed"]) for each in runs}
    due = [
        (group, seed)
        for seed in range(options.first_seed, options.first_seed + options.seeds)
        for group in options.only
        if (group, seed) not in done
    ]
    for each in Parallel(-1, return_as="generator_unordered", pre_dispatch="n_jobs")(
        delayed(run)(*each) for each in due
    ):
        runs.append(each)
        if options.log:
            options.log.write_text("".join(json.dumps(each) + "\n" for each in runs))
    show(runs)
