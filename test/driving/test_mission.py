from dataclasses import replace

import pytest
from testkit.missions import LEFT, RIGHT, Robot
from testkit.tasks import write_task

from ltl_rl_planner import InputError, train
from ltl_rl_planner.driving.lookahead import guard, straight_run
from ltl_rl_planner.driving.observation import Observation
from ltl_rl_planner.driving.reasons import Cause, Reason
from ltl_rl_planner.task.site import load_site


def test_it_starts_disarmed_and_begins_where_the_robot_then_stands(tmp_path):
    robot = Robot(tmp_path, "F(a & F b)")
    assert robot.goes_to((0, 0), (0, 1), (0, 2)) == "waiting"
    assert robot.mission.action is None
    assert robot.mission.start()
    assert robot.mission.action == LEFT  # Passing `a` before the start did not count.


def test_a_violation_is_latched_until_a_reset_and_no_swap_clears_it(tmp_path):
    robot = Robot(tmp_path)
    mission = robot.mission
    mission.start()
    assert robot.goes_to((1, 1), (0, 1)) == "violated"
    mission.offer(robot.policy(formula="F b"))
    assert not mission.start()
    assert mission.status.state == "violated"
    assert mission.action is None
    mission.reset()
    assert mission.action is None
    assert mission.start()
    assert mission.action == RIGHT
    assert mission.monitor.violations == 0


def test_a_task_may_go_on_after_a_violation_and_counts_it(tmp_path):
    robot = Robot(tmp_path, on_violation="continue", robot={"allow_continue_on_violation": True})
    robot.mission.start()
    assert robot.goes_to((1, 1)) == "running"
    assert robot.mission.monitor.violations == 1


def test_it_will_not_start_where_the_task_is_already_violated(tmp_path):
    robot = Robot(tmp_path)
    robot.goes_to((1, 1))
    assert not robot.mission.start()
    assert "already violated at [1, 1]" in robot.mission.status.text
    robot.goes_to((0, 1))
    assert robot.mission.start()


def test_a_swap_waits_for_the_move_to_end_and_begins_on_the_labels_there(tmp_path):
    robot = Robot(tmp_path, "F(a & F(b & F c))")
    robot.mission.start()
    robot.mission.offer(robot.policy(formula="F(a & F b)"))
    assert "c" in robot.mission.policy.formula
    robot.goes_to((0, 0))
    assert robot.mission.policy.formula == "F(a & F b)"
    assert robot.mission.action == RIGHT


def test_a_swap_that_is_violated_where_the_move_ends_changes_nothing(tmp_path):
    robot = Robot(tmp_path)
    robot.mission.start()
    robot.mission.offer(robot.policy(formula="F b & G !a"))
    assert robot.goes_to((0, 0)) == "running"
    assert "already violated" in robot.mission.refusal
    assert "G F a" in robot.mission.policy.formula


def test_a_finished_task_stays_finished_and_a_new_one_needs_a_start(tmp_path):
    robot = Robot(tmp_path, "F a")
    robot.mission.start()
    assert robot.goes_to((0, 0), (0, 1)) == "done"
    assert not robot.mission.start()
    robot.mission.offer(robot.policy(formula="F b"))
    assert robot.mission.action is None
    assert robot.mission.start()
    assert robot.mission.action == RIGHT


def test_policies_that_a_real_robot_must_not_drive_are_refused(tmp_path):
    robot = Robot(tmp_path)
    mission, good = robot.mission, robot.mission.policy
    for policy, reason in [
        (robot.policy(formula="F b", objective="paper"), "allow_paper_objective"),
        (replace(robot.policy(formula="F b"), shortfall=("it is lost",)), "falls short: it is lost"),
        (robot.policy(**{"world.cell_size": 0.4}), "map, regions or signals differ"),
    ]:
        mission.offer(policy)
        assert mission.policy is good
        assert reason in mission.refusal


def test_the_same_policy_again_keeps_the_progress(tmp_path):
    robot = Robot(tmp_path, "F(a & F b)")
    robot.mission.start()
    robot.goes_to((0, 0))
    robot.mission.offer(robot.policy())
    robot.goes_to((0, 1))
    assert robot.mission.action == RIGHT


def test_a_fault_disarms_and_the_robot_waits_for_a_start_after_it_clears(tmp_path):
    mission = Robot(tmp_path).mission
    mission.start()
    mission.report("labeller", Reason(Cause.SIGNAL_LOST, "the signal is stale"))
    assert not mission.start()
    assert mission.status == ("fault", Cause.SIGNAL_LOST, "the signal is stale")
    mission.report("labeller", None)
    assert mission.action is None
    assert "the signal is stale" in mission.status.text
    assert mission.start()


