"""Many seeds or formulas at once."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from joblib import Parallel, delayed

from ..errors import InputError
from ..storage.locks import claim_folder
from ..task.task import Task
from ..world.experience import Experience
from .checkpoint import training_fingerprint
from .pipeline import train
from .result import Result


def train_many(
    tasks: Iterable[Task], experience: Experience | None = None, jobs: int = -1, folders: Sequence[str | Path] = ()
) -> list[Result]:
    """Train each task, on every core by default. Under `joblib.parallel_config`, a Dask or Ray cluster serves.

    Tasks travel whole, so the workers need neither the task files nor Spot. With a folder for each task, its
    worker keeps its checkpoint there, and saves its result as soon as it has it.
    """
    tasks = list(tasks)
    places: Sequence[Path | None] = [Path(folder).resolve() for folder in folders]
    if folders and not len(set(places)) == len(places) == len(tasks):
        raise InputError("folders: give each task a folder of its own")
    places = places or [None] * len(tasks)
    return Parallel(jobs)(delayed(_train_into)(task, experience, at) for task, at in zip(tasks, places, strict=True))


class Swept(NamedTuple):
    folder: Path
    summary: dict[str, Any]
    description: str


def sweep(tasks: Sequence[Task], experience: Experience | None, jobs: int, out: Path) -> list[Swept]:
    """Train each task into a numbered folder, unless the folder already has that very training's results."""
    folders = {out / str(number): task for number, task in enumerate(tasks)}
    swept = {
        folder: Swept(folder, summary, f"It was already trained: see {folder / 'verdict.txt'}")
        for folder, task in folders.items()
        if (summary := _finished_summary(task, experience, folder))
    }
    due = [folder for folder in folders if folder not in swept]
    for folder, result in zip(due, train_many([folders[each] for each in due], experience, jobs, due), strict=True):
        swept[folder] = Swept(folder, result.summary, result.describe())
    return [swept[folder] for folder in folders]


def _finished_summary(task: Task, experience: Experience | None, folder: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        summary = json.loads((folder / "summary.json").read_bytes())
        whole = all((folder / name).exists() for name in ("policy.npz", "experience.npz"))
        if whole and summary["training_fingerprint"] == training_fingerprint(task, experience, experience is None):
            return summary
    return None


def _train_into(task: Task, experience: Experience | None, folder: Path | None) -> Result:
    if folder is None:
        return train(task, experience)
    with claim_folder(folder):
        result = train(task, experience, checkpoints=folder)
        result.save(folder)
    return result
