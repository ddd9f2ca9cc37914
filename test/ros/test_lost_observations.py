"""The planner, with the test as a labeller whose messages go wrong."""

import array
import math

import pytest
from geometry_msgs.msg import PoseStamped
from ltl_rl_msgs.msg import Action, Labels, Status
from ltl_rl_msgs.msg import Policy as PolicyMessage
from testkit.ros_graph import LATCHED, wait_for
from testkit.tasks import write_task

from ltl_rl_planner import load_task, train

CELLS = [".", ".", "a", ".", "b"]


class Corridor:
    """Move n of the right run ends in column n. It begins when the planner has answered move 0."""

    def __init__(self, graph):
        self.task = write_task(graph.folder, "F(a & F b)", [" ".join(CELLS)], world={"execution_probability": 1})
        train(self.task).policy.save(graph.folder / "policy.npz")
        self._poses = graph.probe.create_publisher(PoseStamped, "/pose", LATCHED)
        self._labels = graph.probe.create_publisher(Labels, "/labels", LATCHED)
        self.actions, self.statuses = graph.listen(Action, "/action"), graph.listen(Status, "/status", LATCHED)
        self.planner = graph.node("planner", f"--task={self.task}", f"--policy={graph.folder}/policy.npz")
        self.send("p0 l0")
        self.actions.until(lambda action: action.name == "RIGHT")
        self.statuses.until(lambda status: status.state == "running")

    def send(self, script):
        """`p2` is the pose of move 2, and `l2` its labels."""
        for kind, move in script.split():
            (self.pose if kind == "p" else self.labels)(int(move))

    def pose(self, move, x=None):
        pose = PoseStamped()
        pose.header.stamp.sec, pose.pose.position.y = move + 1, 0.25
        pose.pose.position.x = 0.25 + 0.5 * move if x is None else x
        self._poses.publish(pose)

    def labels(self, move, names=None):
        labels = Labels(run=7, move=move, names=names or list(CELLS[move].strip(".")), simulated=True)
        labels.header.stamp.sec = move + 1
        self._labels.publish(labels)

    def ends(self):
        """The exit code and the last status. The last action is always a halt."""
        code = self.planner.wait(20)
        self.actions.until(lambda action: action.name == "HALT", 5)
        return code, self.statuses.until(lambda status: status.state != "running", 5)


@pytest.mark.parametrize(
    "script",
    [
        "l1 p1 l2 l3 p2 p3 l4 p4",
        "p1 l1 p1 l1 p2 l2 l2 p3 l3 p4 l4",
        "p1 l1 p2 l2 p3 l3 p1 l1 p0 l0 p4 l4",
        "p4 p2 p3 p1 l1 l2 l3 l4",
    ],
    ids=["labels first", "repeated", "late copies", "poses reordered"],
)
def test_the_automaton_reads_each_move_once(graph, script):
    corridor = Corridor(graph)
    corridor.send(script)
    code, status = corridor.ends()
    assert code == 0
    assert status.reason == "the task is met"
    assert status.steps == 4


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("p1 l1 p2 p3 l3", "went unseen"),
        ("p1 l1 l2 p3 l3", "went unseen"),
        ("p1 l1 p2 p3 l3 l2", "went unseen"),
        ("p1 l1 l2", "the labels of move 2 have no pose"),
    ],
    ids=["labels lost", "pose lost", "labels reordered", "last pose lost"],
)
def test_a_move_that_cannot_be_read_in_its_turn_stops_the_robot(graph, script, words):
    corridor = Corridor(graph)
    corridor.send(script)
    code, status = corridor.ends()
    assert code == 1
    assert status.state == "fault"
    assert words in status.reason
    assert status.steps == 1


@pytest.mark.parametrize("x", [math.nan, math.inf, 1e308, -3.0])
def test_a_pose_on_no_cell_stops_the_robot(graph, x):
    corridor = Corridor(graph)
    corridor.pose(1, x)
    corridor.labels(1)
    code, status = corridor.ends()
    assert code == 1
    assert "no pose with their stamp on a free cell" in status.reason
    assert status.steps == 0


def test_an_unknown_label_stops_the_robot_by_name(graph):
    corridor = Corridor(graph)
    corridor.pose(1)
    corridor.labels(1, ["A"])
    code, status = corridor.ends()
    assert code == 1
    assert "the label 'A' is not in the task file. Did you mean 'a'?" in status.reason


def test_a_policy_for_another_map_or_a_damaged_one_is_refused_and_the_task_goes_on(graph):
    corridor = Corridor(graph)
    display = graph.node("display", f"--task={corridor.task}", "--ros-args", "-r", "active_policy:=policy")
    policies = graph.probe.create_publisher(PolicyMessage, "/policy", LATCHED)
    foreign = train(load_task("case1", {"learner": "model_based"})).policy.to_bytes()
    for content, words, undrawn in [
        (foreign, "its map, regions or signals differ", "it is for another map"),
        (foreign[:-9], "not a saved policy", "not a saved policy"),
    ]:
        policies.publish(PolicyMessage(data=array.array("B", content), replaces=True, simulated=True))
        corridor.statuses.until(lambda status, words=words: words in status.refusal)
        wait_for(lambda undrawn=undrawn: undrawn in display.log.read_text())
    corridor.send("p1 l1 p2 l2 p3 l3 p4 l4")
    code, status = corridor.ends()
    assert code == 0
    assert status.formula == "F(a & F b)"
    assert status.steps == 4
