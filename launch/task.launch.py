"""Any task, in the gridworld: task:=FILE."""

from ltl_rl_planner.nodes.launching import describe


def generate_launch_description():
    return describe("grid")
