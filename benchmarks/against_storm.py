"""Hold the verdict, the optimum and the learners against Storm on seeded random tasks.

python benchmarks/against_storm.py [--tasks 300] [--network 40]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from testkit.storm import storm_probability
from testkit.tasks import random_task

from ltl_rl_planner import train
from ltl_rl_planner.analysis.prism import chain_model, world_model


def compare(learner, seeds, folder):
    rows = []
    for seed in seeds:
        task = random_task(folder, seed, learner=learner)
        started = time.perf_counter()
        result = train(task)
        seconds = time.perf_counter() - started
        formula, verdict = task.settings.formula, result.verdict
        optimum = storm_probability(world_model(task), formula, folder)
        own = storm_probability(chain_model(task, result.policy), formula, folder, "P")
        if optimum is None or own is None:
            print(f"  seed {seed}: left out, since Storm cannot read its own automaton for {formula}")
            continue
        error = max(
            abs(optimum - verdict.best.satisfaction_probability),
            abs(own - verdict.policy.satisfaction_probability),
        )
        rows.append((optimum, len(task.automaton.good), error, optimum - own, seconds))
        if error > 1e-5 or optimum - own > 0.01 or verdict.shortfall:
            print(f"  seed {seed}: {formula}: error {error:.1e}, {own:.4f} of {optimum:.4f}", *verdict.shortfall)
    optima, pairs, errors, losses, seconds = zip(*rows, strict=True)
    print(
        f"{learner}: {len(rows)} tasks, {sum(0.05 < each < 0.95 for each in optima)} with an optimum between 0.05 and "
        f"0.95, {sum(each > 1 for each in pairs)} with several pairs. Largest difference from Storm {max(errors):.1e}, "
        f"largest loss {max(losses):.4f}, slowest {max(seconds):.1f} s"
    )
    return max(errors) <= 1e-5 and max(losses) <= 0.01


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=300)
    parser.add_argument("--network", type=int, default=40, help="how many of them the Q-network learns too")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        counts = {"model_based": options.tasks, "reduced_variance": options.network}
        first = options.first_seed
        passed = [compare(name, range(first, first + n), Path(scratch)) for name, n in counts.items() if n]
    sys.exit(not all(passed))
