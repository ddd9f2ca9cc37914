import numpy as np
import pytest
from testkit.tasks import make_task

from ltl_rl_planner import Experience, InputError
from ltl_rl_planner.world.simulator import Simulator
from ltl_rl_planner.world.slip import estimate_slip

OPEN = [". . .", ". . .", ". . g"]


def outcomes(task, place, action, batch=True):
    world, grid = task.world, task.world.grid
    simulator, cell, action = Simulator(world, task.dynamics, 0), grid.number(*place), world.actions.index(action)
    if batch:
        tries = np.zeros((world.cells, len(world.actions)), int)
        tries[cell, action] = 20_000
        found = simulator.sample(tries.ravel())
        cells, counts = found.next_cell, found.count
    else:
        cells, counts = np.unique([simulator.step(cell, action) for _ in range(20_000)], return_counts=True)
    return {tuple(grid.places[cell].tolist()): count / 20_000 for cell, count in zip(cells, counts, strict=True)}


@pytest.mark.parametrize("batch", [True, False])
def test_the_commanded_move_is_made_seven_times_in_ten(tmp_path, batch):
    seen = outcomes(make_task(tmp_path, "F g", OPEN), (1, 1), "UP", batch)
    assert seen == pytest.approx({(0, 1): 0.7, (1, 2): 0.1, (2, 1): 0.1, (1, 0): 0.1}, abs=0.015)


def test_a_sideways_slip_never_goes_back(tmp_path):
    seen = outcomes(make_task(tmp_path, "F g", OPEN, world={"slip": "sideways"}), (1, 1), "RIGHT")
    assert seen == pytest.approx({(1, 2): 0.7, (0, 1): 0.15, (2, 1): 0.15}, abs=0.015)


def test_walls_traps_and_stay_hold_the_robot(tmp_path):
    task = make_task(tmp_path, "F g", [". # t*", ". . g"])
    assert outcomes(task, (0, 0), "RIGHT") == pytest.approx({(0, 0): 0.9, (1, 0): 0.1}, abs=0.015)
    assert outcomes(task, (0, 2), "DOWN") == {(0, 2): 1}
    assert outcomes(task, (1, 1), "STAY") == {(1, 1): 1}


def sample_evenly(task, tries, seed=0):
    return Simulator(task.world, task.dynamics, seed).sample(np.full(task.world.cells * len(task.world.actions), tries))


def test_a_seed_repeats_and_another_does_not(tmp_path):
    task = make_task(tmp_path, "F g", OPEN)
    first, again, other = (sample_evenly(task, 500, seed).count.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_experience_survives_a_file_and_new_labels_but_not_a_new_floor(tmp_path):
    task = make_task(tmp_path, "F g", OPEN)
    saved = sample_evenly(task, 50)
    saved.save(tmp_path / "moves.npz", task.world)
    loaded = Experience.load(tmp_path / "moves.npz", make_task(tmp_path, "F k", [". k .", ". . .", ". . ."]).world)
    assert all(map(np.array_equal, vars(saved).values(), vars(loaded).values()))
    assert (saved + loaded).samples == 2 * 50 * 9 * 5
    with pytest.raises(InputError, match=r"moves\.npz: it was recorded in another world"):
        Experience.load(tmp_path / "moves.npz", make_task(tmp_path, "F g", [". . .", ". # .", ". . g"]).world)


@pytest.mark.parametrize(("probability", "kind"), [(0.85, "others"), (0.6, "sideways")])
def test_the_slip_is_recovered_from_moves(tmp_path, probability, kind):
    task = make_task(tmp_path, "F g", OPEN, world={"execution_probability": probability, "slip": kind})
    slip = estimate_slip(task.world, sample_evenly(task, 200))
    assert slip.execution_probability == pytest.approx(probability, abs=0.02)
    assert slip.kind == kind


def test_a_robot_that_never_slipped_is_not_taken_for_perfect(tmp_path):
    task = make_task(tmp_path, "F g", OPEN)
    up_from_the_middle = Experience.of(np.array([4 * 5]), np.array([1]), np.array([98]))
    # Laplace's rule of succession: (98 + 1) / (98 + 2).
    assert estimate_slip(task.world, up_from_the_middle) == (pytest.approx(0.99, abs=1e-4), "others")
