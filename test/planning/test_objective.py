import json
from pathlib import Path

import numpy as np
import pytest
from testkit.tasks import make_task, random_task

from ltl_rl_planner import load_task, train

PUBLISHED = Path(__file__).parents[2] / "benchmarks" / "tasks"
CERTAIN = {"execution_probability": 1.0}


def walk(task, policy, steps):
    """The steps of a robot whose moves never slip."""
    world, cell, memory, taken = task.world, task.world.start, policy.initial_memory, []
    for _ in range(steps):
        taken.append(step := policy.observe(memory, cell, world.labels(cell)))
        cell, memory = int(world.aims[cell, step.action.value]), step.memory
    return taken


@pytest.mark.parametrize("objective", ["safest", "paper"])
def test_it_takes_the_long_way_round_a_forbidden_lane(tmp_path, objective):
    layout = [". " * 40, "lane " * 39 + ".", "goal " + ". " * 39]
    task = make_task(tmp_path, "F goal & G !lane", layout, world=CERTAIN, objective=objective)
    steps = walk(task, train(task).policy, 81)
    assert not any(step.violated for step in steps)
    assert [step.accepted for step in steps].index(True) == 39 + 2 + 39


@pytest.mark.parametrize("objective", ["safest", "paper"])
def test_a_soft_task_crosses_the_lane_that_it_must_and_goes_round_the_other(tmp_path, objective):
    layout = [". " * 30, "x " * 29 + ".", ". " * 30, "x " * 30, "goal " + ". " * 29]
    task = make_task(tmp_path, "F goal & G !x", layout, world=CERTAIN, objective=objective, soft=True)
    figures = train(task).verdict.policy
    assert (figures.first_lap_violations, figures.first_lap_steps) == pytest.approx((1, 62))


def test_it_aims_at_a_hazard_when_that_is_strictly_safer(tmp_path):
    # Aiming at either side hits a hazard one time in three; going up or down, two.
    world = {"execution_probability": 1 / 3, "slip": "sideways", "can_stay": False}
    result = train(make_task(tmp_path, "!h U g", ["# g* #", "h* . h*", "# g* #"], (1, 1), world))
    assert result.verdict.policy.satisfaction_probability == pytest.approx(2 / 3)


@pytest.mark.parametrize("objective", ["safest", "paper"])
def test_it_never_aims_at_a_violation_when_a_move_elsewhere_is_no_riskier(tmp_path, objective):
    checked = 0
    for seed in range(8):
        task = random_task(tmp_path, seed, objective=objective)
        space, product, policy = task.space, task.true_product, train(task).policy
        aims_badly = space.enter(task.world.aims[space.world_state].T, space.automaton_state).violated
        risk, pairs = product.chance(product.violated), np.arange(space.size)
        actions = space.gather(policy.actions)
        elsewhere = np.where(aims_badly, np.inf, risk)[:4].min(axis=0)
        can_satisfy = ~space.gather(policy.stuck)
        needless = aims_badly[actions, pairs] & (risk[actions, pairs] >= elsewhere) & can_satisfy
        # What is left must be the only way: every way on from there violates the task.
        assert not (needless & can_finish_cleanly(product)).any()
        checked += aims_badly.sum()
    assert checked > 100


def can_finish_cleanly(product):
    can = np.zeros(product.space.size, bool)
    for _ in range(product.space.size):
        can[product.graph.source_of(~product.violated & (product.accepted | can[product.target]))] = True
    return can


def test_among_equally_safe_policies_it_takes_the_short_way_and_then_stands(tmp_path):
    task = make_task(tmp_path, "F a & F b", [". . . . a", ". . . . .", "b . . . ."], world=CERTAIN)
    steps = walk(task, train(task).policy, 11)
    assert [step.finished for step in steps].index(True) == 2 + 6
    assert {step.action.name for step in steps[8:]} == {"STAY"}


def test_it_waits_as_long_as_safety_takes(tmp_path):
    # Going right risks the hazard once in 500. Pushing up against the wall is safe, and takes 1,500 steps.
    world = {"execution_probability": 0.996, "slip": "sideways", "can_stay": False}
    result = train(make_task(tmp_path, "!h U g", [". . g*", "h* h* #"], world=world))
    assert result.verdict.policy.satisfaction_probability == 1
    assert result.verdict.policy.steps_per_lap == pytest.approx(1500)


def test_a_rare_slip_is_found_before_it_is_relied_on(tmp_path):
    layout = ["a . . . b", ". h h h .", ". . . . ."]
    result = train(
        make_task(tmp_path, "GF a & GF b & G !h", layout, world={"execution_probability": 0.9995, "slip": "sideways"})
    )
    assert result.verdict.policy.satisfaction_probability == 1


def test_the_slip_decides_which_rabin_pair_is_met(tmp_path):
    world = {"execution_probability": 1 / 3, "slip": "sideways", "can_stay": False}
    task = make_task(tmp_path, "(FG a | (GF b & FG !a)) & G !c", ["# c* #", "a* . b*", "# c* #"], (1, 1), world)
    assert train(task).verdict.policy.satisfaction_probability == pytest.approx(2 / 3)


def test_a_risky_patrol_goes_on_although_standing_still_is_free_of_violations(tmp_path):
    figures = train(make_task(tmp_path, "GF a & GF b & G !c", ["c c c c", "a . . b", "c c c c"], (1, 0))).verdict.policy
    assert figures.satisfaction_probability == 0
    assert figures.steps_per_lap < 20


def test_a_patrol_keeps_out_of_a_goal_that_it_could_not_leave(tmp_path):
    layout = ["a . . . . . b", ". . . . . . .", ". . . . . . .", "b* . . c . . ."]
    task = make_task(tmp_path, "GF a & GF b & G !c", layout, world={"execution_probability": 0.9})
    assert all(step.action.name != "DOWN" for step in walk(task, train(task).policy, 30))


def test_a_low_battery_sends_the_robot_to_wait_at_the_charger():
    policy = train(load_task("warehouse", {"learner": "model_based"})).policy
    world, memory = policy.world, policy.initial_memory
    cell = int(np.argmax(world.regions["dock"]))
    for _ in range(30):
        step = policy.observe(memory, cell, world.labels(cell * 2) | {"battery_low"})
        cell, memory = int(world.aims[cell, step.action.value]), step.memory
    assert world.labels(cell * 2) == {"charger"}
    assert step.action.name == "STAY"
    assert policy.observe(memory, cell, {"charger"}).action.name != "STAY"


@pytest.mark.parametrize("learner", ["model_based", "reduced_variance"])
def test_published_grids_reach_their_optima(learner):
    for name, optimum in json.loads((PUBLISHED / "optima.json").read_text()).items():
        verdict = train(load_task(PUBLISHED / name, {"learner": learner})).verdict
        assert verdict.best.satisfaction_probability == pytest.approx(optimum, abs=1e-5), name
        assert verdict.policy.satisfaction_probability > optimum - 0.01, name


def test_a_patrol_does_not_cut_its_laps_short_through_a_region_that_it_should_leave_for_good(tmp_path):
    task = make_task(
        tmp_path, "GF a & GF b & FG !c", ["a c c c b", *[". . . . ."] * 3], world={"execution_probability": 0.95}
    )
    policy, world, cell, visited = train(task).policy, task.world, task.world.start, []
    for step in walk(task, policy, 100):
        visited += world.labels(cell := int(world.aims[cell, step.action.value]))
    assert visited.count("c") == 0
    assert visited.count("a") > 3
    assert visited.count("b") > 3
