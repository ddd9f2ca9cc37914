"""The time to 0.95 on one FlatWorld formula: `deep_q`, and Stable-Baselines3's DQN and PPO on the product.

python -m peers.flat [--seconds 150] [--tune 40], in this folder's parent

The peers see the position and the automaton's state, and are paid for each stage of the task. Each first tries its
candidates on another seed. Times are processor seconds on one thread, with the scoring left out.
"""

import argparse
import time

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv
from testkit.worlds import FLAT_FORMULAS, FlatWorld, colours

from ltl_rl_planner import train_on_env

STAGES = [{"red", "magenta"}, {"blue", "green"}, {"yellow"}]  # Of the first formula.
CANDIDATES = {
    DQN: [
        {"learning_rate": rate, "gamma": gamma, "batch_size": 256, "target_update_interval": 2000, "train_freq": 2}
        | {"exploration_final_eps": 0.2, "exploration_fraction": 0.01, "learning_starts": 10_000}
        for rate, gamma in [(1e-3, 0.95), (3e-4, 0.98)]
    ],
    PPO: [
        {"learning_rate": rate, "gamma": 0.98, "n_steps": 256, "batch_size": 512, "ent_coef": 0.003}
        for rate in (2e-3, 5e-4)
    ],
}


class Product(FlatWorld):
    observation_space = gymnasium.spaces.Box(-2.1, 2.1, (5,))

    def reset(self, *, seed=None, options=None):
        self.stage = 0
        return self._with_stage(super().reset(seed=seed)[0]), {}

    def step(self, action):
        position, _, outside, late, _ = super().step(action)
        self.stage += (gained := STAGES[self.stage] <= colours(position))
        return self._with_stage(position), float(gained), outside or self.stage == len(STAGES), late, {}

    def _with_stage(self, position):
        return np.append(position, np.arange(3) == self.stage).astype(np.float32)


def success(model):
    """The better of its greedy and its stochastic policy."""
    shares = []
    for greedy in True, False:
        envs = [Product() for _ in range(100)]
        running = {env: env.reset(seed=seed)[0] for seed, env in enumerate(envs)}
        while running:
            actions = model.predict(np.array(list(running.values())), deterministic=greedy)[0]
            steps = {env: env.step(action) for env, action in zip(running, actions, strict=True)}
            running = {env: step[0] for env, step in steps.items() if not (step[2] or step[3])}
        shares.append(
            np.mean([env.stage / len(STAGES) for env in envs]) / 100 + np.mean([env.stage == 3 for env in envs])
        )
    return max(shares)


def peer(kind, settings, seed, seconds):
    """Its seconds, its steps, and its best success. A hundredth of the stages reached is added, to break ties."""
    model = kind(
        "MlpPolicy",
        DummyVecEnv([Product] * 16),
        policy_kwargs={"net_arch": [128, 128]},
        seed=seed,
        device="cpu",
        **settings,
    )
    spent = best = 0.0
    while spent < seconds and best < 0.96:
        began = time.process_time()
        while time.process_time() - began < 5:
            model.learn(8192, reset_num_timesteps=False)
        spent, best = spent + time.process_time() - began, max(best, success(model))
    return spent, model.num_timesteps, best


def ours(seed):
    for updates in 1000, 2000, 4000, 8000:
        began, env = time.process_time(), gymnasium.vector.SyncVectorEnv([FlatWorld] * 16)
        judging = []
        result = train_on_env(
            env,
            colours,
            FLAT_FORMULAS[0],
            training={"seed": seed, "max_updates": updates},
            progress=lambda stage, _, at=judging: stage == "judging" and at.append(time.process_time()),
        )
        if result.verdict.policy.satisfaction_probability >= 0.95:
            break
    return judging[0] - began, result.summary["samples"], result.verdict.policy.satisfaction_probability


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=150)
    parser.add_argument("--tune", type=float, default=40)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    for seed in range(options.seeds):
        print("deep_q", seed, ours(seed), flush=True)
    for kind, candidates in CANDIDATES.items():
        trials = [peer(kind, each, 100, options.tune) for each in candidates]
        chosen = candidates[max(range(len(trials)), key=lambda at: (round(trials[at][2], 3), -trials[at][0]))]
        print(kind.__name__, trials, chosen, flush=True)
        for seed in range(options.seeds):
            print(kind.__name__, seed, peer(kind, chosen, seed, options.seconds), flush=True)
