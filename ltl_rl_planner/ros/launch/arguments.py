"""A node's command line. Params files and `-p` are taken from rcl, and read like any task file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

from ...task.options import add_options, overrides
from ...task.params_file import OF_ROS_ITSELF
from .graphs import GRAPHS

# A simulated base is never driven through a real robot's topics, whatever the task file says.
_ON_WHEELS = {
    "robot.pose_source": "pose",
    "robot.pose_topic": "simulated_pose",
    "robot.drive": "cmd_vel",
    "robot.cmd_vel_topic": "simulated_cmd_vel",
    "robot.record": "",
}


def parse_arguments(name: str, argv: Sequence[str]) -> tuple[Namespace, list[str]]:
    """The node's options, and the arguments that are left for rcl."""
    parser = ArgumentParser(prog=name, allow_abbrev=False)
    parser.add_argument("--task", "--params-file", dest="files", action="append", required=True, metavar="FILE")
    parser.add_argument("-p", "--param", action="append", default=[], metavar="KEY:=VALUE")
    mode = next(graph.mode for key in ("grid", "robot", "wheels") if name in (graph := GRAPHS[key]).nodes)
    parser.add_argument(
        "--mode", choices=["grid", "wheels", "robot"], default=mode, help=f"what moves (default: {mode})"
    )
    add_options(parser, for_nodes=True)
    options, rest = parser.parse_known_args(argv)
    if rest and rest[0] != "--ros-args":
        parser.error(f"unrecognized argument: {rest[0]}")
    return options, rest


def node_overrides(options: Namespace, node: str) -> dict[str, Any]:
    """The task's keys that the command line sets for this node. `-p NODE:KEY:=VALUE` is for that node alone."""
    settings = list(options.set)
    for setting in options.param:
        target, _, value = setting.partition(":=")
        recipient, _, key = target.rpartition(":")
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" and value.count(value[0]) == 2
        if recipient in ("", node) and not OF_ROS_ITSELF.fullmatch(key):
            settings.append(f"{key}={value[1:-1] if quoted else value}")
    values = overrides(Namespace(**vars(options) | {"set": settings}))
    return values | (_ON_WHEELS if options.mode == "wheels" else {})
