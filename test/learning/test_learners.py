"""One contract, over every learner."""

import json

import numpy as np
import pytest
from testkit.tasks import make_task

from ltl_rl_planner import train
from ltl_rl_planner.cli import main
from ltl_rl_planner.registry import LEARNERS

pytestmark = pytest.mark.parametrize("learner", LEARNERS)


def test_it_gets_case_1_within_two_percent_from_the_command_line(learner, tmp_path):
    assert main(["train", "case1", "--learner", learner, "--out", str(tmp_path)]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["learner"] == learner
    assert summary.get("converged", True)
    assert summary["verdict"]["policy"]["paper_return"] > 1.02 * -99.98


@pytest.mark.parametrize("formula", ["F g & G !h", "GF g & GF k & G !h"])
def test_it_finds_the_safest_policy_and_repeats_with_its_seed(learner, formula, tmp_path):
    task = make_task(tmp_path, formula, ["k . . .", ". h h .", ". . . g"], learner=learner)
    first, again = train(task), train(task)
    assert first.verdict.policy.first_lap_probability > first.verdict.optimum.first_lap_probability - 0.01
    assert not first.verdict.shortfall
    assert np.array_equal(first.policy.actions, again.policy.actions)
