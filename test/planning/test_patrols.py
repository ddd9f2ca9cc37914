"""Patrols, errands and responses under `safest`. The files are in patrols/."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from testkit.patrols import PRICE, best_round_cost, random_patrol
from testkit.tasks import make_task

from ltl_rl_planner import InputError, evaluate, load_task, train
from ltl_rl_planner.cli import main
from ltl_rl_planner.task import decomposition
from ltl_rl_planner.world.simulator import Simulator

CASES = Path(__file__).with_name("patrols")
CERTAIN = {"execution_probability": 1}
both_learners = pytest.mark.parametrize("learner", ["auto", "model_based"])


def trained(name, learner="model_based", **changes):
    result = train(load_task(CASES / f"{name}.yaml", {"learner": learner, **changes}))
    assert not result.verdict.shortfall
    return result


def drive(task, policy, steps):
    """A seeded run: the labels and the step of each move."""
    simulator, world = Simulator(task.world, task.dynamics, 0), task.world
    state, memory = world.start_state, policy.initial_memory
    for _ in range(steps):
        step = policy.observe(memory, world.encoding.cell(state), labels := world.labels(state))
        yield labels, step
        state, memory = simulator.step(state, step.action.value), step.memory


@both_learners
@pytest.mark.parametrize(
    ("name", "steps", "violations"),
    [
        ("lap_end_hazard", 22.9, 0.002225),
        ("two_bays", 6.39, 0),
        ("myopic_steps", 2, 0),
        ("adjacent", 2, 0),
        ("order_bad", 24, 0),
        ("patrol6", 35.7, 0),
        ("patrol12", 26, 0),
        ("ordered_patrol", 12, 0),
    ],
)
def test_a_lap_has_its_least_long_run_cost(learner, name, steps, violations):
    metrics = trained(name, learner).verdict.policy
    assert metrics.steps_per_lap == pytest.approx(steps, rel=0.005)
    assert metrics.violations_per_lap == pytest.approx(violations, rel=0.01, abs=1e-9)


@pytest.mark.parametrize("name", ["battery4", "signals3", "deliver5", "deliver8"])
def test_real_sizes_train(name):
    assert trained(name).verdict.policy.satisfaction_probability == pytest.approx(1)


@both_learners
@pytest.mark.parametrize("formula", ["GF(a & F(b & F c))", "GF(a & F(c & F b))"])
def test_a_written_order_is_kept(learner, formula):
    task = load_task(
        CASES / "seq_patrol.yaml", {"learner": learner, "formula": formula, "world.execution_probability": 1}
    )
    result, written = train(task), tuple(name for name in formula if name in "abc")
    assert result.verdict.conduct.patrol == written
    met = [name for labels, _ in drive(task, result.policy, 40) for name in labels]
    laps = sum(step.accepted for _, step in drive(task, result.policy, 40))
    assert laps >= 4
    remaining = iter(met)
    assert all(name in remaining for name in written * laps)


@both_learners
def test_every_lap_visits_every_goal(learner):
    task = load_task(CASES / "fair_patrol.yaml", {"learner": learner})
    visited, laps = set(), 0
    for labels, step in drive(task, train(task).policy, 500):
        visited |= labels
        if step.accepted:
            assert visited == {"a", "b", "c"}
            visited, laps = set(), laps + 1
    assert laps > 10


@both_learners
def test_a_trap_and_a_violation_that_each_end_the_run_cost_the_same(learner):
    assert trained("trap_price", learner).verdict.policy.first_lap_probability == pytest.approx(0.994, abs=0.001)
    assert trained("trap_price", learner, on_violation="continue").verdict.policy.first_lap_probability < 0.9


@both_learners
def test_a_robot_that_may_park_does_and_says_so(learner):
    words = trained("cond_patrol", learner).describe()
    assert words.startswith("The robot finishes the task in about 28 steps, and stays at dock.")
    assert "lap" not in words


@both_learners
def test_a_lap_is_a_request_served_and_idling_is_none(learner):
    task = load_task(CASES / "on_request.yaml", {"learner": learner})
    waiting, fetched, laps, requests, last = False, False, 0, 0, frozenset()
    for labels, step in drive(task, train(task).policy, 10_000):
        requests += "req" in labels - last
        waiting, last = waiting or "req" in labels, labels
        fetched |= waiting and "pickup" in labels
        if step.accepted:
            assert fetched
            assert "drop" in labels
            waiting, fetched, laps = False, False, laps + 1
    assert 0.8 * requests < laps <= requests


@both_learners
def test_the_first_pass_of_a_response_is_its_first_delivery(learner):
    assert trained("on_request_hazard", learner).verdict.policy.first_pass_probability == pytest.approx(0.93, abs=0.015)


@pytest.mark.parametrize("seed", range(8))
def test_a_random_patrol_costs_what_a_linear_program_gives_under_any_names(tmp_path, seed):
    def cost(patrol):
        world = {"execution_probability": patrol.execution_probability}
        metrics = train(make_task(tmp_path, patrol.formula, patrol.layout, patrol.start, world)).verdict.policy
        return metrics.steps_per_lap + PRICE * metrics.violations_per_lap

    patrol = random_patrol(seed)
    assert (own := cost(patrol)) == pytest.approx(best_round_cost(patrol), rel=0.02)
    assert cost(patrol.renamed(np.random.default_rng(seed))) == pytest.approx(own, rel=0.01)


def test_the_violation_price_trades_steps_for_risk():
    cheap, dear = (trained("lap_end_hazard", violation_price=price).verdict.policy for price in (1, 10_000))
    assert cheap.steps_per_lap < dear.steps_per_lap
    assert cheap.violations_per_lap > dear.violations_per_lap


def test_the_verdict_opens_with_what_the_robot_does_and_how_long_it_runs():
    task = load_task(CASES / "lap_end_hazard.yaml", {"learner": "model_based", "violation_price": 30})
    result, simulator, lengths = train(task), Simulator(task.world, task.dynamics, 0), []
    while len(lengths) < 300:
        cell, step, steps = task.world.start, None, -1
        while not (step and step.violated):
            step = result.policy.observe(
                step.memory if step else result.policy.initial_memory, cell, task.world.labels(cell)
            )
            cell, steps = simulator.step(cell, step.action.value), steps + 1
        lengths.append(steps)
    assert result.verdict.policy.steps_before_violation == pytest.approx(np.mean(lengths), rel=0.2)
    assert trained("lap_end_hazard").describe().splitlines()[:2] == [
        "The robot patrols b, a, in about 23 steps a lap.",
        "Its risk is about 1 violation in 450 laps.",
    ]


def test_a_policy_in_a_poor_order_falls_short():
    task = load_task(CASES / "order_bad.yaml", {"learner": "model_based"})
    poor = train(
        load_task(CASES / "order_bad.yaml", {"learner": "model_based", "formula": "GF(a & F(b & F(c & F(d & F e))))"})
    )
    automaton = task.in_order((), "abcde").automaton
    assert automaton.states == poor.policy.automaton.states
    policy = replace(poor.policy, task_fingerprint=task.fingerprint)
    verdict = evaluate(task, policy)
    assert verdict.policy.steps_per_lap > 40
    assert verdict.best.lap_cost == pytest.approx(24)
    assert "not 24" in verdict.shortfall[0]


def test_check_shows_the_order(capsys):
    assert main(["check", str(CASES / "patrol6.yaml")]) == 0
    tour = capsys.readouterr().out.split("Patrol:")[1].splitlines()[0].replace(",", "").split()
    assert " ".join(tour) in (best := "p3 p0 p2 p5 p4 p1 " * 2) or " ".join(tour[::-1]) in best


def test_errands_in_one_order_satisfy_the_formula_and_the_verdict_says_what_is_not_proved():
    task = load_task(CASES / "deliver8.yaml", {"learner": "model_based"})
    result = train(task)
    met = [name for labels, _ in drive(task, result.policy, 300) for name in labels]
    assert all(f"d{number}" in met[met.index(f"p{number}") :] for number in range(8))
    assert "some other policy may do better" in result.describe()


def test_errands_end_in_the_goal_that_cannot_be_left(tmp_path):
    goals = [f"g{number}" for number in range(12)]
    task = make_task(
        tmp_path, " & ".join(f"F {goal}" for goal in goals), ["g0* " + " ".join(goals[1:])], (0, 3), CERTAIN
    )
    assert train(task).verdict.policy.steps_per_lap == pytest.approx(8 + 11)


def test_too_many_responses_become_stops_of_the_patrol(monkeypatch):
    monkeypatch.setattr(decomposition, "WHOLE_EDGES", 1000)
    task = load_task(CASES / "signals3.yaml", {"learner": "model_based"})
    result = train(task)
    assert not result.policy.world.signals
    assert "visits x, y, z in every lap, asked or not" in result.describe()
    assert {name for labels, _ in drive(task, result.policy, 100) for name in labels} >= set("abxyz")
    again = evaluate(task, result.policy)
    assert again.policy == result.verdict.policy
    assert again.optimum.lap_cost == pytest.approx(result.verdict.optimum.lap_cost, rel=1e-9)
    assert again.notes == result.verdict.notes


def test_a_task_that_memory_cannot_hold_is_refused_from_an_estimate(monkeypatch):
    monkeypatch.setattr("os.sysconf", {"SC_PHYS_PAGES": 2**14, "SC_PAGE_SIZE": 4096}.get)
    with pytest.raises(InputError, match=r"would take about 0\.\d GB to train, and this machine has 0\.1 GB"):
        load_task(CASES / "signals3.yaml")


CORNERS = ["a . . . b", *[". . . . ."] * 3, "c . . . d"]
ROW = [" ".join(f"p{number} ." for number in range(10)), ". " * 20]


def test_a_response_that_the_patrol_meets_anyway_costs_nothing(tmp_path):
    formula = "GF a & GF b & GF c & GF d & G(a -> F d) & G(d -> F a)"
    assert train(make_task(tmp_path, formula, CORNERS, (1, 2), CERTAIN)).verdict.policy.steps_per_lap == pytest.approx(
        16
    )


@pytest.mark.parametrize("rules", ["G(p9 -> G !p0) & G(p0 -> G !p3)", "(!p0 U p3) & (!p9 U p0)"])
def test_errands_in_one_order_keep_the_formulas_own_precedences(tmp_path, rules):
    formula = " & ".join([*(f"F p{number}" for number in range(10)), rules])
    verdict = train(make_task(tmp_path, formula, ROW, (1, 0), CERTAIN)).verdict
    assert verdict.policy.satisfaction_probability == pytest.approx(1)
    assert [name for name in verdict.conduct.errands if name in ("p0", "p3", "p9")] == ["p3", "p0", "p9"]


def test_responses_to_the_robots_own_moves_let_a_task_finish(tmp_path):
    formula = " & ".join([*(f"G(p{number} -> F p{number + 1})" for number in (0, 2, 4, 6)), "FG p9"])
    assert train(make_task(tmp_path, formula, ROW, (1, 0), CERTAIN)).verdict.policy.finishes


def test_an_errand_with_an_alarm_finishes_and_has_no_laps(tmp_path):
    result = train(make_task(tmp_path, "F(a & F b) & G !alarm", CORNERS, (1, 0), CERTAIN, signals={"alarm": {}}))
    assert result.verdict.policy.first_pass_probability == pytest.approx(0.99**5)
    assert result.describe().startswith("The robot finishes the task in")
    assert "lap" not in result.describe()


def test_the_chance_of_finishing_counts_violations_before_the_robot_has_parked(tmp_path):
    signals = {"call": {"on_probability": 0.05}}
    metrics = train(make_task(tmp_path, "G(call -> X a)", CORNERS, (2, 2), signals=signals)).verdict.policy
    assert metrics.first_pass_probability == pytest.approx(metrics.satisfaction_probability)
    assert metrics.first_pass_probability < 0.9


@pytest.mark.parametrize("seed", range(4))
def test_a_patrol_after_an_errand_does_not_make_the_errand_riskier(seed):
    result = train(load_task("case2", {"objective": "safest", "learner": "model_based", "training.seed": seed}))
    assert result.verdict.policy.first_pass_probability == pytest.approx(0.950719, abs=5e-4)  # Storm's best.
    assert result.verdict.policy.violations_per_lap == pytest.approx(0.041, abs=5e-4)
