"""Both learners on tasks with known optima, over ten seeds.

python benchmarks/optima.py [optima.json]     (a task file's name, to its best satisfaction probability)
"""

import json
import sys
from pathlib import Path

from ltl_rl_planner import load_task, train

LEARNERS = "reduced_variance", "model_based"


def runs(task, **changes):
    return [train(load_task(task, {**changes, "training.seed": seed})) for seed in range(10)]


print(
    "| Task | Optimum |",
    " | ".join(f"`{name}`: seeds within 0.01, worst, slowest" for name in LEARNERS),
    "|\n|---|---|---|---|",
)
for name, optimum in json.loads(
    (listing := Path(*sys.argv[1:] or [Path(__file__).parent, "tasks/optima.json"])).read_text()
).items():
    cells = []
    for learner in LEARNERS:
        results = runs(listing.parent / name, learner=learner)
        chances = [result.verdict.policy.satisfaction_probability for result in results]
        slowest = max(result.summary["train_seconds"] for result in results)
        cells.append(f"{sum(each >= optimum - 0.01 for each in chances)}, {min(chances):.5f}, {slowest:.2f} s")
    print(f"| `{Path(name).stem}` | {optimum} |", " | ".join(cells), "|", flush=True)

for name in "case1", "case2":
    for objective in "paper", "safest":
        figures = [result.verdict.policy for result in runs(name, objective=objective)]
        print(
            f"{name}, {objective}, the worst of 10 seeds:",
            f"first pass {min(each.first_pass_probability for each in figures):.4f},",
            f"{max(each.steps_per_lap for each in figures):.1f} steps and",
            f"{max(each.violations_per_lap for each in figures):.4f} violations a lap",
        )
