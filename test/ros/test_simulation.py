"""The gridworld, the trainer and the planner, as separate processes."""

import array
import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from geometry_msgs.msg import TwistStamped
from ltl_rl_msgs.action import Train
from ltl_rl_msgs.msg import Labels, Status
from ltl_rl_msgs.msg import Policy as PolicyMessage
from ltl_rl_msgs.srv import Sample
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionClient
from testkit.ros_graph import LATCHED, children, is_alive, wait_for
from testkit.tasks import write_task
from visualization_msgs.msg import MarkerArray

from ltl_rl_planner import Policy, evaluate, load_task, train
from ltl_rl_planner.registry import LEARNERS
from ltl_rl_planner.ros.adapters.sampling import serve

QUICK = "--learner=model_based", "--step-seconds=0"
ROOMS = ["a . . . b", ". . c . .", "d . . . e"]
CERTAIN = {"execution_probability": 1}


def finish(process, seconds=120):
    return process.wait(seconds), process.log.read_text()


def test_case_1_trains_over_ros_drives_to_the_end_and_is_reused(graph):
    code, log = finish(graph.cli("run", "case1", "--step-seconds=0"))
    assert code == 0
    assert "Verdict (exact)" in log
    assert "Done: " in log
    assert ("the task is met" in log) == ("violations 0." in log)
    (saved,) = graph.folder.glob("ros/ltl_rl_planner/*/policy.npz")
    assert np.array_equal(Policy.load(saved).actions, train("case1").policy.actions)
    code, again = finish(graph.cli("run", "case1", "--step-seconds=0"))
    assert code == 0
    assert "Reusing the saved policy" in again
    assert "Training for" not in again


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_gets_case_1_within_two_percent_through_the_trainer(graph, learner):
    policies = graph.listen(PolicyMessage, "/policy", LATCHED)
    for node in "gridworld", "trainer":
        graph.node(node, "--task=case1", f"--learner={learner}")
    policy = Policy.from_bytes(wait_for(lambda: policies)[0].data.tobytes())
    assert evaluate(load_task("case1"), policy).policy.paper_return > 1.02 * -99.98


def test_case_2_ends_after_its_laps_and_the_planner_matches_a_replay(graph):
    letters, statuses = graph.listen(Labels, "/labels", LATCHED), graph.listen(Status, "/status", LATCHED)
    arguments = "--task=case2", "--laps=4", "--learner=model_based", "--step-seconds=0.01"
    planner, _ = (graph.node(name, *arguments) for name in ("planner", "gridworld"))
    wait_for(lambda: letters and statuses)  # Nothing moves without a policy, so the probe misses nothing.
    graph.node("trainer", *arguments)
    code, log = finish(planner)
    assert code == 0
    assert "Done: its laps are driven" in log
    steps = statuses.until(lambda status: status.state == "done").steps
    letters.until(lambda letter: letter.move == steps)
    assert [letter.move for letter in letters] == list(range(steps + 1))
    policy = Policy.load(next(graph.folder.glob("ros/ltl_rl_planner/*/policy.npz")))
    memory, replay, laps, violations = policy.initial_memory, [], 0, 0
    for letter in letters:
        step = policy.observe(memory, (0, 0), letter.names)
        memory, laps, violations = step.memory, laps + step.accepted, violations + step.violated
        replay.append((memory, laps, violations))
    told = {
        each.steps: (each.automaton_state, each.laps, each.violations) for each in statuses if each.automaton_state >= 0
    }
    assert told == {steps: replay[steps] for steps in told}
    assert len(told) > 100
    assert laps == 4


@pytest.mark.parametrize(("formula", "code", "message"), [("true", 0, "the task is met"), ("F z", 2, "labelled 'z'")])
def test_a_run_ends_at_once_on_a_met_task_or_a_bad_one(graph, formula, code, message):
    result, log = finish(graph.cli("run", "case1", f"--formula={formula}", *QUICK))
    assert result == code
    assert message in log


def test_a_violation_ends_a_run_by_default(graph):
    task = write_task(graph.folder, "GF a & GF b & G !c", ["c c c c", "a . . b", "c c c c"], (1, 0))
    code, log = finish(graph.cli("run", task, "--laps=0", *QUICK))
    assert code == 1
    assert "Violated" in log


