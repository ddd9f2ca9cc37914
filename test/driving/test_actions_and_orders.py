"""Jobs on a map, in the nodes' own classes. The judge is the simulated base's true pose."""

import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from testkit.flats import write_site
from testkit.rehearsal import TICK, Rehearsal

from ltl_rl_planner import InputError, load_task, train
from ltl_rl_planner.driving.acting import PlayedServers
from ltl_rl_planner.driving.itinerary import Itinerary
from ltl_rl_planner.driving.mission import Mission
from ltl_rl_planner.driving.orders import Order
from ltl_rl_planner.driving.steering import Pose
from ltl_rl_planner.driving.validation import require_workable
from ltl_rl_planner.task.edits import edited, with_parameter
from ltl_rl_planner.task.under_way import edited_task, order_task
from ltl_rl_planner.world.world import fingerprint

HALL = shapely.box(0, 0, 6, 3)
ENDS = {
    "a": shapely.box(0.4, 1.1, 1.2, 1.9),
    "b": shapely.box(4.8, 1.1, 5.6, 1.9),
    "c": shapely.box(2.6, 2.3, 3.4, 2.9),
}


def hall(folder, formula="GF a & GF b", changes=(), seed=0, **keys):
    file = write_site(folder, HALL, (0.8, 1.5), ENDS, formula, world={"execution_probability": 0.95}, **keys)
    return Rehearsal(file, changes, seed)


class Recorded(PlayedServers):
    """It notes each call, with the robot's true pose."""

    def __init__(self, run):
        super().__init__(run.site.settings, lambda: run.now)
        self.run, self.calls, run.mission._servers = run, [], self

    def call(self, name):
        self.calls.append((name, self.run.base.pose))
        return super().call(name)


def set_parameter(run, key, value):
    run.edit(edited(run.site, with_parameter({}, run.site.settings, key, value)))


def here(run):
    return replace(run.site, world=replace(run.site.world, start=run.site.world.cell_at(run.mission.observation.place)))


def send_order(run, formula):
    monitor = run.mission.monitor
    task = order_task(here(run), formula, monitor.policy, monitor.automaton_state)
    policy = train(task).policy
    run.mission.order(
        Order(1, policy, task.rules.entries(policy.automaton), fingerprint(*monitor.policy.automaton.tables()))
    )


def test_the_delivery_recipe_waits_takes_its_picture_and_parks_at_the_desk():
    servers = Recorded(run := Rehearsal("delivery"))
    run.run(lambda: run.now > 1)
    assert Itinerary().describe(run.mission.job, run.site, True).startswith("going to kitchen, stop 1 of 2, about 1")
    assert run.run(lambda: False).state == "done"
    assert [name for name, _ in servers.calls] == ["loaded", "photo"]
    assert all(math.dist(pose[:2], (4, 3)) < 0.4 for _, pose in servers.calls)
    assert math.dist(run.base.pose[:2], (1, 3)) < 0.1
    assert abs(run.base.pose.yaw - 1.57) < 0.1


@pytest.mark.parametrize(("seed", "scan"), [(1, "scan"), (2, "")])
def test_the_inspection_recipe_aims_its_camera_and_reports_a_failure(seed, scan):
    servers = Recorded(run := Rehearsal("inspection", {"robot.scan_topic": scan}, seed))
    assert run.run(lambda: run.laps == 3).state == "running"
    names = [name for name, _ in servers.calls]
    assert names[:4] == ["meter_read", "boiler_read", "boiler_read", "reported"]
    for name, pose in servers.calls:
        region = run.site.settings.regions[run.site.settings.actions[name].at]
        assert math.dist(pose[:2], region.point) < (0.25 if region.yaw is None else 0.1)
        assert region.yaw is None or abs(math.remainder(pose.yaw - region.yaw, math.tau)) < 0.1


def test_the_escort_recipe_answers_the_bell_in_time():
    run = Rehearsal("escort")
    run.run(lambda: run.now > 3)
    run.signals["bell"] = True
    run.run(lambda: run.now > 3.2)
    run.signals["bell"] = False
    assert run.run(lambda: run.laps == 1, 90).state == "running"
    at_the_door = np.array(run.track)[np.hypot(*(run.positions - (4, 3)).T) < 0.4, 0]
    assert at_the_door[0] < 63
    assert at_the_door[-1] - at_the_door[0] > 3
    assert math.dist(run.base.pose[:2], (1, 3)) < 0.4


