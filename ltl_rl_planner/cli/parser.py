"""The arguments of `ltl-rl`, and its exit codes."""

import argparse
import os
import sys
from collections.abc import Sequence

from ..errors import InputError, missing_library
from ..storage.memory import collect_garbage_rarely
from ..task.options import BAD_INPUT, add_options, file_argument
from .commands import check, edit, evaluate, export, order, run, sweep, train


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    collect_garbage_rarely()
    try:
        code = _run(arguments)
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # As under `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT
    except ModuleNotFoundError as error:
        print(f"error: {missing_library(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 130


def _run(arguments: argparse.Namespace) -> int:
    try:
        return arguments.command(arguments)
    except InputError as error:
        from ..task.reader import NamesAnEnvironment

        if not isinstance(error, NamesAnEnvironment) or arguments.command not in (check, train, evaluate):
            raise
        task = error.task
    from . import environment_commands

    return getattr(environment_commands, arguments.command.__name__)(task, arguments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ltl-rl",
        description="Learn and run robot policies for tasks in linear temporal logic.",
        epilog="Exit codes: 0 done, 1 the run failed, 2 bad input, 3 the policy falls short.",
    )
    subparsers, commands = parser.add_subparsers(required=True, metavar="COMMAND"), {}
    for command in check, train, sweep, evaluate, run, export:
        commands[command] = subparsers.add_parser(command.__name__, help=command.__doc__, description=command.__doc__)
        commands[command].set_defaults(command=command)
        commands[command].add_argument("task", metavar="TASK", help="a task file, or a packaged task such as case1")
        commands[command].add_argument(
            "--namespace", default="", help="a robot's ROS namespace, which picks its sections of the task file"
        )
        add_options(commands[command], for_nodes=command is run)
    editor = subparsers.add_parser("edit", help=edit.__doc__, description=edit.__doc__)
    editor.set_defaults(command=edit)
    editor.add_argument("file", type=file_argument, metavar="MAP_OR_TASK", help="a Nav2 map's YAML, or a task file")
    editor.add_argument(
        "--out", type=file_argument, metavar="FILE", help="for a map, the new task (default: task.yaml)"
    )
    editor.add_argument("--namespace", default="", help="a robot's ROS namespace, which picks its sections of the file")
    editor.add_argument("--port", type=int, default=0, help="default: any that is free")
    editor.add_argument("--no-browser", action="store_true", help="only print the address")

    sender = subparsers.add_parser("order", help=order.__doc__, description=order.__doc__)
    sender.set_defaults(command=order)
    sender.add_argument("formula", metavar="LTL", help='such as "F(kitchen & F desk)"')
    sender.add_argument("--namespace", default="", help="the robot's ROS namespace, or `simulation`")

    for each in commands[train], commands[sweep]:
        each.add_argument("--out", type=file_argument, required=True, metavar="DIR", help="where to write the results")
        each.add_argument("--experience", type=file_argument, metavar="FILE", help="learn motion from this alone")
    commands[train].add_argument(
        "--pictures", choices=["png", "svg"], help="also write the report's pictures, and a GIF"
    )
    commands[sweep].add_argument(
        "--seeds", nargs="+", action="extend", default=[], metavar="N", help="default: the task's"
    )
    commands[sweep].add_argument(
        "--formulas", nargs="+", action="extend", default=[], metavar="LTL", help="default: the task's"
    )
    commands[sweep].add_argument("--jobs", type=int, default=0, help="how many to train at once (default: a core each)")
    commands[evaluate].add_argument("policy", type=file_argument, metavar="POLICY", help="a policy.npz")
    commands[evaluate].add_argument("--json", action="store_true", help="print the verdict as JSON")
    commands[run].add_argument("--wheels", action="store_true", help="drive a simulated base, as on a real robot")
    for name, text in {
        "hoa": "write the Rabin automaton in HOA",
        "prism": "write the world as a PRISM MDP",
        "chain": "write the chain of --policy as a PRISM DTMC",
        "keepout": "write the always forbidden places as a Nav2 keepout mask's YAML, and its image beside it",
        "policy": "a policy.npz, for --chain",
    }.items():
        commands[export].add_argument(f"--{name}", type=file_argument, metavar="FILE", help=text)
    return parser
