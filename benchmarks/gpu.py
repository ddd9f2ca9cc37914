"""Check and time the CUDA path, in under five minutes. It needs torch and Spot, and no ROS.

python benchmarks/gpu.py [large_task.yaml]
"""

import sys
import time

import numpy as np
import torch

from ltl_rl_planner import load_task, train
from ltl_rl_planner.learning.deep.learner import DeepLearner
from ltl_rl_planner.learning.deep.rewards import Heads
from ltl_rl_planner.learning.network import QNetwork
from ltl_rl_planner.learning.reduced_variance import PrimalDual
from ltl_rl_planner.logic.translate import translate
from ltl_rl_planner.policy.features import choose_features
from ltl_rl_planner.task.schema import TrainingSettings
from ltl_rl_planner.world.replay import Numbers, Replay, Transitions


def timed_steps(device, replay):
    """Seconds for a step of a network of case 2's size, and its outputs after them."""
    target = torch.rand(100, 44, generator=torch.Generator().manual_seed(0)).to(device)
    optimiser = PrimalDual(QNetwork(100, (400, 300), 44, 0, device), torch.ones_like(target), seed=0)

    def run_pass():
        if replay:
            return optimiser.run_pass(target)
        for block in range(len(optimiser.blocks)):
            optimiser.step(block, target)

    for _ in range(5):
        run_pass()
    torch.cuda.synchronize()
    torch.cuda.set_sync_debug_mode("error")  # A step that waits for the host raises.
    started = time.perf_counter()
    for _ in range(200):
        run_pass()
    torch.cuda.set_sync_debug_mode("default")
    torch.cuda.synchronize()
    seconds = (time.perf_counter() - started) / 200 / len(optimiser.blocks)
    return seconds, float((optimiser.network.outputs() - target).abs().max())


def deep_update_seconds(device, numbers):
    """Of an update of `deep_q`, on random transitions. The CPU gets two threads."""
    random, rows = np.random.default_rng(0), 100_000
    replay = Replay("", numbers)
    source = replay.add_observations(random.uniform(-1, 1, (rows, numbers)))
    labels = replay.label_numbers([frozenset(each) for each in random.choice(["", "a", "b", "c"], rows)])
    replay.add(Transitions(source, random.integers(9, size=rows), np.roll(source, 1), labels, 0 * source, np.ones(1)))
    ones = np.ones(numbers)
    features = choose_features(Numbers(-ones, ones, ones < 0, ones > 0), replay.observations, random)
    heads = Heads(translate("F(a & F(b & F c))", "abc").automaton, None)
    learner = DeepLearner(replay, features, heads, 9, TrainingSettings(device=device))
    torch.set_num_threads(2)
    learner.train(50, 0, 0.94, 0.9)
    learner.q_function()
    started = time.perf_counter()
    learner.train(1000, 50, 0.94, 0.9)
    assert np.isfinite(learner.q_function().weight).all()  # Reading the weights waits for the device.
    return (time.perf_counter() - started) / 1000


def deep_q_is_good():
    good = True
    for numbers in 2, 637:
        cpu, cuda = (deep_update_seconds(device, numbers) for device in ("cpu", "cuda"))
        print(f"An update of deep_q on {numbers} numbers: {1e6 * cpu:.0f} us on the CPU, {1e6 * cuda:.0f} us on CUDA")
        good &= cpu >= 5 * cuda
    verdict = train(load_task("case1", {"learner": "deep_q", "training.device": "cuda"})).verdict
    print(f"deep_q on case 1: a return of {verdict.policy.paper_return:.2f}, of {verdict.optimum.paper_return:.2f}")
    return good and verdict.policy.paper_return > 1.03 * verdict.optimum.paper_return


def main():
    if not torch.cuda.is_available():
        sys.exit("There is no CUDA device here.")
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    (eager, eager_error), (graph, graph_error) = (timed_steps(torch.device("cuda"), replay) for replay in (False, True))
    print(f"A step: {1e6 * eager:.0f} us eager, {1e6 * graph:.0f} us replayed, {eager / graph:.1f} times faster")
    good = deep_q_is_good() and max(eager_error, graph_error) < 1e-3

    tasks = [("case1", {}), ("case2", {}), ("case2", {"objective": "safest"}), ("warehouse", {})]
    tasks += [("warehouse", {"world.cell_size": 0.1}), *((file, {}) for file in sys.argv[1:])]
    for name, changes in tasks:
        results = [train(load_task(name, {**changes, "training.device": device})) for device in ("cpu", "cuda")]
        times = [result.summary["train_seconds"] for result in results]
        costs = [result.verdict.policy.lap_cost for result in results]
        good &= results[1].summary["converged"] and not results[1].verdict.shortfall and costs[1] <= 1.01 * costs[0]
        rows = len(results[0].weights["embedding"])
        print(
            f"{name} {changes}, {rows:,} rows: CPU {times[0]:.2f} s, CUDA {times[1]:.2f} s; "
            f"lap cost {costs[0]:.1f}, {costs[1]:.1f}"
        )
    sys.exit(0 if good else "The CUDA path is not as good as the CPU's.")


if __name__ == "__main__":
    main()
