"""The pose from TF, as AMCL and a base send it."""

import math
import time

import pytest
from geometry_msgs.msg import TransformStamped
from ltl_rl_msgs.msg import Labels
from rosgraph_msgs.msg import Clock
from testkit.robot_rig import TIMEOUT, MovingRig, SeeingRig
from testkit.ros_graph import LATCHED, wait_for

TFMessage = pytest.importorskip("tf2_msgs.msg", reason="tf2_msgs comes with a ROS 2 installation").TFMessage


class Localisation:
    """Odometry is turned and shifted from the map. AMCL sends its correction for each scan, dated a second ahead."""

    def __init__(self, graph, rig, topic="/tf", prefix=""):
        self.rig, self.prefix, self.correction, self.alive, self.epoch = rig, prefix, 0.0, True, 0.0
        self._transforms = graph.probe.create_publisher(TFMessage, topic, 100)
        self._clock = graph.probe.create_publisher(Clock, "/clock", 10)
        static = graph.probe.create_publisher(TFMessage, f"{topic}_static", LATCHED)
        static.publish(self._message(f"{prefix}base_footprint", f"{prefix}base_link", 0.0, 0.0, 0.0))
        graph.probe.create_timer(0.03, self._odometry)
        graph.probe.create_timer(0.2, self._amcl)

    def _message(self, parent, child, x, y, yaw, ahead=0):
        transform = TransformStamped(child_frame_id=child)
        stamp, transform.header.frame_id = transform.header.stamp, parent
        stamp.sec, stamp.nanosec = divmod(int(1e9 * (time.time() - self.epoch + ahead)), 10**9)
        moved, turned = transform.transform.translation, transform.transform.rotation
        moved.x, moved.y, turned.z, turned.w = x, y, math.sin(yaw / 2), math.cos(yaw / 2)
        return TFMessage(transforms=[transform])

    def _odometry(self):
        x, y, yaw = self.rig.true_pose
        message = self._message(f"{self.prefix}odom", f"{self.prefix}base_footprint", y, 1 - x, yaw - math.pi / 2)
        self._clock.publish(Clock(clock=message.transforms[0].header.stamp))
        self._transforms.publish(message)

    def _amcl(self):
        if self.alive:
            self.corrected_at = time.monotonic()
            self._transforms.publish(
                self._message("map", f"{self.prefix}odom", 1 + self.correction, 0.0, math.pi / 2, 1)
            )


def test_the_pose_goes_stale_when_localisation_dies(graph):
    rig = MovingRig(graph, pose_source="tf")
    localisation = Localisation(graph, rig)
    rig.go()
    assert rig.velocities[-1].twist.angular.z == pytest.approx(0, abs=1e-6)
    localisation.alive = False
    assert rig.stopped_at() - localisation.corrected_at - 1 - TIMEOUT < 0.2
    rig.says("fault", "TF (map to base_link) is stale")


def test_a_relocalisation_is_a_jump_and_no_cell_on_its_way_is_read(graph):
    rig, labels = MovingRig(graph, pose_source="tf"), graph.listen(Labels, "/labels", LATCHED)
    localisation = Localisation(graph, rig)
    rig.go()
    localisation.correction, event = 1.5, time.monotonic()
    assert rig.stopped_at() - event < 0.2 + 0.2  # The next scan brings it.
    rig.says("holding", "the pose jumped")
    rig.says("running", "")
    wait_for(lambda: len(labels) > 1)
    assert [(each.move, each.jumped) for each in labels[:2]] == [(0, False), (1, True)]


@pytest.mark.parametrize(("topic", "prefix"), [("/tf", "tb1/"), ("/tb1/tf", "")], ids=["TurtleBot3", "Nav2"])
def test_a_namespaced_robot_gets_its_pose(graph, topic, prefix):
    rig = MovingRig(graph, "/tb1", pose_source="tf")
    Localisation(graph, rig, topic, prefix)
    rig.go()
    assert rig.statuses.until(lambda status: status.steps == 1).state == "running"


def test_it_goes_on_after_the_clock_begins_again_and_still_notices_a_dead_localisation(graph):
    rig = MovingRig(graph, pose_source="tf", keys={"use_sim_time": True})
    localisation = Localisation(graph, rig)
    localisation.epoch = time.time() - 1000
    rig.go()
    rig.command("pause")
    localisation.epoch = time.time() - 1
    time.sleep(2 * TIMEOUT)
    assert rig.command("start").success
    assert rig.statuses.until(lambda status: status.steps == 1).state == "running"
    localisation.alive, localisation.epoch = False, time.time() - 1
    rig.has_code("pose_stale")


@pytest.mark.parametrize("pose_source", ["tf", "pose"])
def test_the_lidars_mounting_comes_from_tf(graph, pose_source):
    rig = SeeingRig(graph, pose_source=pose_source, scan_mount=None, max_speed=0.5)
    rig.wall, localisation = 1.3, Localisation(graph, rig)
    mount = localisation._message("base_link", "laser", -0.1, 0.0, math.pi)
    graph.probe.create_publisher(TFMessage, "/tf_static", LATCHED).publish(mount)
    rig.go()
    rig.has_code("obstacle")
    assert 0.22 < rig.wall - rig.true_pose[0] < 0.4