def test_the_charging_recipe_stays_in_the_dock_that_its_server_drove_it_to():
    servers = Recorded(run := Rehearsal("charging"))
    run.run(lambda: run.laps == 1)
    run.signals["battery_low"] = True
    run.run(lambda: servers.calls[-1][0] == "docked")
    for _ in range(30):  # The docking server drives half a metre on.
        run.base.pose = Pose(run.base.pose.x - 0.017, *run.base.pose[1:])
        run.tick()
    docked = run.base.pose
    run.run(lambda: False, 20)
    run.signals["battery_low"] = False
    run.run(lambda: servers.calls[-1][0] == "undocked", 5)
    assert [name for name, _ in servers.calls] == ["scanned", "docked", "undocked"]
    assert math.dist(servers.calls[-1][1][:2], docked[:2]) < 0.02
    assert run.run(lambda: run.laps == 3).state == "running"


@pytest.mark.parametrize("cell_size", ["auto", 0.4])
def test_a_deadline_is_judged_by_the_clock_whatever_the_cells(tmp_path, cell_size):
    run = hall(tmp_path, "F[0:40s] b", {"world.cell_size": cell_size})
    run.run(lambda: run.now > 5)
    run.mission.pause()
    while run.mission.status.state == "waiting":
        run.tick()
    assert "missed a deadline" in run.mission.status.text
    assert run.now == pytest.approx(40, abs=0.3)


@pytest.mark.parametrize(("formula", "least"), [("F G[0:6s] b", 6), ("F[0:40s] G[0:6s] b", 6 - 1.25)])
def test_it_drives_straight_and_stands_out_a_wait_to_within_a_step_of_a_running_clock(tmp_path, formula, least):
    run = hall(tmp_path, formula)
    assert run.run(lambda: False).state == "done"
    inside = np.array(run.track)[run.positions[:, 0] > 4.8, 0]
    assert inside[0] < 23
    assert least <= inside[-1] - inside[0] < 9


def test_it_waits_before_a_shut_door_and_slows_before_slow_floor(tmp_path):
    changes = {
        "regions.door.polygon": [2, 0, 2.1, 0, 2.1, 3, 2, 3],
        "regions.door.shut_by": "shut",
        "regions.rug.polygon": [3.5, 0, 4.5, 0, 4.5, 3, 3.5, 3],
        "regions.rug.max_speed": 0.1,
    }
    run = hall(tmp_path, "F b", changes, signals={"shut": {"on_probability": 0.01}}, robot={"max_speed": 0.5})
    run.signals["shut"] = True
    assert run.run(lambda: False, 30).state == "running"
    assert 1.2 < run.positions[:, 0].max() < 2 - 0.22
    run.signals["shut"] = False
    assert run.run(lambda: False).state == "done"
    x, speed = np.array(run.track)[:, [1, 3]].T
    assert speed[(x > 3.5) & (x < 4.5)].max() <= 0.1 + 1e-6
    assert speed.max() > 0.45


def test_a_failure_that_the_formula_does_not_answer_stops_the_robot_until_a_person_decides(tmp_path):
    load = {"at": "a", "service": "load", "success_probability": 0.001, "retries": 1}
    servers = Recorded(run := hall(tmp_path, "F(load & F b)", actions={"load": load}))
    assert "'load' failed 2 times" in run.run(lambda: False).text
    assert run.mission.start()
    assert run.run(lambda: False).cause == "action_failed"
    assert run.mission.skip()
    assert not run.mission.skip()
    assert run.mission.start()
    assert run.run(lambda: False).state == "done"
    assert len(servers.calls) == 4


