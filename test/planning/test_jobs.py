"""Actions, doors, slow floor and deadlines in the model, against sums done by hand and against Storm."""

import numpy as np
import pytest
from testkit.tasks import make_task, random_job

from ltl_rl_planner import InputError, Policy, ProductEnv, evaluate, train
from ltl_rl_planner.analysis.prism import chain_model, world_model
from ltl_rl_planner.task.site import load_site
from ltl_rl_planner.task.under_way import order_task

LOAD = {"at": "a", "service": "load", "duration": 3}


def corridor(folder, formula, layout=(". a rug b",), **keys):
    """Nothing slips, and a step is 1 s."""
    return make_task(
        folder, formula, list(layout), world={"execution_probability": 1}, robot={"max_speed": 0.5}, **keys
    )


@pytest.mark.parametrize(
    ("formula", "keys", "steps", "chance"),
    [
        ("F(load & F b)", {"actions": {"load": LOAD}}, 1 + 4 + 2, 1),
        ("F(wait & F b)", {"actions": {"wait": {"seconds": 9.5}}}, 3 + 10, 1),
        ("F b", {"regions": {"rug": {"max_speed": 0.2}}}, 2 + 2.5, 1),
        ("F[0:4s] b", {"regions": {"rug": {"max_speed": 0.2}}}, None, 0.5),
        ("F load", {"actions": {"load": LOAD | {"success_probability": 0.6, "retries": 1}}}, None, 1 - 0.4**2),
        ("F[0:7s] load", {"actions": {"load": LOAD | {"success_probability": 0.6, "retries": 5}}}, None, 1 - 0.4**2),
        ("F load & G(load_failed -> F b)", {"actions": {"load": LOAD | {"success_probability": 0.5}}}, None, 1),
        # The bell can ring in the step to `a`, and in the first two of the wait.
        (
            "F[0:4s] wait",
            {
                "signals": {"bell": {"on_probability": 0.1, "off_probability": 0}},
                "actions": {"wait": {"at": "a", "until": "bell"}},
            },
            None,
            1 - 0.9**3,
        ),
        # The door is shut with 0.5 as the robot reaches it, and opens with 0.25 in each of two spare steps.
        (
            "F[0:5s] b",
            {
                "signals": {"shut": {"on_probability": 0.5, "off_probability": 0.25}},
                "regions": {"rug": {"shut_by": "shut"}},
            },
            None,
            1 - 0.5 * 0.75**2,
        ),
    ],
)
def test_the_verdict_is_the_sum_done_by_hand(tmp_path, formula, keys, steps, chance):
    result = train(task := corridor(tmp_path, formula, **keys))
    assert result.verdict.policy.satisfaction_probability == pytest.approx(chance)
    assert steps is None or result.verdict.policy.steps_per_lap == pytest.approx(steps)
    assert not result.verdict.shortfall
    assert evaluate(task, Policy.from_bytes(result.policy.to_bytes())).policy == result.verdict.policy


@pytest.mark.parametrize("seed", range(6))
def test_storm_agrees_on_actions_doors_and_deadlines(tmp_path, seed):
    storm = pytest.importorskip("testkit.storm", reason="stormpy is not installed", exc_type=ImportError)
    result = train(task := random_job(tmp_path, seed))
    own = storm.storm_probability(chain_model(task, result.policy), storm.in_steps(task), tmp_path, "P")
    best = storm.storm_probability(world_model(task), storm.in_steps(task), tmp_path)
    assert result.verdict.policy.satisfaction_probability == pytest.approx(own, abs=2e-6)
    assert result.verdict.best.satisfaction_probability == pytest.approx(best, abs=2e-6)


