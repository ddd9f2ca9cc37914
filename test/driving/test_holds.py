"""A hold ends by itself, and a stop needs a person."""

from testkit.missions import LEFT, Robot

from ltl_rl_planner.driving.reasons import Cause, Reason

GAP, JUMP = Reason(Cause.POSE_STALE, "the pose is stale"), Reason(Cause.POSE_JUMPED, "the pose jumped by 1.0 m")


def started(folder, *arguments, **keys):
    robot = Robot(folder, *arguments, **keys)
    assert robot.mission.start()
    return robot, robot.mission


def test_a_brief_gap_is_a_hold_and_a_long_one_a_stop(tmp_path):
    robot, mission = started(tmp_path, "F a")
    for seconds, held, afterwards in (4.9, "holding", LEFT), (4.9, "holding", LEFT), (5.1, "fault", None):
        mission.report("labeller", GAP)
        robot.now += seconds
        mission.report("labeller", GAP)
        assert mission.status.state == held
        assert mission.action is None
        mission.report("labeller", None)
        assert mission.action == afterwards


def test_it_goes_on_after_a_jump_once_the_pose_is_steady(tmp_path):
    robot, mission = started(tmp_path, "F a")
    mission.report("labeller", JUMP)
    assert robot.goes_to((0, 3), jumped=True) == "holding"
    mission.report("labeller", None)
    assert mission.action == LEFT


def test_a_jump_after_a_gap_is_a_stop_since_nobody_saw_the_robot_move(tmp_path):
    _, mission = started(tmp_path)
    for fault in GAP, JUMP, None:
        mission.report("labeller", fault)
    assert mission.status.state == "fault"


def test_with_no_hold_timeout_a_jump_is_a_stop(tmp_path):
    robot, _ = started(tmp_path, "F a", robot={"hold_timeout": 0})
    assert robot.goes_to((0, 2), jumped=True) == "fault"


def test_an_obstacle_holds_it_for_as_long_as_it_lasts_and_a_new_task_need_not_wait(tmp_path):
    robot, mission = started(tmp_path, "F b")
    mission.report("driver", shut := Reason(Cause.WAY_SHUT, "the passage is shut"))
    robot.now += 1000
    mission.report("driver", shut)
    assert mission.status == ("holding", *shut)
    mission.offer(robot.policy(formula="F a"))
    mission.report("driver", None)
    assert mission.status.state == "running"
    assert mission.action == LEFT
