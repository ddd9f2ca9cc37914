"""Hold the verdict, the optimum and the learners against Storm on seeded random tasks.

python benchmarks/against_storm.py [--tasks 300] [--network 40] [--large 8] [--jobs 50]
"""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from testkit.storm import in_steps, storm_probability
from testkit.tasks import large_task, random_job, random_task

from ltl_rl_planner import train
from ltl_rl_planner.analysis.prism import chain_model, world_model


def slowly_mixing(folder, seed):
    """At 0.26 a move is hardly likelier to go as aimed than any other way."""
    return large_task(folder, seed, execution_probability=[0.26, 0.3, 0.35, 0.45][seed % 4])


def compare(title, make_task, seeds, folder):
    rows = []
    for seed in seeds:
        task = make_task(folder, seed)
        started = time.perf_counter()
        result = train(task)
        seconds = time.perf_counter() - started
        formula, verdict = in_steps(task) if task.world.acts else task.settings.formula, result.verdict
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
        f"{title}: {len(rows)} tasks, {sum(0.05 < each < 0.95 for each in optima)} with an optimum between 0.05 and "
        f"0.95, {sum(each > 1 for each in pairs)} with several pairs. Largest difference from Storm {max(errors):.1e}, "
        f"largest loss {max(losses):.4f}, slowest {max(seconds):.1f} s"
    )
    return max(errors) <= 1e-5 and max(losses) <= 0.01


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=300)
    parser.add_argument("--network", type=int, default=40, help="how many of them the Q-network learns too")
    parser.add_argument("--large", type=int, default=8, help="how many large floors, some of them slowly mixing")
    parser.add_argument("--jobs", type=int, default=50, help="how many tasks with actions, a door and deadlines")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kinds = [
            ("model_based", partial(random_task, learner="model_based"), options.tasks),
            ("reduced_variance", partial(random_task, learner="reduced_variance"), options.network),
            ("Large floors", slowly_mixing, options.large),
            ("Jobs", random_job, options.jobs),
        ]
        first = options.first_seed
        passed = [compare(title, make, range(first, first + n), Path(scratch)) for title, make, n in kinds if n]
    sys.exit(not all(passed))
