"""The launch files, under the real launch_testing and `ros2 launch`."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from testkit.tasks import write_task

pytest.importorskip("launch_testing", reason="launch and launch_testing come with a ROS 2 installation")
if not shutil.which("ros2"):
    pytest.skip("`ros2 launch` comes with a ROS 2 installation", allow_module_level=True)

from ltl_rl_msgs.msg import Status
from std_srvs.srv import Trigger
from testkit.ros_graph import LATCHED, wait_for
from testkit.typed_inputs import a_few_typed_inputs

from ltl_rl_planner import load_task


def launch(graph, name, *arguments):
    return graph.start("ros2", "launch", "ltl_rl_planner", f"{name}.launch.py", *arguments)


@pytest.mark.parametrize("case", ["case1", "case2"])
def test_a_case_passes_its_launch_test(graph, case):
    process = graph.start("launch_test", Path(__file__).with_name("case_launch_check.py"), f"case:={case}")
    assert process.wait(180) == 0
    assert "Ran 2 tests" in process.log.read_text()


def test_any_task_runs_with_a_formula_that_yaml_would_misread(graph):
    (folder := graph.folder / "my tâsks").mkdir()
    task = write_task(folder, "F c", ["a . b", ". c ."], (0, 1), {"execution_probability": 1})
    process = launch(
        graph, "task", f"task:={task}", "formula:=[]<>a && []<>b && []!c", "laps:=2", "seed:=3", "device:=cpu"
    )
    assert process.wait(60) == 0
    assert "laps 2, violations 0" in process.log.read_text()


@a_few_typed_inputs
def test_a_file_as_users_type_it_gives_its_right_result(graph, typed):
    process = launch(graph, "task", f"task:={typed.write(graph.folder)}", "step_seconds:=0")
    code, output = process.wait(60), process.log.read_text()
    if code:  # `ros2 launch` has only 1 for a failure, and names the node's code.
        code = int(re.search(r"ended with code (\d+)", output)[1])
    typed.check(code, output, list(graph.folder.glob("ros/ltl_rl_planner/*/policy.npz")))
    typed.check_driven(output)


def test_a_users_own_launch_file_passes_the_task_and_changes_as_parameters(graph):
    task = write_task(graph.folder, "F a", ["a . . b"], (0, 1), {"execution_probability": 1})
    (file := graph.folder / "mine.launch.py").write_text(
        "from launch import LaunchDescription\nfrom launch_ros.actions import Node\n"
        f"PARAMETERS = [{str(task)!r}, {{'formula': 'F b', 'world.start_cell': [0, 0], 'use_sim_time': False}}]\n"
        "def generate_launch_description():\n"
        "    return LaunchDescription([Node(package='ltl_rl_planner', executable=name, parameters=PARAMETERS)\n"
        "        for name in ('gridworld', 'trainer', 'planner')])\n"
    )
    process = graph.start("ros2", "launch", file)
    wait_for(lambda: "Done: the task is met. Steps 3," in process.log.read_text())


def test_a_node_that_fails_ends_the_launch_with_its_error(graph):
    process = launch(graph, "case1", "formula:=F chrager")
    assert process.wait(60) != 0
    assert "nothing in the world is labelled 'chrager'" in process.log.read_text()


def test_ctrl_c_ends_every_process_cleanly(graph):
    process = launch(graph, "case2", "laps:=0", "learner:=model_based")
    wait_for(lambda: "step 3" in process.log.read_text())
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(20) == 0
    assert process.log.read_text().count("finished cleanly") == 4


def test_the_warehouse_demo_drives_to_its_dock(graph):
    process = launch(graph, "warehouse")
    wait_for(lambda: "dock ->" in process.log.read_text(), 90)
    assert process.poll() is None


def test_a_robot_waits_disarmed_in_its_namespace_for_a_trainer_elsewhere(graph):
    statuses = graph.listen(Status, "/tb1/status", LATCHED)
    robot = launch(graph, "robot", "task:=template", "namespace:=tb1", "train:=false")
    launch(graph, "trainer", "task:=template", "namespace:=tb1")
    status = statuses.until(lambda status: status.formula and "no pose has come from TF" in status.reason)
    assert status.state == "waiting"
    assert not graph.call(Trigger, "/tb1/start").success
    assert "trainer-" not in robot.log.read_text()


def test_a_robot_refuses_the_papers_objective(graph):
    process = launch(graph, "robot", "task:=case1")
    assert process.wait(60) != 0
    assert "allow_paper_objective" in process.log.read_text()


@pytest.mark.parametrize("task", ["case1", "warehouse"])
def test_the_output_of_ros2_param_dump_is_the_same_task(graph, task):
    graph.node("planner", f"--task={task}")
    wait_for(lambda: "planner" in graph.probe.get_node_names())
    dump = graph.start("ros2", "param", "dump", "--no-daemon", "--spin-time=3", "/planner")
    assert dump.wait(60) == 0
    assert load_task(dump.log).fingerprint == load_task(task).fingerprint
