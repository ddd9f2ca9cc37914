"""Check and time the CUDA path, in under five minutes. It needs torch and Spot, and no ROS.

python benchmarks/gpu.py [large_task.yaml]
"""

import sys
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


def main():
    if not torch.cuda.is_available():
        sys.exit("There is no CUDA device here.")
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    (eager, eager_error), (graph, graph_error) = (timed_steps(torch.device("cuda"), replay) for replay in (False, True))
    print(f"A step: {1e6 * eager:.0f} us eager, {1e6 * graph:.0f} us replayed, {eager / graph:.1f} times faster")
    good = max(eager_error, graph_error) < 1e-3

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
