"""The `deep_q` part of gpu.py. Each function prints its figures, and says whether CUDA did well."""

import time
from functools import partial

import gymnasium
import numpy as np
import torch
from testkit import worlds

from ltl_rl_planner import load_task, train, train_on_env
from ltl_rl_planner.learning.deep.batches import Batches
from ltl_rl_planner.learning.deep.deep_q import DeepQ
from ltl_rl_planner.learning.deep.learner import UNITS, DeepLearner
from ltl_rl_planner.learning.deep.rewards import Heads
from ltl_rl_planner.logic.translate import translate
from ltl_rl_planner.policy.features import choose_features
from ltl_rl_planner.task.schema import TrainingSettings
from ltl_rl_planner.world.replay import Numbers, Replay, Transitions

SEEDS, UPDATES, ACTIONS, DISCOUNT = range(10, 15), 500, 9, 0.94
WORLDS = {
    "FlatWorld": (worlds.FlatWorld, worlds.colours, worlds.FLAT_FORMULAS[0]),
    "LetterWorld": (worlds.LetterWorld, worlds.letter_underfoot, worlds.LETTER_FORMULAS[0]),
    "The maze": (worlds.Maze, worlds.maze_labels, worlds.MAZE_FORMULA),
}


def random_problem(numbers, seed):
    random, rows = np.random.default_rng(seed), 100_000
    replay = Replay("", numbers)
    source = replay.add_observations(random.uniform(-1, 1, (rows, numbers)))
    labels = replay.label_numbers([frozenset(each) for each in random.choice(["", "a", "b", "c"], rows)])
    replay.add(Transitions(source, random.integers(ACTIONS, size=rows), np.roll(source, 1), labels, 0, 1))
    ones = np.ones(numbers)
    features = choose_features(Numbers(-ones, ones, ones < 0, ones > 0), replay.observations, random)
    return replay, features, Heads(translate("F(a & F(b & F c))", "abc").automaton, None)


def cpu_update_seconds(replay, features, heads, threads):
    """The bare update, since a training would choose its own number of threads."""
    cpu, usual = torch.device("cpu"), torch.get_num_threads()
    agent, batches = DeepQ(features, heads, ACTIONS, (UNITS, UNITS), 0, cpu), Batches(replay, heads, 0, cpu)
    batches.refresh(DISCOUNT)
    torch.set_num_threads(threads)
    for count in 50, UPDATES:
        started = time.perf_counter()
        for _ in range(count):
            agent.update(batches.draw())
    torch.set_num_threads(usual)
    return (time.perf_counter() - started) / UPDATES


def cuda_update_seconds(replay, features, heads):
    """As a training makes it, with the refresh of the buffer and the moving average."""
    learner = DeepLearner(replay, features, heads, ACTIONS, TrainingSettings(device="cuda"))
    learner.train(50, 0, DISCOUNT, 0.9)
    learner.q_function()
    started = time.perf_counter()
    learner.train(UPDATES, 50, DISCOUNT, 0.9)
    assert np.isfinite(learner.q_function().weight).all()  # Reading the weights waits for the device.
    return (time.perf_counter() - started) / UPDATES


def updates():
    """Two cores are used as one thread or as two, whichever is quicker."""
    good = True
    for numbers in 2, 637:
        timers = partial(cpu_update_seconds, threads=1), partial(cpu_update_seconds, threads=2), cuda_update_seconds
        problems = (random_problem(numbers, seed) for seed in SEEDS)
        one, two, cuda = 1e6 * np.mean([[timer(*problem) for timer in timers] for problem in problems], axis=0)
        print(
            f"An update on {numbers} numbers: {one:.0f} us on one thread, {two:.0f} us on two, {cuda:.0f} us on CUDA, "
            f"{min(one, two) / cuda:.1f} times faster"
        )
        good &= min(one, two) >= 5 * cuda
    return good


def trainings():
    good = True
    for name, (make, labels, formula) in WORLDS.items():
        cpu, cuda = (
            train_on_env(gymnasium.vector.SyncVectorEnv([make] * 16), labels, formula, training={"device": device})
            for device in ("cpu", "cuda")
        )
        good &= show(name, cpu, cuda, "satisfaction_probability") >= 0.98
    cpu, cuda = (train(load_task("case1", {"learner": "deep_q", "training.device": each})) for each in ("cpu", "cuda"))
    return show("Case 1", cpu, cuda, "paper_return") >= 1.03 * cuda.verdict.optimum.paper_return and good


def show(name, cpu, cuda, figure):
    """It gives CUDA's figure."""
    for result in cpu, cuda:
        summary, value = result.summary, getattr(result.verdict.policy, figure)
        print(
            f"{name} on {summary['device']}: {summary['train_seconds']:.1f} s, {summary['updates']:,} updates, "
            f"{figure} {value:.4f}"
        )
    return value
