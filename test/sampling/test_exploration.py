from dataclasses import replace

import numpy as np
import pytest
from testkit.tasks import make_task

from ltl_rl_planner import evaluate, load_task, train
from ltl_rl_planner.world.simulator import Simulator


@pytest.mark.parametrize("learner", ["model_based", "reduced_variance"])
def test_the_policy_comes_from_the_samples_and_not_from_the_true_probabilities(learner):
    task = load_task("case1", {"learner": learner})
    misleading = replace(task, dynamics=load_task("case1", {"world.execution_probability": 0.1}).dynamics)
    policies = [train(each, sampler=Simulator(task.world, task.dynamics, 0)).policy for each in (task, misleading)]
    assert np.array_equal(policies[0].actions, policies[1].actions)


def test_it_samples_most_where_the_choice_is_in_doubt():
    task = load_task("case2", {"learner": "model_based"})
    tries = train(task).experience.tries(task.world).reshape(10, 10, 4).sum(axis=2)
    assert tries[1:8, 1:8].mean() > 3 * tries[9].mean()


@pytest.mark.parametrize("objective", ["safest", "paper"])
def test_it_keeps_to_its_budget(objective):
    task = load_task("case2", {"learner": "model_based", "objective": objective, "training.sample_budget": 30_000})
    assert 25_000 < train(task).summary["samples"] <= 30_000


def test_a_policy_from_too_few_samples_is_called_short():
    task = load_task("case2", {"learner": "model_based", "objective": "safest", "training.sample_budget": 1200})
    assert train(task).policy.shortfall


def test_a_second_formula_needs_no_new_sample(tmp_path):
    layout = ["a . . b", ". . h .", ". . . c"]
    experience = train(make_task(tmp_path, "F b & G !h", layout)).experience
    second = make_task(tmp_path, "F(c & F a) & G !h", layout)
    result = train(second, experience)
    assert result.summary["samples"] == 0
    assert not result.verdict.exact
    assert result.policy.shortfall == ()
    assert "rest on an estimate" in result.describe()
    exact = evaluate(second, result.policy)
    assert exact.policy.satisfaction_probability > exact.best.satisfaction_probability - 0.01


def test_thin_experience_names_its_cells_and_unknown_cells_get_no_action(tmp_path):
    task = make_task(tmp_path, "F g", [". . g", ". . ."])
    tries = np.full((6, 5), 200)
    tries[3], tries[4, 1] = 0, 5
    result = train(task, Simulator(task.world, task.dynamics, 0).sample(tries.ravel()))
    assert result.summary["thin_cells"] == ["[1, 0]", "[1, 1]"]
    assert "too thinly" in result.describe()
    assert result.policy.observe(result.policy.initial_memory, (1, 0), ()).action is None
