"""With default settings and a base that keeps its last velocity, the robot stops whenever it must."""

import math
import signal
import sys
import time

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist
from ltl_rl_msgs.msg import Action
from testkit.robot_rig import TIMEOUT, MovingRig, speed
from testkit.ros_graph import wait_for

from ltl_rl_planner.ros.adapters.signal_source import PROBE_TIMEOUT

PROMPTLY = 0.2


@pytest.mark.parametrize("max_speed", [0.08, 0.2, 1.0])
def test_a_frozen_pose_stops_it_within_the_same_distance_at_any_speed(graph, max_speed):
    rig = MovingRig(graph, max_speed=max_speed, max_acceleration=2.0)
    rig.go()
    time.sleep(0.7)
    rig.frozen = True
    rig.stopped_at()
    assert 0.3 < rig.true_pose[0] - rig.position[0] < 0.35 + PROMPTLY * max_speed
    rig.has_code("motion_mismatch")
    assert rig.stands_for(0.5)


def test_a_pose_that_freezes_in_a_turn_on_the_spot_stops_it(graph):
    rig = MovingRig(graph)
    rig.true_pose = 0.25, 0.75, 3.0
    rig.go()
    rig.frozen = True
    rig.stopped_at()
    assert abs(rig.true_pose[2] - rig.yaw) < 2.1
    rig.has_code("motion_mismatch")


def test_a_jump_into_the_goal_stops_it_and_counts_only_once_a_person_has_accepted_it(graph):
    rig = MovingRig(graph)
    rig.go()
    rig.true_pose, event = (7.75, 0.75, 0.0), time.monotonic()
    assert rig.stopped_at() - event < PROMPTLY
    status = rig.statuses.until(lambda status: "check it" in status.reason)
    assert status.state == "fault"
    assert status.code == "pose_jumped"
    assert status.steps == 1
    assert status.laps == 0
    assert rig.command("start").message == "done: the task is met"


def test_a_jump_that_gains_the_task_nothing_is_a_hold(graph):
    rig = MovingRig(graph)
    rig.go()
    rig.true_pose, event = (2.75, 0.75, 0.0), time.monotonic()
    assert rig.stopped_at() - event < PROMPTLY
    assert rig.has_code("pose_jumped").state == "holding"
    rig.velocities.until(lambda message: speed(message) > 0, 5)
    assert "fault" not in [status.state for status in rig.statuses]


def test_a_signal_whose_being_on_is_a_violation_stops_it_at_once(graph):
    rig = MovingRig(graph, keys={"formula": "F g & G !bell"})
    rig.go()
    rig.bell_value, event = True, time.monotonic()
    assert rig.stopped_at() - event < PROMPTLY
    rig.says("violated", "at [0, 0]")
    rig.bell_value = False
    assert not rig.command("start").success


LATCHED_PUBLISHER = """
import rclpy, rclpy.qos as qos, signal, time
from std_msgs.msg import Bool
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it as ignored.
rclpy.init()
node = rclpy.create_node("door")
door = node.create_publisher(Bool, "door", qos.QoSProfile(depth=1, durability=qos.DurabilityPolicy.TRANSIENT_LOCAL))
door.publish(Bool(data=False))
try:
    time.sleep(600)
except KeyboardInterrupt:
    node.destroy_node()
"""


@pytest.mark.parametrize(("number", "timeout"), [(signal.SIGINT, 0), (signal.SIGKILL, PROBE_TIMEOUT)])
def test_a_latched_signal_stops_it_when_its_publisher_has_gone(graph, number, timeout):
    rig = MovingRig(graph, keys={"signals": {"door": {"topic": "door", "latched": True}}})
    publisher = graph.start(sys.executable, "-c", LATCHED_PUBLISHER)
    rig.go()
    time.sleep(timeout * 1.2)  # Its silence alone is no fault.
    assert speed(rig.velocities[-1]) > 0
    publisher.send_signal(number)
    event = time.monotonic()
    assert rig.stopped_at() - event - timeout < PROMPTLY
    rig.says("fault", "the publisher of the signal 'door' has gone")
    graph.start(sys.executable, "-c", LATCHED_PUBLISHER)
    rig.says("fault", "call `start`")
    assert speed(rig.velocities[-1]) == 0