def test_a_policy_that_falls_short_is_not_driven(graph):
    code, log = finish(graph.cli("run", "case2", "--set=training.sample_budget=400", *QUICK))
    assert code == 3
    assert "drive_short_policy" in log
    assert "step 1" not in log


@pytest.mark.parametrize("moment", ["learning", "step 3"])
def test_ctrl_c_ends_every_process(graph, moment):
    learner = "reduced_variance" if moment == "learning" else "model_based"
    run = graph.cli("run", "case2", "--laps=0", f"--learner={learner}")
    wait_for(lambda: moment in run.log.read_text())
    nodes = children(run.pid)
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait(10) == 130
    assert len(nodes) == 4
    assert not any(os.path.exists(f"/proc/{pid}") for pid in nodes)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_no_node_outlives_the_command_and_the_base_is_stopped_first(graph, number):
    task = write_task(graph.folder, "F g", [". " * 20 + "g"], world=CERTAIN)
    velocities = graph.listen(TwistStamped, "/simulation/simulated_cmd_vel")
    run = graph.cli("run", task, "--wheels")
    velocities.until(lambda message: message.twist.linear.x > 0.15)
    nodes = children(run.pid)
    run.send_signal(number)
    velocities.until(lambda message: message.twist.linear.x == 0, 0.2)
    wait_for(lambda: not any(map(is_alive, nodes)), 10)
    assert velocities[-1].twist.linear.x == 0


def test_a_node_that_dies_ends_the_run(graph):
    run = graph.cli("run", "case2", "--laps=0", "--learner=model_based")
    wait_for(lambda: "step 3" in run.log.read_text())
    os.kill(children(run.pid)[0], signal.SIGKILL)
    code, log = finish(run)
    assert code == 1
    assert "the gridworld ended" in log


def test_the_gridworld_serves_batches_and_refuses_bad_ones(graph):
    graph.node("gridworld", "--task=case1")
    world = load_task("case1").world.floor_fingerprint
    reply = graph.call(Sample, "/sample", Sample.Request(world=world, cell=[12], action=[0], count=[10_000]))
    assert list(reply.next_cell) == [7, 11, 13, 17]
    assert sum(reply.count) == 10_000
    assert reply.count[0] == pytest.approx(7000, abs=200)
    for change, message in [
        ({"world": "x"}, "another world"),
        ({"cell": [25]}, "each row"),
        ({"count": [2**63]}, "limit"),
        ({"cell": [0, 1]}, "each row"),
    ]:
        request = Sample.Request(**{"world": world, "cell": [0], "action": [0], "count": [1], **change})
        assert message in graph.call(Sample, "/sample", request).error
    request.cell = array.array("I", bytes(4 * 25_000_001))
    assert "limit of 25,000,000 rows" in serve(load_task("case1").world, None, request, Sample.Response()).error


def test_training_is_an_action_with_feedback_and_cancel(graph):
    policies = graph.listen(PolicyMessage, "/policy", LATCHED)
    for node in "gridworld", "trainer":
        graph.node(node, "--task=case2")
    wait_for(lambda: policies)
    client, feedback = ActionClient(graph.probe, Train, "/train"), []
    wait_for(client.server_is_ready)
    assert "empty" in graph.set_formula(" ").reason
    time.sleep(0.3)

    def send(formula):
        return graph.result(
            client.send_goal_async(Train.Goal(formula=formula), lambda each: feedback.append(each.feedback))
        )

    slow = send("F(B & F(T & F A)) & GF A & GF T & G !C")
    wait_for(lambda: any(each.stage == "learning" for each in feedback))
    assert not send("F A").accepted
    assert "in progress" in graph.set_formula("F A").reason
    graph.result(slow.cancel_goal_async())
    assert graph.result(slow.get_result_async()).status == 5
    assert len(policies) == 1

    refused = graph.result(send("F Z").get_result_async())
    assert refused.status == 6
    assert "labelled 'Z'" in refused.result.verdict
    done = graph.result(send("F A").get_result_async())
    assert done.status == 4
    assert json.loads(done.result.summary)["formula"] == "F A"
    policies.until(lambda policy: policy.formula == "F A")
    wait_for(lambda: graph.formula() == "F A")

    at_once = [client.send_goal_async(Train.Goal(formula=formula)) for formula in ("F(B & F T)", "F(T & F B)")]
    first, second = map(graph.result, at_once)
    assert first.accepted
    assert not second.accepted
    assert graph.result(first.get_result_async()).status == 4


