from dataclasses import replace

import numpy as np
import pytest
from testkit.tasks import make_task, random_task

from ltl_rl_planner import evaluate, load_task, train
from ltl_rl_planner.analysis.prism import chain_model, world_model
from ltl_rl_planner.world.simulator import Simulator


def quickly(name, **overrides):
    return train(load_task(name, {"learner": "model_based", **overrides}))


def test_the_cases_have_their_known_optima():
    first, second = quickly("case1").verdict, quickly("case2").verdict
    assert first.best.first_pass_probability == pytest.approx(0.548383, abs=1e-6)
    assert first.optimum.first_pass_probability == pytest.approx(0.548361, abs=1e-6)
    assert second.best.first_pass_probability == pytest.approx(0.950719, abs=1e-6)
    assert second.best.first_lap_probability == pytest.approx(0.945894, abs=1e-6)
    assert [first.optimum.paper_return, second.optimum.paper_return] == pytest.approx([-99.98, -124.37], abs=0.005)
    assert "cannot stand still" in first.notes[0]
    assert "every lap has some chance" in second.notes[0]


def test_the_figures_for_a_lap_match_a_long_simulated_run():
    task = load_task("case2", {"learner": "model_based"})
    result, world, simulator = train(task), task.world, Simulator(task.world, task.dynamics, 1)
    labels = [world.labels(cell) for cell in range(world.cells)]
    cell, memory, laps, violations = world.start, result.policy.initial_memory, 0, 0
    for _ in range(100_000):
        step = result.policy.observe(memory, cell, labels[cell])
        cell, memory = simulator.step(cell, step.action.value), step.memory
        laps, violations = laps + step.accepted, violations + step.violated
    assert result.verdict.policy.steps_per_lap == pytest.approx(100_000 / laps, rel=0.02)
    assert result.verdict.policy.violations_per_lap == pytest.approx(violations / laps, rel=0.15)


def test_a_policy_that_hides_is_found_out(tmp_path):
    task = make_task(tmp_path, "F g & G !h", [". . g", ". h ."])
    policy = train(task).policy
    verdict = evaluate(task, replace(policy, actions=np.full_like(policy.actions, 4)))
    assert verdict.policy.satisfaction_probability == 0
    assert verdict.policy.steps_per_lap is None
    assert verdict.shortfall == ("it never completes the task",)
    assert "never satisfies" in verdict.notes[0]


@pytest.mark.parametrize("formula", ["true", "G dock", "F dock", "GF a & G !lane & a -> F dock"])
@pytest.mark.parametrize("learner", ["model_based", "reduced_variance"])
def test_a_task_that_asks_for_nothing_is_met_and_called_so(tmp_path, formula, learner):
    result = train(make_task(tmp_path, formula, ["dock . a lane"], learner=learner))
    assert result.verdict.policy.satisfaction_probability == 1
    assert result.verdict.shortfall == ()
    assert "asks for nothing" in result.describe()
    step = result.policy.observe(result.policy.initial_memory, (0, 0), {"dock"})
    assert step.finished
    assert step.action.name == "STAY"


@pytest.mark.parametrize("formula", ["F a & G !a", "F b", "G a"])
@pytest.mark.parametrize("objective", ["safest", "paper"])
def test_a_hopeless_soft_task_gets_a_verdict_that_says_why(tmp_path, formula, objective):
    task = make_task(tmp_path, formula, [". a # b"], soft=True, objective=objective, learner="reduced_variance")
    verdict = train(task).verdict
    assert verdict.best.satisfaction_probability == 0
    assert verdict.notes[0].startswith("No policy can satisfy the formula: ")


def test_the_confidence_bound_holds_and_is_not_idle(tmp_path):
    task = make_task(tmp_path, "F g & G !h", [". . . .", ". h . h", ". . . g"])
    slack = []
    for seed in range(40):
        result = train(task, Simulator(task.world, task.dynamics, seed).sample(np.full(60, 1000)))
        truth = evaluate(task, result.policy).policy.satisfaction_probability
        slack.append(truth - result.verdict.lower_bounds["satisfaction_probability"])
    assert np.mean(np.array(slack) >= 0) >= 0.95
    assert max(slack) < 0.15


