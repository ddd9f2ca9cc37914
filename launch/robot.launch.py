"""A real robot, disarmed until its start service is called: task:=FILE."""

from ltl_rl_planner.nodes.launching import describe


def generate_launch_description():
    return describe("robot")
