"""The entry point of every node: its arguments, its signals and its exit code."""

import argparse
import signal
import sys
import threading
import traceback
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from importlib.util import find_spec

from ..errors import InputError
from ..options import BAD_INPUT, add_options, overrides
from .deadline import exit_within
from .graphs import GRAPHS

_ENDINGS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
_TEARDOWN_SECONDS = 2
# A simulated base is never driven through a real robot's topics, whatever the task file says.
_ON_WHEELS = {
    "robot.pose_source": "pose",
    "robot.pose_topic": "simulated_pose",
    "robot.drive": "cmd_vel",
    "robot.cmd_vel_topic": "simulated_cmd_vel",
    "robot.record": "",
}


def require_ros() -> None:
    if find_spec("rclpy") is None:
        raise InputError("the nodes need ROS 2. Source your ROS installation, or run `make setup` in a clone")
    try:
        import_module("ltl_rl_msgs.msg").Labels  # noqa: B018  The source folder of that name imports, but is empty.
    except (ImportError, AttributeError):
        raise InputError(
            "the package ltl_rl_msgs is not built. In a workspace, colcon finds it only through a link: run "
            "`ln -s ltl_rl_planner/ltl_rl_msgs src/`, build again, and source install/setup.bash"
        ) from None


def run_node(name: str, argv: Sequence[str] | None = None) -> int:
    """The whole life of a process, which must end when this returns."""
    # rclpy's own handlers would shut the context down before a stop could be published.
    interrupted = threading.Event()
    for number in _ENDINGS:
        signal.signal(number, lambda *_: interrupted.set())
    with ExitStack() as teardown:
        try:
            code = _run(name, sys.argv[1:] if argv is None else argv, interrupted, teardown)
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            code = BAD_INPUT
        except Exception:
            traceback.print_exc()
            code = 1
        for number in _ENDINGS:  # Python drops its handlers as it exits, and launch repeats a Ctrl-C.
            signal.signal(number, signal.SIG_IGN)
        # Fast DDS 2.14 can hang for ever in its teardown, if another node leaves at the same moment.
        exit_within(_TEARDOWN_SECONDS, code)
    return code


def _run(name: str, argv: Sequence[str], interrupted: threading.Event, teardown: ExitStack) -> int:
    arguments, ros_arguments = _parse(name, argv)
    require_ros()
    from ..task.site import load_site
    from .task_node import spin

    changes = overrides(arguments) | (_ON_WHEELS if arguments.mode == "wheels" else {})
    site = load_site(arguments.files, changes)
    node_class = getattr(import_module(f"{__package__}.{name}"), name.title().replace("_", ""))
    return spin(partial(node_class, name, site, arguments), ros_arguments, interrupted, teardown)


def _parse(name: str, argv: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """Params files and `-p` are taken from rcl, and read like any task file."""
    parser = argparse.ArgumentParser(prog=name, allow_abbrev=False)
    parser.add_argument("--task", "--params-file", dest="files", action="append", required=True, metavar="FILE")
    parser.add_argument("-p", "--param", action="append", default=[], metavar="KEY:=VALUE")
    mode = next(graph.mode for key in ("grid", "robot", "wheels") if name in (graph := GRAPHS[key]).nodes)
    parser.add_argument(
        "--mode", choices=["grid", "wheels", "robot"], default=mode, help=f"what moves (default: {mode})"
    )
    add_options(parser, for_nodes=True)
    arguments, rest = parser.parse_known_args(argv)
    if rest and rest[0] != "--ros-args":
        parser.error(f"unrecognized argument: {rest[0]}")
    for setting in arguments.param:
        key, _, value = setting.partition(":=")
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" and value.count(value[0]) == 2
        arguments.set.append(f"{key.rpartition(':')[2]}={value[1:-1] if quoted else value}")
    return arguments, rest


gridworld = partial(run_node, "gridworld")
trainer = partial(run_node, "trainer")
planner = partial(run_node, "planner")
labeller = partial(run_node, "labeller")
driver = partial(run_node, "driver")
display = partial(run_node, "display")
base_simulator = partial(run_node, "base_simulator")