@pytest.mark.parametrize("seed", range(24))
def test_storm_confirms_the_verdict_and_the_optimum(tmp_path, seed):
    storm = pytest.importorskip("testkit.storm", reason="stormpy is not installed", exc_type=ImportError)
    task = random_task(tmp_path, seed, learner="model_based" if seed % 6 else "reduced_variance")
    result, formula = train(task), task.settings.formula
    optimum = storm.storm_probability(world_model(task), formula, tmp_path)
    own = storm.storm_probability(chain_model(task, result.policy), formula, tmp_path, "P")
    assert result.verdict.best.satisfaction_probability == pytest.approx(optimum, abs=1e-5)
    assert result.verdict.policy.satisfaction_probability == pytest.approx(own, abs=1e-5)
    assert own > optimum - 0.01


def test_storm_confirms_a_task_with_a_signal(tmp_path):
    storm = pytest.importorskip("testkit.storm", reason="stormpy is not installed", exc_type=ImportError)
    signals = {"shut": {"on_probability": 0.2, "off_probability": 0.4}}
    task = make_task(
        tmp_path, "F g & G(shut -> !door)", [". door g"], world={"execution_probability": 1}, signals=signals
    )
    # The robot waits until the door is open, and it shuts on the way in one time in five.
    assert storm.storm_probability(world_model(task), task.settings.formula, tmp_path) == pytest.approx(0.8, abs=1e-5)
    assert train(task).verdict.policy.satisfaction_probability == pytest.approx(0.8)


def test_a_certain_success_is_exact_however_long_it_takes(tmp_path):
    layout = [". . . . . . . . #", ". " * 9, ". " * 9, "h . h . . . . h .", ". . . . . . . . h", "h . h . . # . . h"]
    layout += [". a . . . . . # .", ". . . . . . # . .", ". . . . . . . . h"]
    world = {"execution_probability": 0.9, "slip": "sideways", "can_stay": False}
    verdict = train(make_task(tmp_path, "F a & G !h", layout, world=world)).verdict
    assert verdict.policy.satisfaction_probability == pytest.approx(1, abs=1e-3)
    assert verdict.shortfall == ()


@pytest.mark.parametrize("formula", ["GF a & GF b", "GF b & GF a", "(!(a | b) U d) & GF a & GF b"])
def test_a_patrols_first_lap_visits_every_goal(tmp_path, formula):
    figures = train(
        make_task(tmp_path, formula, ["a . . b", ". d . ."], (1, 0), {"execution_probability": 1})
    ).verdict.policy
    assert round(figures.first_lap_steps) >= 4
    assert figures.steps_per_lap == pytest.approx(6)


def test_a_patrol_that_a_trap_must_end_still_has_figures_for_a_lap(tmp_path):
    task = make_task(tmp_path, "GF a & GF b", ["a . b", ". . .", ". . *"], world={"execution_probability": 0.95})
    result = train(task)
    assert 4 < result.verdict.policy.steps_per_lap < 6
    assert 100 < result.verdict.policy.laps_before_stuck < 10_000
    assert "cannot go on" in result.verdict.notes[0]
    assert evaluate(task, replace(result.policy, actions=np.full_like(result.policy.actions, 4))).shortfall


def test_a_policy_that_gets_there_by_wandering_falls_short(tmp_path):
    task = make_task(tmp_path, "F a", [". . . . a"] * 2, world={"execution_probability": 0.7})
    policy = train(task).policy
    verdict = evaluate(task, replace(policy, actions=np.full_like(policy.actions, 3)))
    assert verdict.policy.satisfaction_probability == 1
    assert "loiters" in verdict.shortfall[0]


@pytest.mark.parametrize("tries", [3, 40])
def test_the_bound_allows_for_slips_that_were_never_seen(tmp_path, tries):
    task = make_task(tmp_path, "F a & G !h", [". . . . a", "h h h h ."], world={"execution_probability": 0.9})
    for seed in range(20):
        result = train(task, Simulator(task.world, task.dynamics, seed).sample(np.full(50, tries)))
        truth = evaluate(task, result.policy).policy.satisfaction_probability
        assert result.verdict.lower_bounds["satisfaction_probability"] <= truth
        assert result.policy.shortfall or tries >= 30
