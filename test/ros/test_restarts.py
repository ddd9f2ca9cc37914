"""Nodes that start in any order, or are killed in mid-run and started again."""

import itertools
import resource
import signal
import subprocess
import sys
import time

import pytest
from ltl_rl_msgs.msg import Policy as PolicyMessage
from ltl_rl_msgs.msg import Status
from testkit.robot_rig import Rig, speed
from testkit.ros_graph import LATCHED, wait_for
from testkit.tasks import write_task
from visualization_msgs.msg import MarkerArray

ROOMS = ["a . . . b", ". . c . .", "d . . . e"]


@pytest.fixture
def patrol(graph):
    task = write_task(graph.folder, "GF a & GF b & G !c", ROOMS, (1, 0), {"execution_probability": 1})
    return f"--task={task}", "--laps=0", "--step-seconds=0.01"


def driving(graph, arguments, *others):
    statuses = graph.listen(Status, "/status", LATCHED)
    nodes = {name: graph.node(name, *arguments) for name in ("gridworld", "trainer", "planner", *others)}
    statuses.until(lambda status: status.laps >= 1)
    return nodes, statuses


def kill(process):
    process.kill()
    process.wait()


@pytest.mark.parametrize("order", list(itertools.permutations(["gridworld", "trainer", "planner"])), ids="-".join)
def test_nodes_start_in_any_order(graph, patrol, order):
    nodes = {}
    for name in order:
        wait_for(lambda: set(nodes) <= set(graph.probe.get_node_names()))
        nodes[name] = graph.node(name, *patrol, "--formula=!c U e")
    assert nodes["planner"].wait(60) == 0
    assert "Steps 5," in nodes["planner"].log.read_text()


def test_a_restarted_gridworld_ends_the_run_that_it_was_playing(graph, patrol):
    nodes, _ = driving(graph, patrol)
    kill(nodes["gridworld"])
    graph.node("gridworld", *patrol)
    assert nodes["planner"].wait(30) == 1
    assert "moves went unseen" in nodes["planner"].log.read_text()


def test_a_training_goes_on_with_a_restarted_gridworld(graph):
    policies = graph.listen(PolicyMessage, "/policy", LATCHED)
    arguments = "--task=warehouse", "--set=world.cell_size=0.2", "--learner=model_based", "--mode=robot"
    gridworld, trainer = (graph.node(name, *arguments) for name in ("gridworld", "trainer"))
    wait_for(lambda: "sampling" in trainer.log.read_text())
    trainer.send_signal(signal.SIGSTOP)
    kill(gridworld)
    trainer.send_signal(signal.SIGCONT)
    graph.node("gridworld", *arguments)
    wait_for(lambda: policies)
    assert "falls short" not in trainer.log.read_text()


def test_a_restarted_trainer_resumes_its_training(graph):
    policies = graph.listen(PolicyMessage, "/policy", LATCHED)
    _, trainer = (graph.node(name, "--task=case2") for name in ("gridworld", "trainer"))
    wait_for(lambda: "learning" in trainer.log.read_text())
    trainer.send_signal(signal.SIGSTOP)  # However fast the machine, a checkpoint falls due in mid-training.
    time.sleep(1.1)
    trainer.send_signal(signal.SIGCONT)
    wait_for(lambda: list(graph.folder.glob("ros/ltl_rl_planner/*/checkpoint.unfinished.*.npz")))
    kill(trainer)
    trainer = graph.node("trainer", "--task=case2")
    wait_for(lambda: policies)
    assert "Resuming from" in (log := trainer.log.read_text())
    assert "falls short" not in log


def test_a_restarted_trainer_or_display_leaves_a_swapped_task_running(graph, patrol):
    nodes, statuses = driving(graph, patrol, "display")
    assert graph.set_formula("GF d & GF e & G !c").successful
    swapped = statuses.until(lambda status: "d" in status.formula and status.laps >= 1)
    for name in "trainer", "display":
        kill(nodes[name])
        graph.node(name, *patrol, "--ros-args", "-r", f"__node:=second_{name}")
    refused = statuses.until(lambda status: status.refusal)
    later = statuses.until(lambda status: status.laps > refused.laps)
    assert later.state == "running"
    assert later.formula == swapped.formula
    assert later.laps > swapped.laps
    wait_for(lambda: graph.formula("/second_trainer") == swapped.formula)
    markers = graph.listen(MarkerArray, "/markers", LATCHED)
    markers.until(lambda shown: any(marker.ns == "policy" for marker in shown.markers))


def test_a_restarted_planner_in_a_simulation_refuses_to_go_on_from_where_it_cannot_know(graph, patrol):
    nodes, statuses = driving(graph, patrol)
    statuses.until(lambda status: status.steps > 100)  # More than the letters that a topic keeps.
    kill(nodes["planner"])
    planner = graph.node("planner", *patrol)
    assert planner.wait(30) == 1
    assert "joined a run under way" in planner.log.read_text()


def one_move_in(graph):
    rig = Rig(graph)
    rig.go()
    rig.position = (0.75, 0.75)
    rig.statuses.until(lambda status: status.steps == 1)
    return rig


def restart(rig, *names, number=signal.SIGKILL):
    """It gives the status once the planner has its pose and hears every node again."""
    for name in names:
        rig.nodes[name].send_signal(number)
    for name in names:
        rig.nodes[name].wait(10)
    rig.stopped_at()
    rig.statuses.clear()
    for name in names:
        rig.launch(name)
    return rig.statuses.until(lambda status: "`start`" in status.reason or "`reset`" in status.reason)