@pytest.mark.parametrize("leaver", ["first", "second"])
@pytest.mark.parametrize("node", ["planner", "driver"])
def test_a_second_node_disarms_it_and_it_stays_disarmed_when_either_leaves(graph, node, leaver):
    rig, diagnostics = MovingRig(graph), graph.listen(DiagnosticArray, "/diagnostics")
    rig.go()
    first = rig.nodes[node]
    rig.launch(node)
    rig.statuses.until(lambda status: status.state == "fault")
    wait_for(lambda: any(f"a second {node} is running" in status.reason for status in rig.statuses))
    stopped = rig.stopped_at()
    # DDS may take a second to introduce the new process. The next test times the stop from its first message.
    watcher = {"planner": "/driver", "driver": "/planner"}[node]

    def told_at():
        heard = zip(diagnostics.times, (each.status[0] for each in diagnostics), strict=False)
        return next((at for at, each in heard if each.name == watcher and f"a second {node}" in each.message), None)

    assert stopped - wait_for(told_at, 10) < PROMPTLY
    assert not rig.command("start").success
    (first if leaver == "first" else rig.nodes[node]).terminate()
    assert rig.stands_for(3 * TIMEOUT)
    assert rig.command("reset").success
    rig.go()


@pytest.mark.parametrize("node", ["planner", "driver"])
def test_one_message_of_a_second_node_stops_it_at_once(graph, node):
    topic, message = {
        "planner": ("/action", Action(name="RIGHT", planner=1)),
        "driver": ("/health", DiagnosticStatus(name="driver", hardware_id="another")),
    }[node]
    rig, publisher = MovingRig(graph), graph.probe.create_publisher(type(message), topic, 10)
    rig.go()
    wait_for(lambda: publisher.get_subscription_count() == {"planner": 2, "driver": 1}[node])
    publisher.publish(message)
    event = time.monotonic()
    assert rig.stopped_at() - event < PROMPTLY
    rig.has_code("node_duplicated")
    assert rig.stands_for(2 * TIMEOUT)


def test_a_quaternion_of_zeros_stops_it(graph):
    rig = MovingRig(graph)
    rig.go()
    rig.quaternion_length, event = 0.0, time.monotonic()
    assert rig.stopped_at() - event < PROMPTLY
    assert "quaternion" in rig.has_code("pose_invalid").reason
    rig.quaternion_length = 1.0
    assert rig.stands_for(0.5)


@pytest.mark.parametrize("number", [signal.SIGQUIT, signal.SIGHUP, signal.SIGUSR1, signal.SIGTSTP])
def test_any_signal_to_every_node_stops_it(graph, number):
    rig = MovingRig(graph)
    rig.go()
    event = time.monotonic()
    for node in rig.nodes.values():
        node.send_signal(number)
    assert rig.stopped_at() - event < PROMPTLY
    for node in rig.nodes.values():
        node.send_signal(signal.SIGCONT)
    assert rig.stands_for(0.7)


def test_it_will_not_start_unless_the_base_listens_with_the_right_type(graph):
    rig = MovingRig(graph, cmd_vel_topic="wheels")
    rig.says("waiting", "nothing listens on /wheels. Start the base, or set robot.cmd_vel_topic")
    assert not rig.command("start").success
    graph.listen(Twist, "/wheels")
    rig.says("waiting", "takes Twist, not TwistStamped. Set `robot.enable_stamped_cmd_vel: false`")
    assert not rig.command("start").success


@pytest.mark.parametrize("node", ["labeller", "driver"])
def test_a_node_with_another_task_keeps_it_from_starting(graph, node):
    rig = MovingRig(graph)
    rig.nodes[node].kill()
    rig.launch(node, "--set=regions.h.polygon=[3, 0, 4, 0, 4, 1]")
    rig.says("fault", f"the planner and the {node} disagree")
    assert rig.statuses[-1].code == "task_mismatch"
    assert not rig.command("start").success


def test_a_whole_run_with_a_noisy_pose_raises_no_fault(graph):
    class Noisy(MovingRig):
        random = np.random.default_rng(0)

        def _publish(self):
            self.frozen = True
            self.position, self.yaw = tuple(self.true_pose[:2] + self.random.normal(0, 0.03, 2)), self.true_pose[2]
            super()._publish()

    rig = Noisy(graph, max_speed=1.2, max_acceleration=1.5)
    rig.true_pose = 0.25, 0.75, math.pi / 2
    rig.go()
    assert rig.statuses.until(lambda status: status.state != "running").code == "task_met"
