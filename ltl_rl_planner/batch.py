"""Many seeds or formulas at once."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from .checkpoint import training_fingerprint
from .errors import InputError
from .locks import claim_folder
from .task.task import Task
from .training import Result, train
from .world.experience import Experience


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


def finished_summary(task: Task, experience: Experience | None, folder: Path) -> dict[str, Any] | None:
    """The summary in a folder that already has this very training's results."""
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