def test_repeated_and_late_observations_are_ignored(tmp_path):
    robot = Robot(tmp_path)
    robot.mission.start()
    robot.goes_to((0, 2), (0, 3))
    for move in 2, 1:
        robot.mission.observe(Observation(1, move, (1, 1), frozenset("c")))
    assert robot.mission.status.state == "running"
    assert robot.mission.monitor.steps == 2


@pytest.mark.parametrize(("skipped", "run"), [(1, 1), (0, 2)])
def test_a_lost_observation_or_a_restarted_labeller_needs_a_reset(tmp_path, skipped, run):
    robot = Robot(tmp_path)
    robot.mission.start()
    robot.moves += skipped
    assert robot.goes_to((0, 2), run=run) == "fault"
    assert not robot.mission.start()
    assert "unseen" in robot.mission.status.text


def test_a_restarted_planner_does_not_silently_begin_again(tmp_path):
    mission = Robot(tmp_path).mission
    mission.observe(Observation(1, 7, (0, 2), frozenset(), underway=True))
    assert not mission.start()
    assert "under way" in mission.status.text
    mission.reset()
    assert mission.start()


def test_it_names_the_straight_run_and_the_cells_to_guard(tmp_path):
    robot = Robot(tmp_path, "F b & G !c")
    robot.mission.start()
    here = robot.mission.policy, robot.mission.monitor.automaton_state, robot.mission.observation
    assert straight_run(*here, RIGHT) == [(0, 1), (0, 2), (0, 3)]
    assert guard(*here, RIGHT, robot.site.world.encoding).cells == [5]


def test_a_swap_during_a_pause_still_watches_for_violations(tmp_path):
    robot = Robot(tmp_path)
    robot.mission.start()
    robot.mission.pause()
    robot.mission.offer(robot.policy(formula="F b & G !c"))
    assert robot.mission.action is None
    assert robot.goes_to((1, 1), (0, 1)) == "violated"


def test_a_violation_after_the_last_lap_is_seen(tmp_path):
    robot = Robot(tmp_path, "F a & G !c")
    robot.mission.start()
    assert robot.goes_to((0, 0), (0, 1)) == "done"
    assert robot.goes_to((1, 1)) == "violated"


def test_a_swap_that_waits_for_the_old_tasks_last_move_goes_on(tmp_path):
    robot = Robot(tmp_path, "F a")
    robot.mission.start()
    robot.mission.offer(robot.policy(formula="F b"))
    assert robot.goes_to((0, 0)) == "running"
    assert robot.mission.action == RIGHT


def test_a_restarted_trainer_does_not_undo_a_swap(tmp_path):
    robot = Robot(tmp_path)
    robot.mission.offer(robot.policy(formula="F b & G !a"))
    robot.mission.offer(robot.policy(), replaces=False)
    assert robot.mission.policy.formula == "F b & G !a"
    assert "first policy" in robot.mission.refusal


def test_a_policy_that_waits_for_a_slip_is_refused(tmp_path):
    robot = Robot(tmp_path)
    robot.mission.offer(robot.policy(**{"world.slip": "sideways", "world.execution_probability": 0.9}))
    assert "waits for a move to slip" in robot.mission.refusal


@pytest.mark.parametrize(
    ("formula", "places", "orderly", "needs_reset", "words"),
    [
        ("F a", [(0, 0)], True, False, "it is disarmed; call `start`"),
        ("F b", [(0, 2)], True, True, "followed F b (violations 0), not the task file's formula"),
        ("F a", [], True, False, "ended in the middle of F a"),
        ("F a", [], False, False, "call `start` to resume"),
    ],
    ids=["finished", "swapped", "ended", "killed"],
)
def test_the_next_planner_says_what_the_last_one_left(tmp_path, formula, places, orderly, needs_reset, words):
    robot = Robot(tmp_path, "F a")
    robot.mission.offer(robot.policy(formula=formula))
    robot.mission.start()
    robot.goes_to(*places)
    heir = Robot(tmp_path, "F a").mission
    if record := robot.mission.restart_record(orderly):
        heir.restore(record)
    assert words in heir.status.text
    assert heir.start() != needs_reset
    heir.reset()
    assert heir.restart_record(orderly) is None
    assert heir.start()


