"""Many seeds or formulas at once."""

from collections.abc import Iterable

from joblib import Parallel, delayed

from .task.task import Task
from .training import Result, train
from .world.experience import Experience


def train_many(tasks: Iterable[Task], experience: Experience | None = None, jobs: int = -1) -> list[Result]:
    """Train each task, on every core by default. Under `joblib.parallel_config`, a Dask or Ray cluster serves.

    Tasks travel whole, so the workers need neither the task files nor Spot.
    """
    return Parallel(jobs)(delayed(train)(task, experience) for task in tasks)
