"""Gao et al.'s primal-dual SAGA update beside Adam, on `deep_q`'s network, which has to generalise.

python experiments/optimisers.py [--seconds 10] [--seeds 3]

Both get the same transitions, targets and processor time, on FlatWorld's second formula. Each takes the best of four
settings, on a further seed. A data point of SAGA is a fixed block of 128 transitions.
"""

import argparse
import time

import gymnasium
import numpy as np
import torch
from testkit.worlds import DISCS, FLAT_FORMULAS, FlatWorld, colours
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from ltl_rl_planner.analysis.rollouts import roll_out
from ltl_rl_planner.environments.stream import EnvStream
from ltl_rl_planner.learning.deep.batches import BATCH_SIZE, Batches
from ltl_rl_planner.learning.deep.deep_q import DeepQ
from ltl_rl_planner.learning.deep.exploration import Gatherer
from ltl_rl_planner.learning.deep.rewards import Heads
from ltl_rl_planner.learning.reduced_variance import Saga
from ltl_rl_planner.logic.tracker import Tracker
from ltl_rl_planner.logic.translate import translate
from ltl_rl_planner.policy.features import choose_features
from ltl_rl_planner.world.replay import Replay

BLOCKS, CPU = 320, torch.device("cpu")


def adam(agent, rate):
    agent.rate.fill_(rate)
    return lambda number, batch: agent.update(batch)


def primal_dual(agent, steps):
    """The saddle point of (18): f = -λ·λ / 2 + λ · δ ∇Q. Here δ ∇Q is the loss's negative gradient."""
    (primal_step, dual_step), weights = steps, list(agent.online.parameters())
    dual = torch.zeros_like(parameters_to_vector(weights))
    dual_table, primal_table = Saga(BLOCKS, dual), Saga(BLOCKS, dual)

    def step(number, batch):
        loss = agent.loss(batch)
        descent = -parameters_to_vector(torch.autograd.grad(loss, weights, create_graph=True))
        dual.add_(dual_table.estimate(number, descent.detach() - dual), alpha=dual_step)  # (22b)
        gradient = parameters_to_vector(torch.autograd.grad(descent @ dual, weights, materialize_grads=True))
        with torch.no_grad():
            vector_to_parameters(
                parameters_to_vector(weights) - primal_step * primal_table.estimate(number, gradient), weights
            )
        agent.follow()

    return step


CANDIDATES = {adam: [3e-4, 1e-3, 3e-3, 1e-2], primal_dual: [(0.03, 0.1), (0.3, 0.01), (0.3, 0.1), (3.0, 0.1)]}


def success(optimiser, setting, seed, seconds):
    """The share of episodes with the task done, and the updates."""
    random, stream = (
        np.random.default_rng(seed),
        EnvStream(gymnasium.vector.SyncVectorEnv([FlatWorld] * 50), colours, {}),
    )
    replay, automaton = Replay("", 2), translate(FLAT_FORMULAS[1], {name for name, *_ in DISCS}).automaton
    Gatherer(stream, replay, 10**6, random).gather(2 * BLOCKS * BATCH_SIZE)
    heads = Heads(automaton, None)
    agent = DeepQ(choose_features(stream.numbers, replay.observations, random), heads, 9, (128, 128), seed, CPU)
    agent.advantage.fill_(0.97)
    (batches := Batches(replay, heads, seed, CPU)).refresh(0.94)
    blocks, step, end, updates = (
        [batches.draw() for _ in range(BLOCKS)],
        optimiser(agent, setting),
        time.process_time() + seconds,
        0,
    )
    while time.process_time() < end:
        step(number := random.integers(BLOCKS), blocks[number])
        updates += 1
        agent.average_in(max(min(10 / updates, 1), 0.005))
    with np.errstate(invalid="ignore"):
        return float(roll_out(stream, Tracker(automaton), agent.q_function(), 100, random).satisfied.mean()), updates


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(1)
    for optimiser, candidates in CANDIDATES.items():
        trials = {each: success(optimiser, each, 100, options.seconds) for each in candidates}
        best = max(trials, key=trials.get)
        print(
            optimiser.__name__,
            trials,
            best,
            [success(optimiser, best, seed, options.seconds) for seed in range(options.seeds)],
            flush=True,
        )
