"""LCRL's frozen lake 4, by episodes from the start cell: LCRL's Q-learning, and this project, on one simulator.

`python -m peers.lake`, in this folder's parent, runs the search that chose SETTINGS.
"""

import contextlib
import io
import itertools
import random
import time
from pathlib import Path

import gymnasium
import numpy as np
from common import score

from ltl_rl_planner import load_task, train_on_env
from ltl_rl_planner.world.simulator import Simulator

TASK = Path(__file__).parents[1] / "tasks" / "lcrl_lake_4.yaml"
SETTINGS = {"learning_rate": 0.9, "epsilon": 0.1, "episode_steps": 300}
GRID = {"learning_rate": [0.9, 0.3, 0.1], "epsilon": [0.1, 0.02], "episode_steps": [4000, 300]}
_LCRL_NAMES = {"g1": "goal1", "g2": "goal2", "g3": "goal3", "g4": "goal4", "u": "unsafe"}


class Lake(gymnasium.Env):
    """An episode ends on an unsafe cell."""

    def __init__(self, task, seed):
        self.world, self.simulator, self.steps = task.world, Simulator(task.world, task.dynamics, seed), 0
        self.observation_space, self.action_space = (
            gymnasium.spaces.Discrete(task.world.cells),
            gymnasium.spaces.Discrete(4),
        )

    def reset(self, *, seed=None, options=None):
        self.cell = self.world.start
        return self.cell, {}

    def step(self, action):
        self.cell, self.steps = self.simulator.step(self.cell, action), self.steps + 1
        return self.cell, 0.0, bool(self.world.regions["u"][self.cell]), False, {}


def ours(seed, steps):
    """Seconds, steps and the exact probability."""
    task = load_task(TASK)
    env = Lake(task, seed)
    training = {"seed": seed, "sample_budget": steps}
    result = train_on_env(env, task.world.labels, task.settings.formula, training=training)
    figures = score(task, lambda state, memory: result.policy.actions[state, memory])
    return result.summary["train_seconds"], env.steps, figures.satisfaction_probability


class _Spent(Exception):
    pass


class _LakeForLcrl:
    def __init__(self, env, steps, checkpoint):
        self.env, self.limit, self.checkpoint, self.action_space = env, steps, checkpoint, list(range(4))
        self.names = [
            _LCRL_NAMES.get(min(env.world.labels(cell), default=""), "safe") for cell in range(env.world.cells)
        ]

    def reset(self):
        self.current_state = [self.env.reset()[0]]

    def step(self, action):
        self.current_state = [self.env.step(action)[0]]
        if self.env.steps % 10_000 == 0 and (self.checkpoint() >= 0.99 or self.env.steps >= self.limit):
            raise _Spent
        return self.current_state

    def state_label(self, state):
        return self.names[state[0]]


def lcrl(seed, steps, settings=SETTINGS):
    """Seconds (scoring left out), steps, and the best exact probability of its greedy policy along the way."""
    from lcrl.automata.frozen_lake_4_5_6 import frozen_lake_4_5_6
    from lcrl.core.lcrl_core import LCRL

    random.seed(seed)
    task = load_task(TASK)
    # LCRL's automaton counts the goals met so far.
    stage, memory = {}, task.automaton.initial
    for goal in range(4):
        stage[memory], memory = goal, task.automaton.successors(task.automaton.letter({f"g{goal + 1}"}))[memory]
    best, scoring = 0.0, 0.0

    def greedy(states, memories):
        rows = (
            learner.Q.get(str([int(state), stage.get(each, 4)]), {0: 0})
            for state, each in zip(states, memories, strict=True)
        )
        return [max(row, key=row.get) for row in rows]

    def checkpoint():
        nonlocal best, scoring
        began = time.perf_counter()
        best = max(best, score(task, greedy).satisfaction_probability)
        scoring += time.perf_counter() - began
        return best

    env = Lake(task, seed)
    world = _LakeForLcrl(env, steps, checkpoint)
    learner = LCRL(world, frozen_lake_4_5_6, 0.95, settings["learning_rate"], False, settings["epsilon"])
    started = time.perf_counter()
    with contextlib.suppress(_Spent), contextlib.redirect_stdout(io.StringIO()):
        learner.train_ql(10**9, settings["episode_steps"])
    return time.perf_counter() - started - scoring, env.steps, best


if __name__ == "__main__":
    for values in itertools.product(*GRID.values()):
        candidate = dict(zip(GRID, values, strict=True))
        print(candidate, np.round(lcrl(100, 300_000, candidate), 3), flush=True)
