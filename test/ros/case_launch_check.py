"""A launch_testing suite for a case study: `launch_test case_launch_check.py case:=case1`."""

import unittest

import launch_testing
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.substitutions import FindPackageShare
from launch_testing.actions import ReadyToTest


def generate_test_description():
    file = [FindPackageShare("ltl_rl_planner"), "/launch/", LaunchConfiguration("case"), ".launch.py"]
    include = IncludeLaunchDescription(PythonLaunchDescriptionSource(file))
    return LaunchDescription([DeclareLaunchArgument("case"), include, ReadyToTest()])


class Running(unittest.TestCase):
    def test_it_trains_and_then_drives_to_the_end(self, proc_output):
        proc_output.assertWaitFor("Verdict (exact)", process="trainer", timeout=120)
        proc_output.assertWaitFor("Done: ", process="planner", timeout=60)


@launch_testing.post_shutdown_test()
class Ended(unittest.TestCase):
    def test_the_network_learned_it(self, proc_output):
        launch_testing.asserts.assertInStderr(proc_output, "with one-step targets", "trainer")

    def test_every_node_exits_with_0(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
