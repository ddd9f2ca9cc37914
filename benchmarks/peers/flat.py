"""The time to 0.95 on one FlatWorld formula: `deep_q`, and Stable-Baselines3's DQN and PPO on the product.

python -m peers.flat [--seconds 60] [--tune 25], in this folder's parent

The peers see the position and the automaton's state, and are paid for each stage of the task. Each first tries its
candidates on another seed. Times are processor seconds on one thread, with the scoring left out. All are
scored each time that they have trained a quarter as long again.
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
        {"learning_rate": rate, "gamma": gamma, "n_steps": steps, "target_update_interval": interval}
        | {"batch_size": 256, "train_freq": 2, "learning_starts": 10_000}
        | {"exploration_final_eps": 0.2, "exploration_fraction": 0.01}
        for rate, gamma, steps, interval in [
            (1e-3, 0.95, 1, 2000),
            (3e-4, 0.98, 1, 2000),
            (2e-3, 0.95, 1, 500),
            (1e-3, 0.95, 4, 2000),
            (2e-3, 0.98, 4, 500),
            (3e-3, 0.9, 4, 1000),
        ]
    ],
    PPO: [
        {"learning_rate": rate, "gamma": 0.98, "n_steps": 256, "batch_size": 512, "ent_coef": entropy}
        for rate, entropy in [(2e-3, 0.003), (5e-4, 0.003), (2e-3, 0.03)]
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
        while time.process_time() - began < max(1, spent / 4):
            model.learn(4096, reset_num_timesteps=False)
        spent, best = spent + time.process_time() - began, max(best, success(model))
    return spent, model.num_timesteps, best


def ours(seed):
    """It trains afresh for longer and longer. Its clock stops at the last update."""
    for updates in np.geomspace(100, 10_000, 21).astype(int).tolist():
        began, env, bursts = time.process_time(), gymnasium.vector.SyncVectorEnv([FlatWorld] * 16), []

        def time_burst(stage, share, bursts=bursts):
            if stage == "learning" and share < 1:
                bursts.append(time.process_time())

        training = {"seed": seed, "max_updates": updates}
        result = train_on_env(env, colours, FLAT_FORMULAS[0], training=training, progress=time_burst)
        if result.verdict.policy.satisfaction_probability >= 0.95:
            break
    return bursts[-1] - began, result.summary["samples"], result.verdict.policy.satisfaction_probability


def show(name, runs):
    seconds, steps, _ = np.mean(runs, axis=0)
    print(f"{name}: {seconds:.2f} s and {steps:,.0f} steps. Each seed's, and its success: {np.round(runs, 2).tolist()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--tune", type=float, default=25)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(1)
    seeds = range(10, 10 + options.seeds)
    show("deep_q", [ours(seed) for seed in seeds])
    for kind, candidates in CANDIDATES.items():
        trials = [peer(kind, each, 100, options.tune) for each in candidates]
        chosen = candidates[
            max(range(len(trials)), key=lambda at: (round(min(trials[at][2], 0.96), 3), -trials[at][0]))
        ]
        print(kind.__name__, trials, chosen, flush=True)
        show(kind.__name__, [peer(kind, chosen, seed, options.seconds) for seed in seeds])
