"""Metrics 1 to 7 of Gao et al."""

import time
from dataclasses import replace
from importlib import import_module
from unittest.mock import patch

import numpy as np
import torch
from plotting import SEEDS, TUNING_SEED, band, each, panels

from ltl_rl_planner import load_task, train
from ltl_rl_planner.analysis.metrics import measure
from ltl_rl_planner.learning.momentum import Momentum
from ltl_rl_planner.learning.network import QNetwork
from ltl_rl_planner.learning.reduced_variance import PrimalDual
from ltl_rl_planner.learning.sgd import Sgd
from ltl_rl_planner.learning.targets import Targets, lay_out
from ltl_rl_planner.planning.objectives import plan
from ltl_rl_planner.planning.product import build_product
from ltl_rl_planner.planning.solvers.policy_iteration import evaluate
from ltl_rl_planner.report.pictures import policy_figure, save, world_figure
from ltl_rl_planner.world.simulator import Simulator

TRIES = 1000  # Of each cell and move: every learner gets the same samples for a seed.
# Each method's step is the best of three on one further seed. Tabular learning has none to tune.
STEPS = {
    "reduced_variance": ("reduced_variance.PRIMAL_STEP", [0.5, 0.7, 1.0]),
    "sgd": ("sgd.STEP", [0.7, 1.0, 1.3]),
    "momentum": ("sgd.STEP", [0.7, 1.0, 1.3]),
    "coupled": ("coupled.SLOW_STEP", [0.3, 0.5, 0.8]),
    "tabular": (None, [None]),
    "as printed": (None, [1e-11, 1e-9, 1e-7]),
}
PRINTED = {"enabled": True, "transitions": 300, "steps": 1500}


def samples(task, seed):
    return Simulator(task.world, task.dynamics, seed).sample(np.full(task.world.cells * task.space.actions, TRIES))


def learning_run(case, method, step, seed):
    """[points, 3]: transitions used, seconds, and the greedy policy's exact distance from the optimal return."""
    changes = {"training.seed": seed, "learner": method, "training.max_passes": 1000}
    if method == "as printed":
        printed = PRINTED | {"primal_step": step, "growing_batch": case == "case2"}
        changes |= {"learner": "reduced_variance", "training.printed": printed}
    task = load_task(case, changes)
    experience, constant = samples(task, seed), STEPS.get(method, [None])[0]
    import_module(f"ltl_rl_planner.learning.{task.settings.learner}")
    with patch(f"ltl_rl_planner.learning.{constant or 'sgd.STEP'}", step):
        result = train(task, experience)
    product, space = task.true_product, task.space
    best = measure(product, plan(product, "paper", task.prices).actions, task.prices).paper_return
    used = PRINTED["transitions"] if method == "as printed" else experience.samples
    points = [(point.passes, point.seconds, point.actions) for point in result.curve]
    points = points or [(1, result.summary["train_seconds"], space.gather(result.policy.actions))]
    return np.array([(n * used, t, measure(product, a, task.prices).paper_return / best - 1) for n, t, a in points])


def arrival(run):
    """The point from which the distance stays within 1%, or infinities."""
    later = np.flatnonzero(run[:, 2] > 0.01).max(initial=-1) + 1
    return run[later] if later < len(run) else np.array([np.inf, np.inf, run[-1, 2]])


def comparison(case, path):
    scales = {"xscale": "log", "yscale": "log", "ylabel": "distance from the optimal return"}
    figure, axes = panels({"xlabel": "transitions used", **scales}, {"xlabel": "seconds", **scales})
    for method, (_, steps) in [*STEPS.items(), ("model_based", (None, [None]))]:
        trials = each(learning_run, [(case, method, step, TUNING_SEED) for step in steps])
        step = steps[min(range(len(steps)), key=lambda at: (arrival(trials[at])[0], trials[at][-1, 2]))]
        runs = each(learning_run, [(case, method, step, seed) for seed in SEEDS])
        for column, panel in enumerate(axes):
            least = min(run[run[:, 0] > 0, column].min() for run in runs)
            x = np.geomspace(least, 1.5 * max(run[-1, column] for run in runs), 80)
            band(panel, x, [np.interp(x, run[:, column], run[:, 2]).clip(1e-4) for run in runs], method)
        used, seconds, _ = np.median([arrival(run) for run in runs], axis=0)
        final = [run[-1, 2] for run in runs]
        print(
            f"{case}, {method} (step {step}): {sum(each <= 0.01 for each in final)} of 10 within 1%, after a median of "
            f"{used:.3g} transitions and {seconds:.3g} s; final distance {np.median(final):.2%}"
        )
    save(figure, path)


def evaluation_run(kind, seed):
    """Section 5.3. [passes, 2]: seconds, and the mean squared error against the truth (30) of a fixed policy."""
    torch.set_num_threads(1)
    task, cpu = load_task("case2"), torch.device("cpu")
    true_objective, solution = plan(task.true_product, "paper", task.prices)
    truth = evaluate(true_objective.mdp, solution.actions).values
    estimated = build_product(task.space, samples(task, seed).estimate(task.world, task.dynamics.flips))
    objective = plan(estimated, "paper", task.prices).objective
    only_the_policy = np.arange(task.space.actions)[:, None] == solution.actions
    objective = replace(objective, mdp=replace(objective.mdp, allowed=objective.mdp.allowed & only_the_policy))
    targets = Targets(objective, heads := lay_out(objective, 240), cpu)
    network = QNetwork(heads.shape[0], (400, 300), heads.shape[1], seed, cpu)
    optimiser, started, rows = kind(network, targets.mask, seed), time.perf_counter(), []
    for _ in range(300):
        costs = targets.read(network.outputs())[0]
        rows.append((time.perf_counter() - started, np.mean((costs.numpy() + truth) ** 2)))
        optimiser.run_pass(targets.build(costs, 1).outputs)
    return np.array(rows)


def policy_evaluation(path):
    scales = {"yscale": "log", "ylabel": "mean squared error of the values"}
    figure, axes = panels({"xlabel": "transitions used", **scales}, {"xlabel": "seconds", **scales})
    for name, kind in ("reduced_variance", PrimalDual), ("sgd", Sgd), ("momentum", Momentum):
        runs = np.array(each(evaluation_run, [(kind, seed) for seed in SEEDS]))
        seconds, error = np.median(runs, axis=0).T
        band(axes[0], np.arange(len(error)) * 400 * TRIES, runs[:, :, 1], name)
        band(axes[1], seconds, runs[:, :, 1], name)
        below = int(np.argmax(error < 100))
        print(
            f"Policy evaluation, {name}: error under 100 after {below} passes and {seconds[below]:.2f} s; "
            f"finally {error[-1]:.1f}"
        )
    save(figure, path)


def reproduce(folder):
    for case, (world, policy, curves) in {"case1": (1, 3, 4), "case2": (2, 5, 6)}.items():
        scene = train(case).scene
        save(world_figure(scene), folder / f"gao{world}.png")
        save(policy_figure(scene), folder / f"gao{policy}.png")
        comparison(case, folder / f"gao{curves}.png")
    policy_evaluation(folder / "gao7.png")
