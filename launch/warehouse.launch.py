"""A simulated differential-drive robot that docks, patrols two shelves and recharges."""

from ltl_rl_planner.ros.launch.description import describe


def generate_launch_description():
    return describe("wheels", task="warehouse")