def test_it_goes_round_ice_beside_a_hazard_and_round_slow_floor(tmp_path):
    layout = ["# h #", ". x b", ". . ."]
    for region, first in ({}, "RIGHT"), ({"execution_probability": 0.5}, "DOWN"), ({"max_speed": 0.04}, "DOWN"):
        task = make_task(
            tmp_path,
            "F b & G !h",
            layout,
            (1, 0),
            {"execution_probability": 1},
            regions={"x": region or {"forbidden": False}},
        )
        policy = train(task).policy
        assert policy.observe(policy.initial_memory, (1, 0), ()).action.name == first


@pytest.mark.parametrize("learner", ["model_based", "reduced_variance"])
def test_an_action_is_done_only_when_it_is_asked_for(tmp_path, learner):
    keys = {"signals": {"call": {"on_probability": 0.1, "off_probability": 1}}, "actions": {"load": LOAD}}
    policy = train(task := corridor(tmp_path, "G(call -> F load)", learner=learner, **keys)).policy
    env, calls, loads = ProductEnv(task, end_on_lap=False), 0, 0
    (state, _), info = env.reset(seed=0)
    memory, waiting = policy.initial_memory, False
    for _ in range(500):
        step = policy.observe(memory, int(task.space.world.base_cell[state // 2]), info["labels"])
        waiting = (waiting or "call" in info["labels"]) and "load" not in info["labels"]
        assert waiting or step.action.name != "load"
        calls, loads, memory = calls + ("call" in info["labels"]), loads + ("load" in info["labels"]), step.memory
        (state, _), *_, info = env.step(step.action.value)
    assert calls >= loads > 20


def test_an_order_keeps_the_rules_as_far_as_the_task_has_got(tmp_path):
    task = make_task(
        tmp_path, "(!b U a) & GF a & GF c & G !h", ["b . . a", ". h . c"], (0, 1), {"execution_probability": 1}
    )
    site, policy = load_site([tmp_path / "task.yaml"], {}), train(task).policy
    before = policy.observe(policy.initial_memory, (0, 1), ()).memory
    after = policy.observe(before, (0, 3), {"a"}).memory
    steps = [train(order_task(site, "F b", policy, each)).verdict.policy.steps_per_lap for each in (before, after)]
    assert steps == pytest.approx([5, 1])
    with pytest.raises(InputError, match="within the rules of the task in hand"):
        order_task(site, "F h", policy, after)
    with pytest.raises(InputError, match="nothing in the world is labelled 'z'"):
        order_task(site, "F z", policy, after)


def test_a_task_with_none_of_this_has_no_more_states(tmp_path):
    plain, idle = corridor(tmp_path, "F b"), corridor(tmp_path, "F b", actions={"load": LOAD})
    assert plain.space.world is plain.world
    assert np.array_equal(plain.space.world_state, idle.space.world_state)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"actions": {"x": {"at": "a"}}}, "actions.x: give `service`"),
        ({"actions": {"x": {"at": "c", "seconds": 1}}}, "actions.x: at: there is no region 'c'"),
        ({"actions": {"b": {"seconds": 1}}}, "'b' already names"),
        ({"actions": {"x": {"action": "dock"}}}, "`action` and its `type`"),
        ({"actions": {"x": {"until": "a"}}}, "'a' is a region or an action"),
        ({"actions": {"x": {"seconds": 1e6}, "y": {"seconds": 1e6}}}, "limit is 5,000,000"),
        ({"regions": {"rug": {"shut_by": "door"}}}, "regions.rug: shut_by: there is no such signal"),
        ({"regions": {"p": {"point": [0.2, 0.2], "yaw": 1}}}, "`yaw` needs world.map"),
        ({"regions": {"p": {"point": [0.2, 0.2], "yaw": 90}}}, "regions.p.yaw"),
        ({"regions": {"p": {"max_speed": 1}}}, "regions.p: give `polygon`, `mask` or `point`"),
    ],
)
def test_a_job_that_makes_no_sense_is_refused(tmp_path, keys, words):
    with pytest.raises(InputError, match=words):
        corridor(tmp_path, "F b", **keys)
