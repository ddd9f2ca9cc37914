"""The trainer alone, on a workstation, for a robot launched with train:=false: task:=FILE."""

from ltl_rl_planner.ros.launch.description import describe


def generate_launch_description():
    return describe("trainer")
