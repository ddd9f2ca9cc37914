"""Each cause of a stop brings a zero velocity within 0.2 s of the event, or of its timeout."""

import math
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from testkit.robot_rig import TIMEOUT, Rig, speed
from testkit.ros_graph import wait_for

PROMPTLY = 0.2


def without_actions_in_the_middle(policy):
    actions = policy.actions.copy()
    actions[4 * 2 : 5 * 2] = -1
    return replace(policy, actions=actions)


@pytest.mark.parametrize(
    ("path", "state", "words"),
    [
        ([(0.25, 1.2)], "fault", "off the map"),
        ([(0.75, 0.75), (1.15, 0.35)], "fault", "obstacle"),
        ([(math.nan, 0.75)], "fault", "not a number"),
        ([(0.75, 0.75), (0.75, 0.25)], "fault", "no action was learned"),
        ([(0.75, 0.75), (1.25, 0.75)], "done", "the task is met"),
        ([(0.25, 0.49)], "violated", "violated the task at [1, 0]"),
    ],
)
def test_where_the_robot_is_stops_it(graph, path, state, words):
    diagnostics, rig = (
        graph.listen(DiagnosticArray, "/diagnostics"),
        Rig(graph, change_policy=without_actions_in_the_middle),
    )
    rig.go()
    for position in path:
        time.sleep(0.15)
        assert speed(rig.velocities[-1]) > 0
        rig.position, event = position, time.monotonic()
    assert 0 < rig.stopped_at() - event < PROMPTLY
    rig.says(state, words)
    assert any(words in each.status[0].message and each.status[0].name == "/planner" for each in diagnostics)


@pytest.mark.parametrize(("source", "silence"), [("pose", "position"), ("signal", "ringing")])
def test_stale_input_stops_it_and_it_stays_stopped_when_the_input_returns(graph, source, silence):
    rig = Rig(graph, hold_timeout=1.0)
    rig.go()
    before = getattr(rig, silence)
    setattr(rig, silence, None)
    assert -0.05 < rig.stopped_at() - rig.last_sent[source] - TIMEOUT < PROMPTLY
    rig.says("fault", "stale")
    setattr(rig, silence, before)
    rig.says("fault", "stale; call `start`")
    assert speed(rig.velocities[-1]) == 0
    assert rig.command("start").success
    rig.velocities.until(lambda message: speed(message) > 0)


def test_a_brief_gap_in_the_pose_is_a_hold(graph):
    rig = Rig(graph)
    rig.go()
    before, rig.position = rig.position, None
    assert -0.05 < rig.stopped_at() - rig.last_sent["pose"] - TIMEOUT < PROMPTLY
    rig.says("holding", "stale")
    rig.position = before
    rig.velocities.until(lambda message: speed(message) > 0, 5)
    assert "fault" not in [status.state for status in rig.statuses]


def test_zeros_go_on_while_the_robot_is_out_of_touch_and_end_once_it_is_back(graph):
    rig = Rig(graph, hold_timeout=1.0)
    rig.go()
    before, rig.position = rig.position, None
    time.sleep(2.5)
    assert time.monotonic() - rig.velocities.times[-1] < 0.3
    rig.position = before
    wait_for(lambda: time.monotonic() - rig.velocities.times[-1] > 0.5, 5)
    assert speed(rig.velocities[-1]) == 0


def test_no_progress_stops_it(graph):
    rig = Rig(graph, progress_timeout=1.0, enable_stamped_cmd_vel=False)
    rig.go()
    began = rig.velocities.times[np.argmax([speed(message) > 0 for message in rig.velocities])]
    assert -0.05 < rig.stopped_at() - began - 1.0 < PROMPTLY
    rig.says("fault", "no progress")


@pytest.mark.parametrize("node", ["planner", "labeller", "driver"])
def test_a_killed_node_stops_it(graph, node):
    diagnostics, rig = graph.listen(DiagnosticArray, "/diagnostics"), Rig(graph)
    rig.go()
    rig.nodes[node].kill()
    event = time.monotonic()
    assert rig.stopped_at() - event - TIMEOUT < PROMPTLY
    told = [each.status[0] for each in diagnostics]
    assert any(f"the {node} is silent" in each.message and each.level == DiagnosticStatus.ERROR for each in told[-6:])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("nodes", [["driver"], ["planner"], ["labeller", "planner", "driver"]], ids="+".join)
def test_a_signal_stops_it_before_the_process_ends(graph, nodes, number):
    rig = Rig(graph)
    rig.go()
    event = time.monotonic()
    for node in nodes:
        rig.nodes[node].send_signal(number)
    assert rig.stopped_at() - event < PROMPTLY
    assert [rig.nodes[node].wait(5) for node in nodes] == [0] * len(nodes)


def test_it_starts_disarmed_pauses_and_latches_a_violation_until_a_reset(graph):
    rig = Rig(graph, pose_source="odometry")
    rig.ready()
    time.sleep(0.3)
    assert not any(map(speed, rig.velocities))
    rig.go()
    assert rig.command("pause").success
    answered = time.monotonic()
    assert rig.stopped_at() - answered < PROMPTLY
    for rig.position in (0.25, 0.25), (0.25, 0.75):  # Pushed through the hazard while paused.
        time.sleep(0.2)
    refusal = rig.command("start")
    assert not refusal.success
    assert "call `reset`" in refusal.message
    assert rig.command("reset").success
    rig.go()


def test_the_watchdogs_work_when_simulated_time_stands_still(graph):
    rig = Rig(graph, keys={"use_sim_time": True}, pose_source="pose_with_covariance")
    rig.go()
    assert rig.velocities[-1].header.stamp.sec == 0
    rig.position = None
    assert rig.stopped_at() - rig.last_sent["pose"] - TIMEOUT < PROMPTLY
