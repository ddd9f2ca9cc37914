"""Hold a verdict by rollouts against a million steps of the saved policy, judged with no automaton.

python benchmarks/deep_bounds.py
"""

import sys
from collections import Counter

import gymnasium
from testkit.worlds import FLAT_FORMULAS, FlatWorld, colours

from ltl_rl_planner import train_on_env


def episode(policy, env, seed):
    """`((!yellow & !orange) U (green & blue)) & (!green U magenta)`, read off by hand."""
    position, memory, mixed, magenta = env.reset(seed=seed)[0], policy.initial_memory, False, False
    for steps in range(1, 501):
        step = policy.observe(memory, position, colours(position))
        position, _, outside, _, _ = env.step(step.action.value)
        memory, labels = step.memory, colours(position)
        mixed, magenta = mixed or {"green", "blue"} <= labels, magenta or "magenta" in labels
        if (not mixed and labels & {"yellow", "orange"}) or (not magenta and "green" in labels):
            return "violation_probability", steps
        if (mixed and magenta) or outside:
            return "termination_probability" if outside else "satisfaction_probability", steps
    return "stuck_probability", steps


if __name__ == "__main__":
    envs = gymnasium.vector.SyncVectorEnv([lambda: FlatWorld(0.7)] * 16)
    result = train_on_env(envs, colours, FLAT_FORMULAS[3], training={"max_updates": 4000})
    verdict, env, counts, steps = result.verdict, FlatWorld(0.7), Counter(), 0
    while steps < 1_000_000:
        outcome, length = episode(result.policy, env, 10**10 + counts.total())
        counts[outcome], steps = counts[outcome] + 1, steps + length
    within = []
    for name in verdict.lower_bounds.keys() - {"first_lap_probability"}:
        low, share, high = verdict.lower_bounds[name], counts[name] / counts.total(), verdict.upper_bounds[name]
        print(f"{name}: {share:.4f} of {counts.total():,} episodes; from {verdict.episodes:,}, {low:.4f} to {high:.4f}")
        within.append(low <= share <= high)
    sys.exit(not all(within))
