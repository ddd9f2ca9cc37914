"""The entry point of every node: its arguments, its signals and its exit code."""

import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec

from ..errors import InputError, missing_library
from ..storage.memory import collect_garbage_rarely
from ..task.options import BAD_INPUT
from .launch.deadline import exit_within
from .launch.lifetime import Lifetime

_TEARDOWN_SECONDS = 2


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
    lifetime = Lifetime()
    collect_garbage_rarely()
    if name != "trainer":  # NumPy's idle threads would spin while the nodes start.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if name == "display":  # Nothing waits on it.
        os.nice(10)
    with ExitStack() as teardown:
        try:
            code = _run(name, sys.argv[1:] if argv is None else argv, lifetime, teardown)
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            code = BAD_INPUT
        except ModuleNotFoundError as error:
            print(f"error: {missing_library(error)}", file=sys.stderr)
            code = BAD_INPUT
        except Exception:
            traceback.print_exc()
            code = 1
        lifetime.ignore_signals()
        # Fast DDS 2.14 can hang for ever in its teardown, if another node leaves at the same moment.
        exit_within(_TEARDOWN_SECONDS, code)
        with suppress(BrokenPipeError):  # The launcher may have gone.
            sys.stdout.flush()
    return code


def _run(name: str, argv: Sequence[str], lifetime: Lifetime, teardown: ExitStack) -> int:
    from .launch.arguments import parse_arguments

    options, ros_arguments = parse_arguments(name, argv)
    require_ros()
    from .task_node import spin

    node_class = getattr(import_module(f"{__package__}.nodes.{name}"), name.title().replace("_", ""))
    return spin(partial(node_class, name, options, lifetime), ros_arguments, lifetime, teardown)


gridworld = partial(run_node, "gridworld")
trainer = partial(run_node, "trainer")
planner = partial(run_node, "planner")
labeller = partial(run_node, "labeller")
driver = partial(run_node, "driver")
display = partial(run_node, "display")
base_simulator = partial(run_node, "base_simulator")
