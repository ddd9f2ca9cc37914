"""The subcommands of `ltl-rl`. Each imports what it needs, so that the quick ones start at once."""

import argparse
import json
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError, blame
from ..task.options import FALLS_SHORT, overrides

if TYPE_CHECKING:
    from ..task.site import Site
    from ..task.task import Task


def _site(arguments: argparse.Namespace, changes: Mapping[str, str] | None = None) -> "Site":
    from ..task.params_file import Recipient
    from ..task.site import load_site

    recipient = Recipient(arguments.namespace, simulated=arguments.command is run)
    return load_site([arguments.task], {**overrides(arguments), **(changes or {})}, recipient)


def _task(arguments: argparse.Namespace, changes: Mapping[str, str] | None = None) -> "Task":
    from ..task.task import task_at

    return task_at(_site(arguments, changes))


def check(arguments: argparse.Namespace) -> int:
    """Show what was understood, or what is wrong. It trains nothing."""
    from ..analysis.overview import overview, refused_map
    from ..task.gaps import GapError
    from ..task.params_file import Recipient
    from ..task.reader import find_task, read_settings
    from ..task.task import task_at

    try:
        site = _site(arguments)
        print(overview(site, task_at(site)))
    except InputError as error:
        with suppress(InputError):  # The file or the map may be what is wrong.
            settings, _ = read_settings(
                [find_task(arguments.task)], overrides(arguments), Recipient(arguments.namespace)
            )
            if settings.world.map:
                print(refused_map(settings, error.place if isinstance(error, GapError) else None), flush=True)
        raise
    return 0


def train(arguments: argparse.Namespace) -> int:
    """Learn a policy, judge it and save it."""
    from ..storage.locks import claim_folder
    from ..training import pipeline
    from ..training.progress import progress_bars
    from ..world.experience import Experience

    task = _task(arguments)
    experience = Experience.load(arguments.experience, task.world) if arguments.experience else None
    with claim_folder(arguments.out):
        print(f"Formula: {task.formula}", flush=True)
        with resumable(arguments.out), progress_bars() as progress, blame(arguments.task):
            tell = partial(print, flush=True)
            result = pipeline.train(task, experience, progress=progress, checkpoints=arguments.out, tell=tell)
        result.save(arguments.out)
    print(f"{result.describe()}\nSaved {arguments.out / 'policy.npz'} and {arguments.out / 'report.html'}")
    if arguments.pictures and result.scene:
        from ..report.pictures import write_pictures

        write_pictures(result.scene, result.curve, arguments.out, arguments.pictures)
    return FALLS_SHORT if result.verdict.shortfall else 0


def sweep(arguments: argparse.Namespace) -> int:
    """Train for many seeds or formulas at once, into a numbered folder each."""
    from ..storage.locks import claim_folder
    from ..training import batch
    from ..world.experience import Experience

    formulas = [{"formula": formula} for formula in arguments.formulas] or [{}]
    seeds = [{"training.seed": seed} for seed in arguments.seeds] or [{}]
    tasks = [_task(arguments, formula | seed) for formula in formulas for seed in seeds]
    experience = Experience.load(arguments.experience, tasks[0].world) if arguments.experience else None
    with claim_folder(arguments.out), resumable(arguments.out):
        swept = batch.sweep(tasks, experience, arguments.jobs or -1, arguments.out)
    for folder, summary, description in swept:
        print(f"{folder}: seed {summary['seed']}, {summary['formula']}\n{description}\n")
    return FALLS_SHORT if any(each.summary["verdict"]["shortfall"] for each in swept) else 0


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """SIGTERM acts as Ctrl-C, so that no worker is left behind."""
    from ..training.checkpoint import UNFINISHED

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
    from ..analysis import verdict, wording
    from ..policy.table import Policy

    task, policy = _task(arguments), Policy.load_table(arguments.policy)
    with blame(arguments.policy):
        result = verdict.evaluate(task, policy)
    print(json.dumps(asdict(result), indent=2) if arguments.json else wording.describe(result))
    return FALLS_SHORT if result.shortfall else 0


def run(arguments: argparse.Namespace) -> int:
    """Train and drive a simulated robot through the ROS graph, without `ros2 launch`."""
    from ..ros.launch.supervisor import run_graph

    # Bad input is refused once, and not by every node. A saved policy needs no Spot.
    (_site if arguments.policy else _task)(arguments)
    return run_graph("wheels" if arguments.wheels else "grid", arguments)


def edit(arguments: argparse.Namespace) -> int:
    """Draw a task on its map, in a browser."""
    from importlib.util import find_spec

    if not (find_spec("ruamel") and find_spec("ruamel.yaml")):
        raise InputError('the editor is an extra. Run `pip install ".[editor]"` in the clone')
    from ..editor.document import Document
    from ..editor.server import serve
    from ..editor.workbench import Workbench

    workbench = Workbench(Document(arguments.file, arguments.out, arguments.namespace))
    for ending in signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, signal.default_int_handler)
    serve(workbench, arguments.port, not arguments.no_browser)
    return 0


def order(arguments: argparse.Namespace) -> int:
    """Send a running robot a one-off order. It keeps its task's rules, and then resumes that task."""
    from ..ros.main import require_ros

    require_ros()
    from ..ros.order_client import send_order

    return send_order(arguments.formula, arguments.namespace)


def export(arguments: argparse.Namespace) -> int:
    """Write the task in other tools' formats."""
    from ..analysis.keepout import keepout_grid
    from ..analysis.prism import chain_model, world_model
    from ..logic.hoa import to_hoa
    from ..policy.table import Policy
    from ..storage.files import write_atomically
    from ..task.decomposition import restrictions
    from ..task.task import task_at
    from ..world.occupancy import write_mask

    if not (arguments.hoa or arguments.prism or arguments.chain or arguments.keepout):
        raise InputError("say what to write: --hoa, --prism, --chain or --keepout, each with a file's name")
    if bool(arguments.chain) != bool(arguments.policy):
        raise InputError("--chain and --policy go together")
    task = task_at(site := _site(arguments))
    if arguments.chain:
        policy = Policy.load_table(arguments.policy)
        with blame(arguments.policy):
            model = chain_model(task, policy)
        write_atomically(arguments.chain, model.encode())
    if arguments.hoa:
        name = "; ".join([task.formula, *(f"stricter, since {each}" for each in restrictions(task.conjuncts))])
        write_atomically(arguments.hoa, to_hoa(task.best_order(site.dynamics)[0].automaton, name).encode())
    if arguments.prism:
        write_atomically(arguments.prism, world_model(task).encode())
    if arguments.keepout:
        write_mask(arguments.keepout, keepout_grid(site, task))
    return 0