@pytest.mark.parametrize(("speed", "gap"), [(0.2, 0.4), (0.8, 0.7)])
def test_a_hazard_added_ahead_is_never_entered_and_the_progress_is_kept(tmp_path, speed, gap):
    run = hall(tmp_path, "F(b & F a)", robot={"max_speed": speed, "max_acceleration": 1.5})
    run.run(lambda: run.base.pose.x > 4.7)
    run.run(lambda: run.base.pose.x < 3.8)
    assert run.pilot.steering.speed == pytest.approx(speed, rel=0.05)
    x, y, _ = run.base.pose
    spill = shapely.box(x - gap - 0.5, y - 0.5, x - gap, y + 0.5)
    set_parameter(run, "regions.spill.polygon", shapely.get_coordinates(spill)[:-1].ravel().tolist())
    since = len(run.track)
    assert run.run(lambda: run.base.pose.x < x - gap).state == "running"  # With the old policy.
    old = run.mission.policy
    run.mission.offer(train(edited_task(here(run), run.site, old, run.mission.history)).policy, continues=True)
    assert run.run(lambda: False).state == "done"
    assert "spill" in run.mission.policy.formula
    assert shapely.LineString(run.positions[since:]).distance(spill) > 0.22
    assert run.positions[since:, 0].max() < 4.5


def test_a_hazard_put_on_the_robot_is_a_stop_and_no_violation(tmp_path):
    run = hall(tmp_path)
    run.run(lambda: run.base.pose.x > 3)
    before = run.site
    set_parameter(run, "regions.spill.point", list(run.base.pose[:2]))
    assert run.run(lambda: False).cause == "already_violated"
    assert not run.mission.start()
    run.edit(before)
    for _ in range(20):
        run.tick()
    assert run.mission.start()
    assert run.run(lambda: run.laps == 1).state == "running"


def test_a_moved_goal_is_a_hold_until_its_policy_comes(tmp_path):
    run = hall(tmp_path, "F(c & F b)")
    run.run(lambda: run.base.pose.x > 3.8)
    set_parameter(run, "regions.b.point", [5.0, 0.6])
    assert run.run(lambda: False, 5).cause == "replanning"
    assert run.pilot.steering.speed == 0
    run.mission.offer(
        train(edited_task(here(run), run.site, run.mission.policy, run.mission.history)).policy, continues=True
    )
    assert run.run(lambda: False, 20).state == "done"
    assert math.dist(run.base.pose[:2], (5, 0.6)) < 0.25


def test_an_order_interrupts_a_patrol_keeps_its_rules_and_gives_it_back(tmp_path):
    wet = [2.0, 1.9, 4.0, 1.9, 4.0, 2.0, 2.0, 2.0]
    run = hall(tmp_path, "GF a & GF b & G !wet", {"regions.wet.polygon": wet})
    run.run(lambda: run.base.pose.x > 3)
    send_order(run, "F c")
    assert run.mission.orders.report.state == "active"
    run.run(lambda: run.mission.orders.report.state == "met", 60)
    assert ENDS["c"].contains(shapely.Point(run.base.pose[:2]))
    since = len(run.track)
    assert run.run(lambda: run.laps == 1).state == "running"
    assert (
        np.argmax(run.positions[since:, 0] > 4.8) < np.argmax(run.positions[since:, 0] < 1.2)
        or run.positions[since:, 0].min() > 1.2
    )
    assert shapely.LineString(run.positions).distance(shapely.Polygon(np.reshape(wet, (-1, 2)))) > 0.22


def test_an_order_starts_a_robot_whose_task_is_done_but_not_one_that_is_paused(tmp_path):
    run = hall(tmp_path, "G !c")
    assert run.run(lambda: False).state == "done"
    send_order(run, "F b")
    run.run(lambda: run.base.pose.x > 2)
    run.mission.pause()
    send_order(run, "F a")
    assert run.mission.orders.report[1:] == ("refused", "it is paused; call `start`")


@pytest.mark.parametrize("name", ["delivery", "inspection", "charging"])
def test_a_recipe_trains_with_no_shortfall(name):
    assert not train(load_task(name)).verdict.shortfall


def stand(run, seconds):
    for _ in range(round(seconds / TICK)):
        run.tick()


def carry(run, x, y):
    run.base.pose = Pose(x, y, 0.0)
    stand(run, 2)


def test_a_deadline_runs_on_while_the_pose_is_in_doubt(tmp_path):
    run = hall(tmp_path, "F[0:40s] b")
    run.run(lambda: run.now > 3)
    run.mission.pause()
    carry(run, 4, 0.6)
    stand(run, 40)
    carry(run, 5.2, 1.5)
    assert not run.mission.start()
    assert "missed a deadline" in run.mission.status.text


