"""Gao et al.'s case study I, in the gridworld."""

from ltl_rl_planner.ros.launch.description import describe


def generate_launch_description():
    return describe("grid", task="case1")
