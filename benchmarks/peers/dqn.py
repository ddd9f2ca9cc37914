"""Stable-Baselines3's DQN on a task's product, with the same layer sizes and the same freedom to sample any state.

`python -m peers.dqn`, in this folder's parent, tries each candidate for 22 s on case 1. The first is the best.
"""

import time

import gymnasium
import numpy as np
import torch
from common import score
from stable_baselines3 import DQN

from ltl_rl_planner import load_task
from ltl_rl_planner.planning.objectives import plan
from ltl_rl_planner.world.simulator import Simulator

NAMES = "reward_scale", "learning_rate", "batch_size", "target_update_interval"
CANDIDATES = [
    (0.1, 3e-4, 64, 400),
    (1, 3e-4, 64, 400),
    (0.03, 1e-4, 64, 200),
    (0.01, 1e-3, 64, 400),
    (0.01, 1e-4, 64, 400),
    (0.03, 3e-4, 64, 400),
    (0.01, 1e-4, 256, 200),
    (0.01, 3e-4, 64, 400),
]
SETTINGS = dict(zip(NAMES, CANDIDATES[0], strict=True))
STEPS_BETWEEN_SCORES = 4000


class EvenSamples(gymnasium.Env):
    """Every episode is one move from a random pair. A truncated episode is bootstrapped, so nothing is lost."""

    def __init__(self, task, seed, reward_scale):
        self.task, self.rewards, self.reward_scale = task, task.prices, reward_scale
        # Streams of its own: DQN draws actions from the plain seed, and would pair each state with one action.
        self.random, outcomes = np.random.default_rng(seed).spawn(2)
        self.simulator = Simulator(task.world, task.dynamics, outcomes)
        one_hot = (
            np.eye(task.world.states)[task.space.world_state],
            np.eye(task.automaton.states)[task.space.automaton_state],
        )
        self.features = np.hstack(one_hot).astype(np.float32)
        self.observation_space = gymnasium.spaces.Box(0, 1, self.features.shape[1:])
        self.action_space = gymnasium.spaces.Discrete(task.space.actions)

    def reset(self, *, seed=None, options=None):
        self.product_state = self.random.integers(self.task.space.size)
        return self.features[self.product_state], {}

    def step(self, action):
        space = self.task.space
        outcome = space.enter(
            self.simulator.step(space.world_state[self.product_state], int(action)),
            space.automaton_state[self.product_state],
        )
        reward = self.rewards.of(outcome) * self.reward_scale
        return self.features[outcome.product_state], float(reward), bool(outcome.accepted), not outcome.accepted, {}


def time_to_one_percent(name, seed, seconds, settings=SETTINGS):
    """Processor seconds of training (scoring left out), samples, and the least distance from the optimal return."""
    torch.set_num_threads(1)
    task = load_task(name)
    optimum = plan(task.true_product, "paper", task.prices).actions
    best = score(task, lambda *_: optimum).paper_return
    settings = dict(settings)
    env = EvenSamples(task, seed, settings.pop("reward_scale"))
    model = DQN(
        "MlpPolicy",
        env,
        gamma=task.rewards.discount,
        exploration_final_eps=1.0,
        learning_starts=250 * task.space.size,
        train_freq=8,
        policy_kwargs={"net_arch": [400, 300]},
        seed=seed,
        device="cpu",
        **settings,
    )
    spent, distance = 0.0, np.inf
    while spent < seconds and distance > 0.01:
        started = time.process_time()
        model.learn(STEPS_BETWEEN_SCORES, reset_num_timesteps=False)
        spent += time.process_time() - started
        reached = score(task, lambda *_: model.predict(env.features, deterministic=True)[0]).paper_return
        distance = min(distance, reached / best - 1)
    return spent, model.num_timesteps, distance


if __name__ == "__main__":
    for values in CANDIDATES:
        candidate = dict(zip(NAMES, values, strict=True))
        print(candidate, time_to_one_percent("case1", 100, 22, candidate), flush=True)
