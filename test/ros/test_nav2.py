"""`robot.drive: nav2`, against a server of Nav2's own action type."""

import time

import numpy as np
import pytest
import shapely
from geometry_msgs.msg import Twist
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from testkit.flats import write_site
from testkit.robot_rig import MovingRig, Rig
from testkit.ros_graph import LATCHED, wait_for


class Controller:
    """As Jazzy's controller_server.cpp and simple_action_server.hpp have it: it rejects goals while it is inactive, and
    aborts an empty path, and the goal that a new one preempts. The test says how the others end.
    """

    def __init__(self, graph):
        self.kind = kind = pytest.importorskip("nav2_msgs.action", reason="nav2_msgs comes with Nav2").FollowPath
        self.goals, self.executor, self.active = [], graph.probe.executor, True
        self.server = ActionServer(
            graph.probe,
            kind,
            "/follow_path",
            self.execute,
            goal_callback=lambda _: GoalResponse.ACCEPT if self.active else GoalResponse.REJECT,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    async def execute(self, goal):
        if self.goals and not self.goals[-1][1].done():
            self.goals[-1][1].set_result("abort")
        self.goals.append((goal, ending := Future(executor=self.executor)))
        getattr(goal, await ending if goal.request.path.poses else "abort")()
        return self.kind.Result()

    def goal(self, number):
        goal, ending = wait_for(lambda: len(self.goals) > number and self.goals[number])
        return goal, ending, tuple(points(goal)[-1].round(2))


def points(goal):
    return np.array([(each.pose.position.x, each.pose.position.y) for each in goal.request.path.poses])


class MapRig(Rig):
    hazard, goals = shapely.box(2.2, 0, 2.8, 1.3), [shapely.box(4, 0.4, 4.8, 1.2), shapely.box(0.3, 2, 1.1, 2.8)]

    def write(self, folder, formula, **keys):
        regions = {"a": self.goals[0], "b": self.goals[1], "h": self.hazard}
        return write_site(folder, shapely.box(0, 0, 5, 3), (0.25, 0.75), regions, "F(a & F b) & G !h", **keys)


def test_on_a_map_nav2_gets_a_whole_leg_and_the_places_that_are_forbidden(graph):
    controller, masks = Controller(graph), graph.listen(OccupancyGrid, "/task_keepout_mask", LATCHED)
    rig = MapRig(graph, drive="nav2")
    rig.ready()
    rig.command("start")
    path = points(controller.goal(0)[0])
    assert np.hypot(*(path[0] - rig.position)) < 0.1
    assert np.hypot(*np.diff(path, axis=0).T).max() < 0.06
    assert shapely.LineString(path).distance(rig.hazard) > 0.3
    mask = masks.until(bool)
    column, row = (
        int((at - origin) / mask.info.resolution)
        for at, origin in zip((2.5, 1), (mask.info.origin.position.x, mask.info.origin.position.y), strict=True)
    )
    assert mask.data[row * mask.info.width + column] == 100
    # Nav2 drives until it is within its tolerance of the path's end.
    for point in path[np.hypot(*(path - path[-1]).T) > 0.25][::2]:
        assert len(controller.goals) == 1 or rig.goals[0].contains(shapely.Point(rig.position))
        rig.position = tuple(point)
        time.sleep(0.05)
    assert rig.goals[1].contains(shapely.Point(controller.goal(1)[2]))
    assert rig.statuses[-1].state == "running"


def test_on_a_layout_nav2_gets_each_straight_run_and_a_cancel_for_each_stop(graph):
    controller, rig = Controller(graph), Rig(graph, drive="nav2")
    rig.ready()
    rig.command("start")
    goal, ending, aim = controller.goal(0)
    assert aim == (1.4, 0.75)
    assert goal.request.path.header.frame_id == "map"
    ending.set_result("abort")  # Blocked: that move is over, and the next tries again.
    assert controller.goal(1)[2] == (1.4, 0.75)
    assert rig.statuses[-1].steps == 1

    rig.position = (0.75, 0.75)
    goal = controller.goal(2)[0]
    time.sleep(0.8)
    assert rig.statuses[-1].steps == 2  # The abort of the goal that it preempted is no blocked move.
    rig.command("pause")
    wait_for(lambda: goal.is_cancel_requested, 0.2)
    rig.command("start")
    goal = controller.goal(3)[0]
    rig.nodes["driver"].terminate()
    wait_for(lambda: goal.is_cancel_requested, 0.2)
    assert not rig.velocities


def test_an_inactive_nav2_is_a_named_fault_and_no_blocked_move(graph):
    controller_server, rig = Controller(graph), Rig(graph, drive="nav2")
    controller_server.active = False
    rig.ready()
    rig.command("start")
    rig.says("fault", "while it is inactive. Check its lifecycle manager; call `start`")
    assert rig.statuses[-1].code == "nav2_unavailable"
    assert rig.statuses[-1].steps == 0
    controller_server.active = True
    assert rig.command("start").success
    assert controller_server.goal(0)[2] == (1.4, 0.75)


def test_a_frozen_pose_cancels_the_goal_once_nav2_has_commanded_too_much(graph):
    controller_server, rig = Controller(graph), MovingRig(graph, drive="nav2", enable_stamped_cmd_vel=False)
    controller, forwards = graph.probe.create_publisher(Twist, "/cmd_vel", 10), Twist()
    rig.ready()
    rig.command("start")
    goal = controller_server.goal(0)[0]
    wait_for(lambda: controller.get_subscription_count() == 2)
    rig.frozen, forwards.linear.x = True, 0.3
    wait_for(lambda: controller.publish(forwards) or goal.is_cancel_requested, 5)
    assert rig.true_pose[0] - rig.position[0] < 0.35 + 0.2 * 0.3
    rig.has_code("motion_mismatch")
