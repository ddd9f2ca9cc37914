"""Many seeds or formulas at once."""

from collections.abc import Iterable
from pathlib import Path

from joblib import Parallel, delayed

from .task.task import Task
from .training import Result, train
from .world.experience import Experience


def train_many(
    tasks: Iterable[Task], experience: Experience | None = None, jobs: int = -1, out: str | Path | None = None
) -> list[Result]:
    """Train each task, on every core by default. Under `joblib.parallel_config`, a Dask or Ray cluster serves.

    Tasks travel whole, so the workers need neither the task files nor Spot. With `out`, each worker keeps its
    checkpoint in a numbered folder there, and saves its result as soon as it has it.
    """
    return Parallel(jobs)(
        delayed(_train_into)(task, experience, None if out is None else Path(out, str(number)).absolute())
        for number, task in enumerate(tasks)
    )


def _train_into(task: Task, experience: Experience | None, folder: Path | None) -> Result:
    result = train(task, experience, checkpoints=folder)
    if folder:
        result.save(folder)
    return result
