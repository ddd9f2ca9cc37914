"""A real robot's nodes at work."""

import signal
import time

import numpy as np
import pytest
import yaml
from geometry_msgs.msg import PoseStamped, TwistStamped
from ltl_rl_msgs.msg import Labels
from testkit.footprint import box_clearance, map_clearance
from testkit.robot_rig import LAYOUT, Rig, speed
from testkit.ros_graph import LATCHED, wait_for
from testkit.tasks import write_task

from ltl_rl_planner import Experience, load_task
from ltl_rl_planner.task.reader import PACKAGED


def test_the_warehouse_robot_docks_breaks_off_to_charge_resumes_and_touches_nothing(graph):
    letters, truth = (
        graph.listen(Labels, "/simulation/labels", LATCHED),
        graph.listen(PoseStamped, "/simulation/true_pose"),
    )
    real = graph.listen(TwistStamped, "/cmd_vel")
    changes = ["base.initial_charge=0.3", "base.charging_seconds=2", "robot.cmd_vel_topic=/cmd_vel"]
    run = graph.cli("run", "warehouse", "--wheels", "--laps=1", *(f"--set={each}" for each in changes))
    assert run.wait(240) == 0
    wait_for(lambda: {"shelf_a", "shelf_b"} <= {name for letter in letters for name in letter.names}, 5)
    story = list(dict.fromkeys(" ".join(letter.names) for letter in letters if letter.names))
    assert story[:4] == ["dock", "battery_low", "battery_low charger", "charger"]
    assert sorted(story[4:]) == ["shelf_a", "shelf_b"]
    positions = np.array([(each.pose.position.x, each.pose.position.y) for each in truth])
    lane = yaml.safe_load((PACKAGED / "warehouse.yaml").read_text())["/**"]["ros__parameters"]["regions"]["lane"]
    assert (
        min(map_clearance(PACKAGED / "warehouse_map.yaml", positions), box_clearance(lane["polygon"], positions)) > 0.22
    )
    assert not real


def test_two_robots_in_two_namespaces_do_not_hear_each_other(graph):
    first, second = Rig(graph, "/first"), Rig(graph, "/second")
    second.ready()
    first.go()
    assert not any(map(speed, second.velocities))
    second.go()
    first.position = (0.25, 0.25)
    first.says("violated", "")
    time.sleep(0.3)
    assert speed(first.velocities[-1]) == 0
    assert speed(second.velocities[-1]) > 0
    assert second.statuses[-1].state == "running"
    assert second.statuses[-1].steps == 0


def test_a_simulation_on_the_same_topics_never_commands_the_robot(graph):
    rig = Rig(graph)
    rig.ready()
    simulation = [
        graph.node(name, *rig.arguments[:2], "--ros-args", "-r", f"__node:=simulated_{name}")
        for name in ("planner", "gridworld")
    ]
    assert simulation[0].wait(30) == 0
    assert not any(map(speed, rig.velocities))


def test_a_real_robot_refuses_the_papers_objective_and_another_tasks_policy(graph):
    planner = graph.node("planner", "--task=case1", "--mode=robot")
    assert planner.wait(30) == 2
    assert "allow_paper_objective" in planner.log.read_text()
    rig = Rig(graph)
    planner = graph.node("planner", *rig.arguments, "--formula=F h")
    assert planner.wait(30) == 2
    assert "another task" in planner.log.read_text()


def test_a_real_robot_refuses_to_continue_after_a_violation_unless_that_is_allowed(graph):
    arguments = "--task=template", "--mode=robot", "--set=on_violation=continue"
    planner = graph.node("planner", *arguments)
    assert planner.wait(30) == 2
    assert "robot.allow_continue_on_violation" in planner.log.read_text()
    planner = graph.node("planner", *arguments, "--allow-continue-on-violation=true")
    wait_for(lambda: "Waiting" in planner.log.read_text())


def test_a_trainer_whose_file_has_another_formula_is_refused(graph):
    task = write_task(graph.folder, "F g", LAYOUT, world={"execution_probability": 1}, signals={"bell": {}})
    for node in "gridworld", "trainer":
        graph.node(node, f"--task={task}", "--mode=robot")
    rig = Rig(graph, trains=True)
    rig.statuses.until(lambda status: status.code == "policy_refused")
    rig.says("fault", "the trainer and the planner disagree about the task")


def test_cells_too_small_for_nav2s_tolerance_are_refused(graph):
    changes = "robot.drive=nav2", "robot.pose_source=pose", "world.cell_size=0.25"
    driver = graph.node("driver", "--task=template", *(f"--set={each}" for each in changes))
    assert driver.wait(30) == 2
    assert "xy_goal_tolerance" in driver.log.read_text()


def test_a_pose_in_another_frame_is_not_trusted(graph):
    rig = Rig(graph)
    rig.frame = "odom"
    rig.says("waiting", "in the frame 'odom'")
    assert not rig.command("start").success


def test_the_robots_moves_are_recorded_for_the_next_training(graph):
    rig = Rig(graph, record="moves.npz")
    rig.go()
    for rig.position in (0.75, 0.75), (0.75, 0.25), (0.75, 0.75), (1.25, 0.75):  # One of four moves slips.
        time.sleep(0.2)
    rig.nodes["labeller"].send_signal(signal.SIGINT)
    rig.nodes["labeller"].wait(10)
    task = load_task(rig.task, {"world.slip_from": str(rig.task.parent / "moves.npz")})
    assert Experience.load(rig.task.parent / "moves.npz", task.world).samples == 4
    assert task.dynamics.probability[task.dynamics.state_action == 1 * 5 + 1].max() == pytest.approx(
        (3 + 1) / (4 + 2), abs=0.01
    )


def test_the_policy_comes_from_a_trainer_that_shares_no_files(graph):
    task = write_task(graph.folder, "F g & G !h", LAYOUT, world={"execution_probability": 1}, signals={"bell": {}})
    for node in "gridworld", "trainer":
        graph.node(node, f"--task={task}", "--mode=robot", "--formula=F(g & X g)")
    rig = Rig(graph, trains=True)
    rig.statuses.until(lambda status: status.formula == "F(g & X g)")
    rig.go()
