"""A real robot, disarmed until its start service is called: task:=FILE."""

from ltl_rl_planner.ros.launch.description import describe


def generate_launch_description():
    return describe("robot")
