"""The driver and a lidar, as real processes."""

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from rclpy.qos import qos_profile_sensor_data
from shapely import box
from testkit.flats import write_site
from testkit.footprint import map_clearance
from testkit.robot_rig import SeeingRig, speed

from ltl_rl_planner import load_task, train

PROMPTLY, SCAN_TIMEOUT = 0.2, 0.7
ROOMS = box(0, 0, 1.95, 2) | box(2.05, 0, 4, 2) | box(1, 1, 3, 1.75)


@pytest.mark.parametrize("quality", [qos_profile_sensor_data, 10], ids=["best-effort", "reliable"])
def test_it_stands_before_what_it_sees_and_goes_on_by_itself(graph, quality):
    rig = SeeingRig(graph, quality, max_speed=0.5)
    rig.wall = 1.3
    rig.go()
    assert rig.has_code("obstacle").state == "holding"
    assert 0.22 < rig.wall - rig.true_pose[0] < 0.4
    rig.wall = np.inf
    rig.velocities.until(lambda message: speed(message) > 0.3, 5)
    assert "fault" not in [status.state for status in rig.statuses]


def test_a_silent_scan_stops_it_and_so_does_a_blind_one(graph):
    rig = SeeingRig(graph)
    rig.go()
    rig.scanning = False
    assert -0.05 < rig.stopped_at() - rig.last_sent["scan"] - SCAN_TIMEOUT < PROMPTLY
    rig.scanning = True
    rig.says("fault", "is stale; call `start`")
    assert rig.stands_for(0.5)
    assert rig.command("start").success
    rig.velocities.until(lambda message: speed(message) > 0)
    rig.ranges = np.full(180, np.nan)
    rig.has_code("scan_invalid")
    rig.stopped_at()


def test_it_will_not_start_with_no_scan_or_with_one_that_it_cannot_place(graph):
    rig = SeeingRig(graph, scan_mount=None)
    rig.scanning = False
    rig.says("waiting", 'Set robot.scan_topic, to "" if the robot has no lidar')
    rig.scanning = True
    rig.says("waiting", "Set robot.scan_mount")
    assert not rig.command("start").success


def test_the_simulated_base_drives_through_a_door_on_a_policy_with_cells_of_its_own(graph):
    file, truth = (
        write_site(graph.folder, ROOMS, (0.5, 0.5), {"a": box(3.2, 0.3, 3.8, 0.9)}, "F a", 30),
        graph.listen(PoseStamped, "/simulation/true_pose"),
    )
    train(load_task(file, {"world.cell_size": 0.05})).policy.save(policy := graph.folder / "policy.npz")
    changes = "--set=base.correction=0.1", "--set=base.speedup=2"
    run = graph.cli("run", file, "--wheels", f"--policy={policy}", *changes)
    assert run.wait(120) == 0
    positions = np.array([(each.pose.position.x, each.pose.position.y) for each in truth])
    assert np.ptp(positions, axis=0).max() > 2
    assert map_clearance(graph.folder / "map.yaml", positions) > 0.22
