from dataclasses import replace

import numpy as np
import pytest
from testkit.tasks import make_task

from ltl_rl_planner import evaluate, train
from ltl_rl_planner.sampling.pooling import find_pool
from ltl_rl_planner.world.dynamics import Dynamics, merge
from ltl_rl_planner.world.simulator import Simulator
from ltl_rl_planner.world.slip import Slip, slippery

SIDE = 40


def hall(folder, **keys):
    """The straight way between the goals is along row 20, with a hazard two rows below it."""
    grid = np.full((SIDE, SIDE), ".", object)
    grid[20, 0], grid[20, -1], grid[22, 18:22] = "a", "b", "h"
    layout = [" ".join(row) for row in grid]
    return make_task(folder, "GF a & GF b & G !h", layout, (20, 1), {"execution_probability": 0.95}, **keys)


def unlike(task, cells, other):
    """The task in a world whose cells have these other dynamics."""
    parts = [
        np.array([each.state_action, each.next_cell, each.probability])[
            :, np.isin(each.state_action // 5, cells) == odd
        ]
        for each, odd in [(task.dynamics, False), (other, True)]
    ]
    return replace(task, dynamics=Dynamics(*merge(*np.hstack(parts)), task.dynamics.flips))


def icy(task, cells, execution_probability=0.3):
    return unlike(task, cells, slippery(task.world, Slip(execution_probability, "others"), task.dynamics.flips))


def test_like_cells_share_their_samples(tmp_path):
    task = hall(tmp_path)
    result = train(task)
    assert result.experience.samples < 40 * task.world.cells * 5
    assert find_pool(task.world, result.experience).cells.all()
    assert result.verdict.policy.lap_cost < 1.005 * result.verdict.best.lap_cost


@pytest.mark.parametrize("seed", range(3))
def test_one_icy_cell_on_the_route_is_found(tmp_path, seed):
    cell = 19 * SIDE + 20
    task = icy(hall(tmp_path, training={"seed": seed}), [cell])
    result = train(task)
    assert np.flatnonzero(~find_pool(task.world, result.experience).cells).tolist() == [cell]
    assert result.verdict.policy.lap_cost < 1.005 * result.verdict.best.lap_cost


def test_a_patch_that_is_a_little_more_slippery_is_found(tmp_path):
    patch = (np.arange(16, 24)[:, None] * SIDE + np.arange(16, 24)).ravel()
    task = icy(hall(tmp_path), patch, 0.8)
    result = train(task)
    apart = np.flatnonzero(~find_pool(task.world, result.experience).cells)
    assert np.isin(patch, apart).all()
    assert result.verdict.policy.lap_cost < 1.01 * result.verdict.best.lap_cost


def test_a_cell_that_sometimes_drops_the_robot_into_the_hazard_is_avoided(tmp_path):
    task = hall(tmp_path)
    truth, cell = task.dynamics, 20 * SIDE + 4
    moves = np.arange(task.world.cells * 5)
    joined = (
        np.append(truth.state_action, moves),
        np.append(truth.next_cell, np.full(len(moves), 22 * SIDE + 19)),
        np.append(0.9 * truth.probability, np.full(len(moves), 0.1)),
    )
    task = unlike(task, [cell], Dynamics(*merge(*joined)))
    result = train(task)
    assert not find_pool(task.world, result.experience).cells[cell]
    assert result.verdict.policy.lap_cost < 1.01 * result.verdict.best.lap_cost


def test_pooled_experience_serves_alone_and_the_verdict_says_so(tmp_path):
    task = hall(tmp_path)
    result = train(task, Simulator(task.world, task.dynamics, 0).sample(np.full(task.world.cells * 5, 25)))
    assert result.policy.shortfall == ()
    assert "cannot tell 1,600 cells apart" in result.describe()
    exact = evaluate(task, result.policy)
    assert exact.policy.lap_cost < 1.01 * exact.best.lap_cost
    assert result.verdict.lower_bounds["first_lap_probability"] <= exact.policy.first_lap_probability
