"""Tabular Q-learning on the recorded transitions. As for the networks, a move's targets are merged to their mean."""

from collections.abc import Callable

import numpy as np

from ..planning.objective import Objective, Plan
from ..task.schema import TrainingSettings
from .learner import SETTLED, Curve, Learned, Progress

# From a table, and the function that gives a table's targets, to the next table.
Update = Callable[[np.ndarray, Callable[[np.ndarray], np.ndarray]], np.ndarray]


def iterate(objective: Objective, settings: TrainingSettings, progress: Progress, update: Update) -> Learned:
    """Update a table ([actions, states]) from the worst values, until it agrees with its one-step targets."""
    process, curve = objective.process, Curve()

    def best(table: np.ndarray) -> np.ndarray:
        return np.maximum(np.where(process.allowed, table, -np.inf).max(axis=0), process.floor)

    def targets(table: np.ndarray) -> np.ndarray:
        return np.where(process.allowed, process.backup(best(table)), process.floor)

    table, passes, converged = np.tile(process.floor.astype(float), (len(process.allowed), 1)), 0, False
    while not converged and passes < settings.max_passes:
        table, passes = update(table, targets), passes + 1
        if passes % 16 == 0:
            progress("learning", passes / settings.max_passes)
            converged = bool(np.abs(objective.costs(targets(table)) - objective.costs(table)).max() <= SETTLED / 10)
        if converged or curve.due(passes):
            curve.note(passes, np.where(process.allowed, table, -np.inf).argmax(axis=0))
    return Learned(objective.costs(table), {"passes": passes, "converged": converged}, curve=curve)


def learn(plan: Plan, settings: TrainingSettings, progress: Progress) -> Learned:
    """A mean target has no noise to average out, so the step is 1."""
    return iterate(plan.objective, settings, progress, lambda table, targets: targets(table))
