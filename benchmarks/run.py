"""This project and its peers, side by side, scored by the same exact verdict. It prints a Markdown table.

make bench [WAREHOUSE=task.yaml] [BENCH="--only cases samples"]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np
from buildings import WAREHOUSE, release, replanning, warehouse
from common import Row, isolated

from ltl_rl_planner import load_task, train

CASES = "case1", "case2"
CLI = str(Path(sys.executable).with_name("ltl-rl"))


def trained(task, seeds, overrides=None):
    results = [train(load_task(task, {"training.seed": seed, **(overrides or {})})) for seed in seeds]
    return [(result.summary, result.verdict) for result in results]


def distance(verdict):
    return verdict.policy.paper_return / verdict.optimum.paper_return - 1


def command_seconds(*command, times=7):
    def once():
        started = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started

    return median(once() for _ in range(times))


def cases(options):
    """The whole command, and the quality over ten seeds."""
    for name in CASES:
        runs, megabytes = isolated(trained, name, range(10))
        good = sum(distance(verdict) <= 0.01 for _, verdict in runs)
        with tempfile.TemporaryDirectory() as out:
            seconds = command_seconds(CLI, "train", name, "--out", out, times=3)
        ours = (
            f"{seconds:.1f} s, {megabytes:.0f} MB; {good} of 10 seeds within 1% "
            f"(worst {max(distance(v) for _, v in runs):.2%}), "
            f"{median(summary['samples'] for summary, _ in runs):,.0f} samples"
        )
        yield Row(f"`ltl-rl train {name}`", ours, "", "")


def dqn(options):
    from peers.dqn import time_to_one_percent

    seeds = range(options.seeds)
    for name in CASES:
        runs, megabytes = isolated(trained, name, seeds)
        seconds = median(summary["train_seconds"] if distance(verdict) <= 0.01 else np.inf for summary, verdict in runs)
        # Both sides use one thread on these cases, so the peer's seeds share the cores.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            theirs = list(
                pool.map(lambda seed, name=name: isolated(time_to_one_percent, name, seed, options.dqn_seconds), seeds)
            )
        spent, samples, gaps = zip(*(result for result, _ in theirs), strict=True)
        arrived = sum(gap <= 0.01 for gap in gaps)
        more = "more than " * (arrived < len(gaps))
        peer = (
            f"DQN: {more}{median(spent):.0f} s and {median(samples):,.0f} samples, {theirs[0][1]:.0f} MB; "
            f"{arrived} of {len(gaps)} seeds arrived (median distance {median(gaps):.1%})"
        )
        ratio = median(spent) / seconds
        yield Row(
            f"{name}, to within 1% of the optimal return",
            f"{seconds:.2f} s, {megabytes:.0f} MB",
            peer,
            f"{more}{ratio:.0f} x",
        )


def evenly(name, samples):
    from ltl_rl_planner import evaluate
    from ltl_rl_planner.world.simulator import Simulator

    task = load_task(name, {"learner": "model_based"})
    tries = np.full(moves := task.world.cells * task.space.actions, samples // moves)
    policies = (train(task, Simulator(task.world, task.dynamics, seed).sample(tries)).policy for seed in range(10))
    return sum(distance(evaluate(task, policy)) <= 0.01 for policy in policies)


def samples(options):
    for name, budget in zip(CASES, (25_000, 100_000), strict=True):
        runs, _ = isolated(trained, name, range(10), {"training.sample_budget": budget})
        good = sum(distance(verdict) <= 0.01 for _, verdict in runs)
        peer = f"Even sampling: {evenly(name, budget)} of 10"
        yield Row(f"{name}, seeds within 1% on {budget:,} samples", f"{good} of 10", peer, "")


def lake(options):
    from peers.lake import lcrl, ours

    runs = [isolated(ours, seed, 73_000) for seed in range(10)]
    theirs = [isolated(lcrl, seed, 730_000) for seed in range(options.seeds)]

    def told(runs):
        seconds, steps, chance = zip(*(result for result, _ in runs), strict=True)
        good = sum(each >= 0.99 for each in chance)
        text = f"{good} of {len(runs)} seeds (median {median(chance):.3f}) in {median(steps):,.0f} steps"
        return good, median(steps), f"{text}, {median(seconds):.1f} s, {runs[0][1]:.0f} MB"

    (_, steps, own), (arrived, their_steps, peer) = told(runs), told(theirs)
    ratio = f"{'more than ' * (arrived < len(theirs))}{their_steps / steps:.0f} x"
    yield Row("`lcrl_lake_4` to 0.99, by episodes", own, f"LCRL: {peer}", ratio)


def latency(options):
    from over_ros import drive

    runs = {name: [] for name in ("planner", "echo")}
    for name in [*runs] * 3:
        runs[name].extend(isolated(drive, name, 1500)[0][0][100:])
    for work, percentile in ("median", 50), ("99th percentile", 99):
        own, peer = (1000 * np.percentile(seconds, percentile) for seconds in runs.values())
        yield Row(
            f"Pose to action, {work}", f"{own:.2f} ms", f"Echo node: {peer:.2f} ms", f"{own / peer:.2f} of its time"
        )


def ros(options):
    from over_ros import training_seconds

    for name in CASES:
        # The sides take turns, since a machine's speed drifts.
        turns = [(training_seconds(name, seed), isolated(trained, name, [seed])[0][0][0]) for seed in range(5)]
        own, alone = median(seconds for seconds, _ in turns), median(each["train_seconds"] for _, each in turns)
        yield Row(
            f"{name}, training through the nodes",
            f"{own:.2f} s",
            f"One process: {alone:.2f} s",
            f"{own / alone:.2f} of its time",
        )


def startup(options):
    torch = command_seconds(sys.executable, "-c", "import torch")
    with tempfile.TemporaryDirectory() as out:
        train(load_task("case2", {"learner": "model_based"})).save(out)
        loading = sys.executable, "-c", f"from ltl_rl_planner import Policy; Policy.load({out + '/policy.npz'!r})"
        commands = {
            "`ltl-rl --help`": (CLI, "--help"),
            "`ltl-rl check case2`": (CLI, "check", "case2"),
            "Loading a policy": loading,
        }
        for work, command in commands.items():
            own = command_seconds(*command)
            yield Row(work, f"{own:.2f} s", f"`import torch`: {torch:.2f} s", f"{own / torch:.2f} of its time")


if __name__ == "__main__":
    every = cases, samples, lake, warehouse, release, replanning, latency, ros, startup, dqn
    sections = {section.__name__: section for section in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument("--seeds", type=int, default=2, help="for the slow rows")
    parser.add_argument("--dqn-seconds", type=float, default=300)
    parser.add_argument(
        "--warehouse", default=WAREHOUSE, help="a task file for Nav2's warehouse map; see docs/results.md"
    )
    parser.add_argument("--home", help="a task file for a home's map, in place of a generated flat")
    arguments = parser.parse_args()
    print("| Work | This project | Beside | Ratio |\n|---|---|---|---|")
    for section in arguments.only:
        for row in sections[section](arguments):
            print(row, flush=True)
