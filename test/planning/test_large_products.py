"""The methods for large products, against direct ones."""

import sys
from dataclasses import asdict

import numpy as np
import pytest
from scipy.sparse import csr_array, eye
from scipy.sparse.linalg import spsolve
from testkit.storm import storm_probability
from testkit.tasks import large_task, make_task

from ltl_rl_planner import evaluate, load_task, train
from ltl_rl_planner.analysis.prism import chain_model, world_model
from ltl_rl_planner.planning.solvers.linear import LEAK, PRECISION, ChainSystem
from ltl_rl_planner.planning.solvers.rows import Rows


def walk(side, drift):
    """On a square, with this much more chance of going right. It ends at the right edge."""
    row, column = np.divmod(state := np.arange(side * side), side)
    steps = [(0, 1, 0.25 + 3 * drift / 4), *((*way, (1 - drift) / 4) for way in [(0, -1), (1, 0), (-1, 0)])]
    matrix = csr_array((side * side,) * 2)
    for down, right, chance in steps:
        target = (row + down).clip(0, side - 1) * side + (column + right).clip(0, side - 1)
        matrix += csr_array((chance * (column + right < side), (state, target)), matrix.shape)
    return matrix


def figures(metrics):
    return {name: value for name, value in asdict(metrics).items() if value is not None}


@pytest.mark.parametrize(("drift", "iterative"), [(0.8, True), (0.3, True), (0.0, False), (-0.02, False)])
def test_a_chain_is_solved_within_its_bound_however_slowly_it_mixes(drift, iterative):
    matrix, amounts = walk(70, drift), np.random.default_rng(0).random((4900, 2))
    rows = Rows(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data)
    system, exact = ChainSystem(rows, np.arange(4900)), (eye(4900) - (1 - LEAK) * matrix).tocsc()
    totals = spsolve(exact, amounts)
    assert np.abs(system.totals(amounts) - totals).max() <= PRECISION * totals.max()
    assert system.visits(amounts[:, 0], 1e-9) == pytest.approx(spsolve(exact.T, amounts[:, 0]), rel=1e-5)
    assert (system.effort < 2) == iterative


@pytest.mark.parametrize(
    "changes",
    [{}, {"formula": "GF shelf_a & GF shelf_b"}, {"world.execution_probability": 0.4}],
    ids=["risky", "safe", "slippery"],
)
def test_a_large_patrol_gets_the_verdict_of_the_direct_methods(changes, monkeypatch):
    task = load_task("warehouse", {"world.cell_size": 0.15, **changes})
    result = train(task)
    for name, module in list(sys.modules.items()):
        if name.startswith("ltl_rl_planner") and hasattr(module, "FEW_STATES"):
            monkeypatch.setattr(module, "FEW_STATES", 10**9)
    direct = evaluate(task, result.policy)
    assert figures(result.verdict.policy) == pytest.approx(figures(direct.policy), rel=1e-5, abs=1e-9)
    assert figures(result.verdict.best) == pytest.approx(figures(direct.best), rel=1e-5, abs=1e-9)
    assert direct.policy.lap_cost <= 1.005 * direct.best.lap_cost


@pytest.mark.parametrize("execution_probability", [0.3, 0.45])
def test_a_large_floor_agrees_with_storm(tmp_path, execution_probability):
    task = large_task(tmp_path, 0, 36, execution_probability=execution_probability)
    result, formula = train(task), task.settings.formula
    best = storm_probability(world_model(task), formula, tmp_path)
    own = storm_probability(chain_model(task, result.policy), formula, tmp_path, "P")
    assert 0.01 < best < 0.9999
    assert result.verdict.best.satisfaction_probability == pytest.approx(best, abs=1e-5)
    assert result.verdict.policy.satisfaction_probability == pytest.approx(own, abs=1e-5)
    assert own > best - 0.01


def test_a_pocket_is_neither_sampled_nor_planned(tmp_path):
    task = make_task(tmp_path, "F g", [". g # . .", ". . # . ."])
    result = train(task)
    tried = result.experience.tries(task.world).reshape(task.world.cells, -1).any(axis=1)
    assert task.world.grid.places[tried].tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert result.policy.observe(result.policy.initial_memory, (0, 3), ()).action is None
    assert result.summary["thin_cells"] == []


def test_progress_moves_through_every_stage_and_can_cancel():
    task, heard = load_task("warehouse", {"world.cell_size": 0.15}), {}
    train(task, progress=lambda stage, fraction: heard.setdefault(stage, []).append(fraction))
    assert list(heard) == ["sampling", "judging"]
    for fractions in heard.values():
        assert fractions == sorted(fractions)
        assert len(set(fractions)) > 3
        assert fractions.index(1) == len(fractions) - 1

    def cancel(stage, fraction):
        if stage == "judging" and fraction > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(task, progress=cancel)