def test_an_unknown_label_bars_the_start_until_it_is_gone(tmp_path):
    robot = Robot(tmp_path)
    robot.mission.observe(Observation(1, 1, (0, 1), frozenset({"C"})))
    assert not robot.mission.start()
    assert "Did you mean 'c'" in robot.mission.status.text
    robot.mission.observe(Observation(1, 2, (0, 1), frozenset()))
    assert robot.mission.start()


@pytest.mark.parametrize(
    ("formula", "valuations"),
    [("F b & G !bell", [1]), ("F b & G !(bell & a)", [1]), ("F b & G !(bell & b)", []), ("G(bell -> F b)", [])],
)
def test_a_signal_is_guarded_if_it_would_make_a_violation_here_or_next_door(tmp_path, formula, valuations):
    mission = Robot(tmp_path, formula, signals={"bell": {}}).mission
    assert (
        guard(
            mission.policy, mission.policy.initial_memory, mission.observation, RIGHT, mission.policy.world.encoding
        ).valuations
        == valuations
    )


def test_a_goal_reached_by_a_jump_is_not_credited_even_to_a_new_task(tmp_path):
    robot = Robot(tmp_path, "F(a & F b)")
    robot.mission.start()
    assert robot.goes_to((0, 0), jumped=True) == "fault"
    robot.mission.offer(robot.policy(formula="F a"))
    assert robot.goes_to((0, 1), jumped=True) == "fault"
    assert robot.mission.start()
    assert robot.mission.action == LEFT


def test_a_jump_into_a_hazard_is_a_violation(tmp_path):
    robot = Robot(tmp_path)
    robot.mission.start()
    assert robot.goes_to((1, 1), jumped=True) == "violated"


@pytest.mark.parametrize("change", [{"regions.c.polygon": [2, 0, 2.4, 0, 2.4, 0.1]}, {"world.robot_radius": 0.45}])
def test_a_policy_is_refused_once_its_hazard_has_widened_within_the_same_cells(tmp_path, change):
    file = write_task(
        tmp_path, "F a & G !c", [". . . . . . a"] * 3, regions={"c": {"polygon": [2, 0, 2.1, 0, 2.1, 0.1]}}
    )
    policy, before, after = train(file).policy, load_site([file], {}), load_site([file], change)
    assert before.world.fingerprint == after.world.fingerprint
    before.require_own(policy)
    with pytest.raises(InputError, match="does not keep the robot's body clear of 'c'"):
        after.require_own(policy)


def test_a_run_with_a_violation_never_ends_with_the_task_met(tmp_path):
    robot = Robot(tmp_path, "F a & G !c", on_violation="continue", robot={"allow_continue_on_violation": True})
    robot.mission.start()
    robot.goes_to((1, 1), (1, 0), (0, 0))
    assert robot.mission.status == ("done", Cause.ENDED_WITH_VIOLATIONS, "it reached the end, but violated the task")
    assert robot.mission.monitor.counts == "violations 1"


def test_an_obligation_met_with_while_the_pose_is_in_doubt_is_not_forgotten(tmp_path):
    robot = Robot(tmp_path, "GF b & G(a -> (!b U c))")
    robot.mission.start()
    robot.mission.pause()
    robot.goes_to((1, 0), jumped=True)
    robot.goes_to((0, 0), (0, 1))
    assert not robot.mission.start()
    assert robot.mission.status.cause is Cause.MOVES_UNSEEN
    assert robot.goes_to((0, 2), (0, 3)) == "violated"


def test_a_pose_that_glides_on_after_a_motion_mismatch_credits_no_goal(tmp_path):
    robot = Robot(tmp_path, "F b")
    robot.mission.start()
    robot.mission.report("driver", Reason(Cause.MOTION_MISMATCH, "they differ"))
    robot.mission.report("driver", None)
    assert robot.goes_to((0, 2), (0, 3)) == "fault"
    assert robot.mission.status.cause is Cause.MOTION_MISMATCH


@pytest.mark.parametrize("execution_probability", [0.9, 1])
@pytest.mark.parametrize("formula", ["G(bell -> F(a & F b))", "F(bell & F a)", "GF(a & bell) & GF b"])
def test_a_policy_that_waits_for_a_signal_is_driven(tmp_path, formula, execution_probability):
    robot = Robot(tmp_path, formula, signals={"bell": {}})
    robot.mission.offer(policy := robot.policy(**{"world.execution_probability": execution_probability}))
    assert robot.mission.refusal == ""
    assert robot.mission.policy.task_fingerprint == policy.task_fingerprint
