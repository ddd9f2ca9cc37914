"""The cells that a task never allows."""

import numpy as np

from ..task.task import Task


def always_forbidden(task: Task) -> np.ndarray:
    """[rows, columns]: where entering is a violation at every stage of the task, whatever the signals."""
    space, grid = task.space, task.world.grid
    assert grid is not None
    violating = np.all(space.outcome.violated[:, np.unique(space.memory)][space.letter], axis=1)
    cells = np.zeros_like(grid.free)
    cells[grid.free] = np.reshape(violating, (task.world.cells, -1)).all(axis=1)
    return cells