def test_the_trainer_lives_on_after_a_formula_past_a_limit(graph):
    policies, goals = graph.listen(PolicyMessage, "/policy", LATCHED), [f"g{number}" for number in range(63)]
    task = write_task(graph.folder, "F g1", [" ".join(goals)])
    for node in "gridworld", "trainer":
        graph.node(node, f"--task={task}")
    wait_for(lambda: policies)
    for formula, limit in [
        ("F g1 & " * 2000 + "F g2", "10,000 characters"),
        (f"F({' | '.join(goals)})", "62 propositions"),
        ("G(g0 -> " + "X " * 13 + "g1)", "5,000 states"),
    ]:
        result = graph.set_formula(formula)
        assert not result.successful
        assert limit in result.reason
        assert graph.formula() == "F g1"
    assert graph.set_formula("F g2").successful
    policies.until(lambda policy: policy.formula == "F g2")


def test_a_formula_swapped_in_mid_run_is_followed_and_a_bad_one_changes_nothing(graph):
    task = write_task(graph.folder, "GF a & GF b & G !c", ROOMS, (1, 0), CERTAIN)
    statuses, letters = (
        graph.listen(Status, "/simulation/status", LATCHED),
        graph.listen(Labels, "/simulation/labels", LATCHED),
    )
    run = graph.cli("run", task, "--laps=0", "--step-seconds=0.03")

    def swap(formula):
        return graph.set_formula(formula, "/simulation/trainer")

    first = statuses.until(lambda status: status.laps >= 1).formula
    for formula, reason in ("GF dd", "Did you mean 'd'"), ("c & F d", "already violates"), ("F (", "cannot be read"):
        result = swap(formula)
        assert not result.successful
        assert reason in result.reason
    laps = statuses[-1].laps
    assert statuses.until(lambda status: status.laps > laps).formula == first

    assert swap("GF d & GF e & G !c").successful
    since = statuses.until(lambda status: status.formula != first and status.laps >= 1).steps
    statuses.until(lambda status: status.steps > since + 12)
    letters.until(lambda letter: letter.move > since + 12)
    assert {name for letter in letters if letter.move > since for name in letter.names} == {"d", "e"}
    assert run.poll() is None


def test_markers_show_the_regions_the_policy_and_the_trail(graph):
    task = write_task(graph.folder, "F b", ["a . b", "# . #"], (0, 0), CERTAIN)
    markers, grids = (
        graph.listen(MarkerArray, "/simulation/markers", LATCHED),
        graph.listen(OccupancyGrid, "/simulation/grid", LATCHED),
    )
    graph.cli("run", task, "--step-seconds=2")
    shown = {
        marker.ns: marker
        for marker in markers.until(lambda all: any(each.ns == "trail" for each in all.markers)).markers
    }
    assert [(point.x, point.y) for point in shown["regions/b"].points] == [(1.25, 0.75)]
    arrows = np.array([(point.x, point.y) for point in shown["policy"].points]).reshape(-1, 6, 2)
    headings = {tuple(arrow[:2].mean(0).round(2)): tuple(np.sign(arrow[1] - arrow[0])) for arrow in arrows}
    assert headings == {(0.25, 0.75): (1, 0), (0.75, 0.75): (1, 0), (0.75, 0.25): (0, 1)}
    assert list(grids[-1].data) == [100, 0, 100, 0, 0, 0]


def test_the_robots_nodes_import_neither_torch_nor_spot():
    modules = ", ".join(f"ltl_rl_planner.ros.nodes.{name}" for name in ("planner", "labeller", "driver", "display"))
    program = f"import sys, ltl_rl_planner.ros.main, {modules}; print(*{{'torch', 'spot'}} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"


def test_a_full_store_keeps_the_policy_in_use_and_drops_the_last_runs(graph):
    for seed in range(2):
        assert finish(graph.cli("run", "case1", f"--seed={seed}", "--store-megabytes=0.001", *QUICK))[0] == 0
    (summary,) = graph.folder.glob("ros/ltl_rl_planner/*/summary.json")
    assert json.loads(summary.read_text())["seed"] == 1


def test_deep_q_learns_from_the_gridworld_nodes_episodes(graph):
    """A policy that falls short of the optimum would not be driven."""
    run = graph.cli("run", "case1", "--learner=deep_q", "--step-seconds=0")
    assert run.wait(180) == 0
    assert "Trained deep_q" in run.log.read_text()