def test_an_edit_excuses_no_other_violation(tmp_path):
    run = hall(tmp_path, "GF a & GF b & G !alarm", signals={"alarm": {"on_probability": 1e-4}})
    run.run(lambda: run.now > 3)
    set_parameter(run, "regions.spill.point", [5.5, 0.3])
    run.signals["alarm"] = True
    assert run.run(lambda: False, 2).state == "violated"


def test_a_robot_does_not_start_in_a_hazard_that_its_policy_does_not_know(tmp_path):
    run = hall(tmp_path)
    run.run(lambda: run.base.pose.x > 3)
    run.mission.reset()
    set_parameter(run, "regions.spill.point", [run.base.pose.x + 0.35, run.base.pose.y])
    stand(run, 2)
    assert not run.mission.start()
    assert run.mission.status.cause == "already_violated"


def docking(folder):
    goal = {"at": "b", "action": "dock", "type": "nav2_msgs/action/DockRobot", "duration": 4}
    run = hall(
        folder,
        "F(docked & F(undocked & F a)) & G(docked -> (b U undocked))",
        actions={"docked": goal, "undocked": goal},
    )
    return run, Recorded(run)


def driven_by_the_server(run, metres):
    for _ in range(40):
        run.base.pose = run.base.pose._replace(y=run.base.pose.y + metres / 40)
        run.tick()


def test_a_pause_in_the_middle_of_undocking_is_no_violation(tmp_path):
    run, servers = docking(tmp_path)
    run.run(lambda: servers.calls)
    driven_by_the_server(run, -1.1)
    run.run(lambda: len(servers.calls) == 2)
    driven_by_the_server(run, 0.6)
    run.mission.pause()
    stand(run, 2)
    assert run.mission.start()
    assert run.run(lambda: False).state == "done"
    assert [name for name, _ in servers.calls] == ["docked", "undocked", "undocked"]


def test_after_a_restart_in_the_dock_the_docking_can_be_skipped(tmp_path):
    run, servers = docking(tmp_path)
    run.run(lambda: servers.calls)
    driven_by_the_server(run, -1.1)
    heir = Mission(run.site, 0, True, servers=servers)
    heir.restore(run.mission.restart_record(orderly=False))
    heir.offer(run.mission.policy)
    heir.observe(run.mission.observation)
    assert heir.skip()
    assert heir.start()
    assert heir.job.performance.name == "undocked"


def test_an_order_that_fails_stops_the_robot_and_leaves_the_task_whole(tmp_path):
    photo = {"at": "a", "service": "photo", "success_probability": 1e-3, "retries": 0, "duration": 1}
    servers = Recorded(run := hall(tmp_path, "GF b & GF c & G(photo_failed -> F c)", actions={"photo": photo}))
    run.run(lambda: run.now > 1)
    send_order(run, "F photo")
    assert run.run(lambda: False, 30).cause == "action_failed"
    assert len(servers.calls) == 1
    assert run.mission.restart_record(orderly=True).progress.act == "photo"
    run.mission.cancel_order(1)
    assert run.mission.start()
    send_order(run, "F[0:30s] c")
    run.mission.pause()
    stand(run, 32)
    assert run.mission.status.cause == "order_failed"
    assert run.mission.start()


def test_a_reset_does_not_forget_a_call_that_is_unanswered(tmp_path):
    servers = Recorded(run := hall(tmp_path, "F load", actions={"load": {"at": "a", "service": "load"}}))
    run.run(lambda: servers.calls)
    call = run.mission.job.performance.call
    call.cancel = lambda: None  # As a service.
    run.mission.reset()
    stand(run, 1)
    assert not run.mission.start()
    stand(run, 5)
    assert run.mission.start()


def test_a_hazard_can_be_removed_though_its_name_is_part_of_another(tmp_path):
    run = hall(tmp_path, "GF wet_room & GF b", {"regions.wet_room.point": [3.0, 0.6]})
    run.run(lambda: run.now > 1)
    before = run.site
    set_parameter(run, "regions.wet.point", [5.5, 0.3])
    policy = train(edited_task(here(run), run.site, run.mission.policy, ())).policy
    require_workable(before, run.mission.revisions, policy, has_trainer=True)
    with pytest.raises(InputError, match="the task names it"):
        require_workable(edited(run.site, {"regions.wet_room": None}), run.mission.revisions, policy, has_trainer=True)
