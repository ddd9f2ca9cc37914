"""The `ltl-rl` command. Each subcommand imports what it needs, so that the quick ones start at once."""

import argparse
import json
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import InputError, blame
from .options import BAD_INPUT, FALLS_SHORT, add_options, file_argument, overrides

if TYPE_CHECKING:
    from .task.site import Site
    from .task.task import Task


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        code = arguments.command(arguments)
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # As under `| head`. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return 130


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
    for each in commands[train], commands[sweep]:
        each.add_argument("--out", type=file_argument, required=True, metavar="DIR", help="where to write the results")
        each.add_argument(
            "--experience", type=file_argument, metavar="FILE", help="learn from this alone, with no new samples"
        )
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


def _site(arguments: argparse.Namespace, changes: Mapping[str, str] | None = None) -> "Site":
    from .task.params_file import Recipient
    from .task.site import load_site

    recipient = Recipient(arguments.namespace, simulated=arguments.command is run)
    return load_site([arguments.task], {**overrides(arguments), **(changes or {})}, recipient)


def _task(arguments: argparse.Namespace, changes: Mapping[str, str] | None = None) -> "Task":
    from .task.task import task_at

    return task_at(_site(arguments, changes))


def check(arguments: argparse.Namespace) -> int:
    """Show what was understood, or what is wrong. It trains nothing."""
    from .task.overview import overview
    from .task.task import task_at

    site = _site(arguments)
    print(overview(site, task_at(site)))
    return 0


def train(arguments: argparse.Namespace) -> int:
    """Learn a policy, judge it and save it."""
    from . import training
    from .locks import claim_folder
    from .progress import progress_bars
    from .world.experience import Experience

    task = _task(arguments)
    experience = Experience.load(arguments.experience, task.world) if arguments.experience else None
    with claim_folder(arguments.out):
        print(f"Formula: {task.formula}", flush=True)
        with _resumable(arguments.out), progress_bars() as progress, blame(arguments.task):
            tell = partial(print, flush=True)
            result = training.train(task, experience, progress=progress, checkpoints=arguments.out, tell=tell)
        result.save(arguments.out)
    print(f"{result.describe()}\nSaved {arguments.out / 'policy.npz'} and {arguments.out / 'report.html'}")
    if arguments.pictures and result.scene:
        from .report.pictures import write_pictures

        write_pictures(result.scene, result.curve, arguments.out, arguments.pictures)
    return FALLS_SHORT if result.verdict.shortfall else 0


def sweep(arguments: argparse.Namespace) -> int:
    """Train for many seeds or formulas at once, into a numbered folder each."""
    from .batch import finished_summary, train_many
    from .locks import claim_folder
    from .world.experience import Experience

    formulas = [{"formula": formula} for formula in arguments.formulas] or [{}]
    seeds = [{"training.seed": seed} for seed in arguments.seeds] or [{}]
    tasks = [_task(arguments, formula | seed) for formula in formulas for seed in seeds]
    experience = Experience.load(arguments.experience, tasks[0].world) if arguments.experience else None
    folders = {arguments.out / str(number): task for number, task in enumerate(tasks)}
    summaries = {folder: finished_summary(task, experience, folder) for folder, task in folders.items()}
    due = [folder for folder in folders if not summaries[folder]]
    with claim_folder(arguments.out), _resumable(arguments.out):
        results = dict(
            zip(due, train_many(map(folders.__getitem__, due), experience, arguments.jobs or -1, due), strict=True)
        )
    short = False
    for folder in folders:
        summary = summaries[folder] or results[folder].summary
        text = (
            results[folder].describe() if folder in results else f"It was already trained: see {folder / 'verdict.txt'}"
        )
        print(f"{folder}: seed {summary['seed']}, {summary['formula']}\n{text}\n")
        short |= bool(summary["verdict"]["shortfall"])
    return FALLS_SHORT if short else 0


@contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    """SIGTERM acts as Ctrl-C, so that no worker is left behind."""
    from .checkpoint import UNFINISHED

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        if any(folder.glob(UNFINISHED.format("*"))) or any(folder.glob("[0-9]*/*.npz")):
            print("Interrupted. The same command resumes the training.", file=sys.stderr)
        raise
    finally:
        signal.signal(signal.SIGTERM, before)


def evaluate(arguments: argparse.Namespace) -> int:
    """Give the exact verdict on a saved policy."""
    from .analysis import verdict, wording
    from .policy import Policy

    task, policy = _task(arguments), Policy.load(arguments.policy)
    with blame(arguments.policy):
        result = verdict.evaluate(task, policy)
    print(json.dumps(asdict(result), indent=2) if arguments.json else wording.describe(result))
    return FALLS_SHORT if result.shortfall else 0


def run(arguments: argparse.Namespace) -> int:
    """Train and drive a simulated robot through the ROS graph, without `ros2 launch`."""
    from .nodes.supervisor import run_graph

    _task(arguments)  # Bad input is refused once, and not by every node.
    return run_graph("wheels" if arguments.wheels else "grid", arguments)


def export(arguments: argparse.Namespace) -> int:
    """Write the task in other tools' formats."""
    from .analysis.keepout import keepout_grid
    from .analysis.prism import chain_model, world_model
    from .files import write_atomically
    from .logic.hoa import to_hoa
    from .policy import Policy
    from .task.task import task_at
    from .world.occupancy import write_mask

    if not (arguments.hoa or arguments.prism or arguments.chain or arguments.keepout):
        raise InputError("say what to write: --hoa, --prism, --chain or --keepout, each with a file's name")
    if bool(arguments.chain) != bool(arguments.policy):
        raise InputError("--chain and --policy go together")
    task = task_at(site := _site(arguments))
    if arguments.chain:
        policy = Policy.load(arguments.policy)
        with blame(arguments.policy):
            model = chain_model(task, policy)
        write_atomically(arguments.chain, model.encode())
    if arguments.hoa:
        write_atomically(arguments.hoa, to_hoa(task.automaton, task.formula).encode())
    if arguments.prism:
        write_atomically(arguments.prism, world_model(task).encode())
    if arguments.keepout:
        write_mask(arguments.keepout, keepout_grid(site, task))
    return 0


if __name__ == "__main__":
    sys.exit(main())
