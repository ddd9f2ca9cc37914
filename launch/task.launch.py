"""Any task, in the gridworld: task:=FILE."""

from ltl_rl_planner.ros.launch.description import describe


def generate_launch_description():
    return describe("grid")
