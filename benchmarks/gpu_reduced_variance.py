"""The `reduced_variance` part of gpu.py. Each function prints its figures, and says whether CUDA did well."""

import time

import torch

from ltl_rl_planner import load_task, train
from ltl_rl_planner.learning.network import QNetwork
from ltl_rl_planner.learning.reduced_variance import PrimalDual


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


def steps():
    (eager, eager_error), (graph, graph_error) = (timed_steps(torch.device("cuda"), replay) for replay in (False, True))
    print(f"A step: {1e6 * eager:.0f} us eager, {1e6 * graph:.0f} us replayed, {eager / graph:.1f} times faster")
    return max(eager_error, graph_error) < 1e-3


def trainings(files):
    """Each is timed on its second run, since the first loads kernels and compiles."""
    tasks = [("case1", {}), ("case2", {}), ("case2", {"objective": "safest"}), ("warehouse", {})]
    tasks += [("warehouse", {"world.cell_size": 0.1}), *((file, {}) for file in files)]
    good = True
    for name, changes in tasks:
        *first, cpu, cuda = (
            train(load_task(name, {**changes, "learner": "reduced_variance", "training.device": device}))
            for device in ("cpu", "cuda") * 2
        )
        times = [result.summary["train_seconds"] for result in (cpu, cuda, *first)]
        costs = [result.verdict.policy.lap_cost for result in (cpu, cuda)]
        good &= cuda.summary["converged"] and not cuda.verdict.shortfall and costs[1] <= 1.01 * costs[0]
        print(
            f"{name} {changes}, {len(cpu.weights['embedding']):,} rows: CPU {times[0]:.2f} s, CUDA {times[1]:.2f} s "
            f"(at first {times[2]:.2f}, {times[3]:.2f}); lap cost {costs[0]:.1f}, {costs[1]:.1f}"
        )
    return good
