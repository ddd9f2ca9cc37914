"""Jobs with real processes: actions and their servers, restarts, live edits and orders."""

import signal
import time

import pytest
import shapely
from geometry_msgs.msg import TwistStamped
from ltl_rl_msgs.action import Train
from ltl_rl_msgs.msg import Status
from nav_msgs.msg import Path
from rcl_interfaces.srv import GetParameters
from rclpy.action import ActionServer, CancelResponse
from sensor_msgs.msg import NavSatFix
from testkit.job_rig import PLACES, Desk, JobRig, job_with_a_power_cut
from testkit.robot_rig import speed
from testkit.ros_graph import LATCHED, wait_for
from testkit.tasks import write_task

from ltl_rl_planner import InputError
from ltl_rl_planner.ros.adapters.goals import action_type, filled


def test_a_job_names_its_missing_server_and_then_runs_with_a_service_that_fails_once(graph):
    rig = JobRig(graph, trains=True)
    status = rig.statuses.until(lambda status: status.code == "server_missing")
    assert "'photo' has no server: no std_srvs/srv/Trigger at /take_photo" in status.reason
    assert not rig.command("start").success
    desk, paths = Desk(graph, lambda: rig.position), graph.listen(Path, "/path", LATCHED)
    rig.start()
    rig.statuses.until(lambda status: status.state == "done")
    assert desk.names == ["press", "failure", "photo"]
    assert PLACES["desk"].contains(shapely.Point(rig.position))
    said = [status.activity for status in rig.statuses]
    assert "doing photo at kitchen, stop 1 of 2, try 2" in said
    assert any(each.startswith("going to desk, stop 2 of 2, about ") for each in said)
    ends = [shapely.Point(end.x, end.y) for path in paths if path.poses for end in [path.poses[-1].pose.position]]
    assert any(map(PLACES["desk"].contains, ends))


@pytest.mark.parametrize("seconds", [2.5, 6.5])
def test_a_job_goes_on_after_a_power_cut(graph, seconds):
    assert "call `start` to resume" in job_with_a_power_cut(graph, seconds)[1].reason


