"""The options that the command line, the launch files and the nodes share. It imports nothing slow."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, blame
from ..registry import LEARNERS, MODEL_FREE, OBJECTIVES
from ..storage.paths import expand

BAD_INPUT, FALLS_SHORT = 2, 3  # Exit codes.


class Option(NamedTuple):
    key: str  # The task file's key that it overrides.
    help: str


TASK_OPTIONS = {
    "formula": Option("formula", "a formula, in place of the task's"),
    "objective": Option("objective", " or ".join(OBJECTIVES)),
    "learner": Option("learner", f"auto, or one of {', '.join([*LEARNERS, MODEL_FREE])}"),
    "seed": Option("training.seed", "the seed of the simulator and the learner"),
    "device": Option("training.device", "auto, cpu or cuda"),
    "slip_from": Option("world.slip_from", "a robot's recorded moves, to estimate the world's slip from"),
}
RUN_OPTIONS = {
    "laps": Option("laps", "how many laps to drive; 0 for ever"),
    "drive_short_policy": Option("drive_short_policy", "true to drive a policy that falls short"),
    "allow_paper_objective": Option("robot.allow_paper_objective", "true to let a real robot use `objective: paper`"),
    "allow_continue_on_violation": Option(
        "robot.allow_continue_on_violation", "true to let a real robot use `on_violation: continue`"
    ),
    "use_sim_time": Option("use_sim_time", "true to stamp messages by /clock"),
}
# These belong to a run, not to its task.
NODE_OPTIONS = {
    "policy": "a saved policy to drive, in place of training",
    "experience": "saved experience to train from, with no new samples of motion",
    "store": "the folder that keeps policies and the planner's logbook (default: ltl_rl_planner in $ROS_HOME)",
    "store_megabytes": "the most that the store keeps of policies that are not in use (default: 1000)",
    "step_seconds": "how long a move takes in the gridworld (default: 0.05)",
}
_FILES = "slip_from", "policy", "experience", "store"


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def file_argument(text: str) -> Path:
    try:
        return expand(text)
    except InputError as error:
        raise ArgumentTypeError(str(error)) from None


def _file(text: str) -> str:
    return text and str(file_argument(text))


def add_options(parser: ArgumentParser, for_nodes: bool = False) -> None:
    """An empty value means that the option is not given, as launch files need."""
    helps = {name: option.help for name, option in (TASK_OPTIONS | (RUN_OPTIONS if for_nodes else {})).items()}
    for name, text in (helps | (NODE_OPTIONS if for_nodes else {})).items():
        parser.add_argument(flag(name), default="", type=_file if name in _FILES else str, help=text)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override any key of the task")


def overrides(arguments: Namespace) -> dict[str, Any]:
    """The task's keys that the options set."""
    values: dict[str, Any] = {}
    for setting in arguments.set:
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting}: write KEY=VALUE, such as world.slip=sideways")
        values[key] = value
        if value.startswith("[") and key != "formula":
            from ..storage.yaml_text import parse_yaml

            with blame(f"--set {key}"):
                values[key] = parse_yaml(value)
    for name, option in (TASK_OPTIONS | RUN_OPTIONS).items():
        if value := getattr(arguments, name, ""):
            values[option.key] = value
    return values