def violate(rig):
    rig.position = (0.25, 0.25)
    rig.says("violated", "")
    rig.position = (0.25, 0.75)


EVERY_NODE = "labeller", "planner", "driver"


@pytest.mark.parametrize(
    ("names", "number"), [(["planner"], signal.SIGKILL), (EVERY_NODE, signal.SIGINT)], ids=["killed", "relaunched"]
)
def test_a_violation_outlives_the_planner(graph, names, number):
    rig = Rig(graph)
    rig.go()
    violate(rig)
    wait_for(lambda: any("violated" in each.read_text() for each in graph.folder.glob("ros/*/planner-*.txt")))
    status = restart(rig, *names, number=number)
    assert status.state == "violated"
    assert status.reason == "it violated the task at [1, 0]; call `reset`"
    assert not rig.command("start").success
    assert rig.command("reset").success
    rig.go()


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["planner", "labeller"], "ended in the middle of F g & G !h (violations 0)"),
        (["labeller"], "the labeller restarted"),
    ],
    ids=["planner", "labeller"],
)
def test_a_killed_planner_or_labeller_stands_until_start_resumes(graph, names, words):
    rig = Rig(graph)
    rig.go()
    restart(rig, *names)
    rig.says("waiting", words)
    assert rig.stands_for(0.3)
    rig.go()


def test_a_planner_with_no_logbook_knows_from_the_labels_that_the_run_is_under_way(graph):
    rig = one_move_in(graph)
    rig.arguments += (f"--store={graph.folder}/another machine",)
    restart(rig, "planner")
    refusal = rig.command("start")
    assert not refusal.success
    assert "under way" in refusal.message


FAULTY_PLANNER = """
import os, sys
from ltl_rl_planner.driving.mission import Mission
from ltl_rl_planner.ros import main
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
observe = Mission.observe
Mission.observe = lambda mission, observation: 1 / 0 if "h" in observation.labels else observe(mission, observation)
sys.exit(main.planner())
"""


def test_a_planner_that_crashes_on_a_violation_needs_a_reset(graph):
    rig = Rig(graph)
    rig.nodes["planner"].kill()
    rig.nodes["planner"] = graph.start(sys.executable, "-c", FAULTY_PLANNER, *rig.arguments)
    rig.go()
    rig.position = (0.25, 0.25)
    assert rig.nodes["planner"].wait(10) == 1
    assert "the last planner died" in restart(rig, "planner").reason


def test_a_real_robot_needs_somewhere_to_note_a_violation(graph):
    (graph.folder / "file").touch()
    planner = graph.node("planner", "--task=template", "--mode=robot", f"--store={graph.folder}/file")
    assert planner.wait(30) == 2
    assert "store, where the planner must note" in planner.log.read_text()


def fill_the_disk(process):
    """From now on the system fails every write of that process to a file."""
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))


def test_it_does_not_move_while_its_logbook_cannot_be_written(graph):
    rig = Rig(graph)
    rig.ready()
    fill_the_disk(rig.nodes["planner"])
    for _ in range(2):
        refusal = rig.command("start")
        assert not refusal.success
        assert "cannot be written" in refusal.message
    assert not any(map(speed, rig.velocities))
    resource.prlimit(rig.nodes["planner"].pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    rig.go()


def test_a_violation_that_could_not_be_written_still_needs_a_reset_after_a_relaunch(graph):
    rig = Rig(graph)
    rig.go()
    fill_the_disk(rig.nodes["planner"])
    violate(rig)
    assert restart(rig, *EVERY_NODE, number=signal.SIGINT).code == "history_lost"
    assert not rig.command("start").success


def test_a_node_ends_cleanly_however_often_it_is_told_to(graph):
    planner = graph.node("planner", "--task=case1")
    wait_for(lambda: "Waiting" in planner.log.read_text())
    wait_for(lambda: planner.send_signal(signal.SIGINT) or planner.poll() is not None)
    assert planner.returncode == 0


def test_a_process_stuck_in_a_library_still_ends_with_its_code():
    program = "import ctypes; from ltl_rl_planner.ros.launch.deadline import exit_within; exit_within(1, 3);"
    assert subprocess.run([sys.executable, "-c", program + "ctypes.PyDLL(None).pause()"], timeout=20).returncode == 3


def test_a_relaunch_after_an_orderly_end_says_how_far_the_task_had_come(graph):
    rig = Rig(graph)
    rig.go()
    status = restart(rig, *EVERY_NODE, number=signal.SIGINT)
    assert status.state == "waiting"
    assert "the last run ended in the middle of F g" in status.reason
    rig.go()


def test_a_restarted_driver_waits_for_a_start_and_the_task_goes_on_where_it_was(graph):
    rig = one_move_in(graph)
    assert "the driver is silent" in restart(rig, "driver").reason
    assert speed(rig.velocities[-1]) == 0
    assert rig.command("start").success
    rig.velocities.until(lambda message: speed(message) > 0)
    assert rig.statuses[-1].steps == 1


def test_under_nohup_a_hangup_ends_nothing(graph):
    planner = graph.start("nohup", sys.executable, "-m", "ltl_rl_planner.ros", "planner", "--task=case1")
    wait_for(lambda: "Waiting" in planner.log.read_text())
    planner.send_signal(signal.SIGHUP)
    time.sleep(0.5)
    assert planner.poll() is None