class Docking:
    """A server whose goals run until the test executes them."""

    def __init__(self, graph, kind):
        self.goals = []
        self.server = ActionServer(
            graph.probe,
            kind,
            "/dock",
            self._execute,
            handle_accepted_callback=self.goals.append,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self._kind = kind

    def _execute(self, goal):
        (goal.canceled if goal.is_cancel_requested else goal.succeed)()
        return self._kind.Result(**{"success": True} if hasattr(self._kind.Result(), "success") else {})


@pytest.mark.parametrize(
    ("kind", "goal"),
    [
        ("ltl_rl_msgs/Train", {"formula": "home"}),
        ("nav2_msgs/action/DockRobot", {"dock_id": "home", "use_dock_id": True}),
    ],
)
def test_a_goal_has_the_base_to_itself_and_is_cancelled_by_a_pause_and_by_the_planners_death(graph, kind, goal):
    if kind.startswith("nav2"):
        pytest.importorskip("nav2_msgs.action", reason="nav2_msgs comes with Nav2")
    docking = Docking(graph, action_type(kind))
    rig = JobRig(
        graph, "F(docked & F desk)", {"docked": {"at": "kitchen", "action": "dock", "type": kind, "goal": goal}}
    )
    velocities = graph.listen(TwistStamped, "/cmd_vel")
    rig.start()
    wait_for(lambda: docking.goals)
    assert all(getattr(docking.goals[0].request, field) == value for field, value in goal.items())
    time.sleep(0.3)
    heard = len(velocities)
    time.sleep(0.5)
    assert len(velocities) == heard
    assert speed(velocities[-1]) == 0

    rig.command("pause")
    wait_for(lambda: docking.goals[0].is_cancel_requested, 2)
    docking.goals[0].execute()
    rig.start()
    wait_for(lambda: len(docking.goals) == 2)
    time.sleep(0.2)
    rig.nodes["planner"].kill()
    wait_for(lambda: docking.goals[1].is_cancel_requested, 3)
    docking.goals[1].execute()

    assert "'docked' was cut off" in rig.power_cut().reason
    rig.start()
    wait_for(lambda: len(docking.goals) == 3)
    docking.goals[2].execute()
    rig.statuses.until(lambda status: status.state == "done")
    docking.server.destroy()


def test_a_goal_is_read_from_text_field_by_field():
    fix = filled(
        NavSatFix(),
        {"header": {"frame_id": "7", "stamp": {"sec": "3"}}, "latitude": "2", "position_covariance": ["1"] * 9},
    )
    assert (fix.header.frame_id, fix.header.stamp.sec, fix.latitude, fix.position_covariance.sum()) == ("7", 3, 2.0, 9)
    assert filled(Status(), {"laps": "2"}).laps == 2
    assert action_type("ltl_rl_msgs/action/Train") is Train
    for values, words in (
        ({"lattitude": "1"}, "Did you mean 'latitude'"),
        ({"status": {"status": "300"}}, "status: status: '300' is no int8"),
    ):
        with pytest.raises(InputError, match=words):
            filled(NavSatFix(), values)


def test_edits_and_orders_on_a_patrol(graph):
    rig = JobRig(graph, "GF kitchen & GF desk", {}, trains=True)
    rig.start()
    rig.statuses.until(lambda status: status.laps == 1)
    for key, value, words in [
        ("regions.desk.polygon", "", "the task names it"),
        ("regions.desk.point", [40.0, 2.0], "off the map"),
        ("regions.x.polygon", [0.0, 0.0, 1.0, 1.0], "three corners"),
        ("robot.max_speed", -1.0, "greater than 0"),
    ]:
        refusal = rig.set(key, value)
        assert not refusal.successful
        assert words in refusal.reason

    # Across its way, as it leaves the kitchen at full speed.
    wait_for(lambda: rig.position[0] < 2.4)
    wait_for(lambda: rig.position[0] > 2.3 and rig.position[1] > 1.25)
    x, y = rig.position
    spill, laps = shapely.Point(x + 0.75, y + 0.35).buffer(0.2), rig.statuses[-1].laps
    rig.truth.clear()
    assert rig.set("regions.spill.polygon", shapely.get_coordinates(spill)[:-1].ravel().tolist()).successful
    rig.statuses.until(lambda status: "spill" in status.formula and status.laps >= laps + 2)

    assert rig.set("regions.corner.point", [0.7, 2.3]).successful
    assert rig.set("regions.corner.forbidden", False).successful
    assert rig.set("robot.max_speed", 0.7).successful
    wait_for(lambda: "corner" not in rig.statuses[-1].formula)
    time.sleep(2)
    refused = graph.cli("order", "F spill")
    assert refused.wait(30) == 2
    assert "cannot be done within the rules" in refused.log.read_text()
    order = graph.cli("order", "F corner")
    assert order.wait(40) == 0
    assert "going to corner" in order.log.read_text()
    assert rig.track.distance(shapely.Point(0.7, 2.3)) < 0.25
    laps = rig.statuses[-1].laps
    rig.statuses.until(lambda status: status.laps > laps)
    order = graph.cli("order", "F G[0:60s] corner")
    rig.statuses.until(lambda status: status.order_state == "active")
    order.send_signal(signal.SIGINT)
    assert order.wait(10) == 130
    assert rig.statuses[-1].order_state == "dropped"
    assert {status.state for status in rig.statuses if status.steps} <= {"running", "holding"}

    rig.power_cut()
    rig.start()
    laps = rig.statuses.until(lambda status: status.state == "running").laps
    assert laps > 3
    rig.statuses.until(lambda status: status.laps > laps and "spill" in status.formula)
    assert rig.track.distance(spill) > 0.22
    assert rig.set("regions.spill.polygon", "").successful
    rig.statuses.until(lambda status: "spill" not in status.formula)
    reply = graph.call(GetParameters, "/planner/get_parameters", GetParameters.Request(names=["regions.corner.radius"]))
    assert reply.values[0].double_value == 0.25


def test_the_gridworld_plays_actions_doors_and_deadlines(graph):
    keys = {
        "actions": {"load": {"at": "a", "service": "load", "success_probability": 0.5, "retries": 20}},
        "regions": {"door": {"shut_by": "shut"}},
        "signals": {"shut": {"on_probability": 0.3}},
    }
    task = write_task(graph.folder, "F(load & F[0:5min] b)", [". a door b"], **keys)
    run = graph.cli("run", task, "--step-seconds=0")
    assert run.wait(60) == 0
    assert "Doing load at a" in run.log.read_text()


def test_a_simulated_base_plays_its_actions_with_no_server(graph):
    run = graph.cli("run", "charging", "--wheels", "--laps=1", "--set=base.initial_charge=0.1", "--set=base.speedup=2")
    assert run.wait(90) == 0
    log = run.log.read_text()
    assert log.index("Doing docked") < log.index("Doing undocked") < log.index("Doing scanned")
