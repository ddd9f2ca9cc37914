"""Tabular Q-learning on the recorded transitions. As for the networks, a move's targets are merged to their mean."""

from collections.abc import Callable

import numpy as np

from ..planning.objective import Objective, Plan
from ..planning.process import Process
from ..task.schema import TrainingSettings
from .learner import SETTLED, Curve, Learned, Monitor, State

# From a table, and the function that gives a table's targets, to the next table.
Update = Callable[[np.ndarray, Callable[[np.ndarray], np.ndarray]], np.ndarray]


def first_table(process: Process, monitor: Monitor) -> np.ndarray:
    """[actions, states]: the worst values, or those that an interrupted training had reached."""
    return monitor.resumed.get("table", np.tile(process.floor.astype(float), (len(process.allowed), 1)))


def iterate(objective: Objective, settings: TrainingSettings, monitor: Monitor, update: Update) -> Learned:
    """Update a table until it agrees with its one-step targets."""
    process, curve = objective.process, Curve()

    def best(table: np.ndarray) -> np.ndarray:
        return np.maximum(np.where(process.allowed, table, -np.inf).max(axis=0), process.floor)

    def targets(table: np.ndarray) -> np.ndarray:
        return np.where(process.allowed, process.backup(best(table)), process.floor)

    def state() -> State:
        return {"table": table, "passes": np.array(passes)}

    table, passes, converged = first_table(process, monitor), int(monitor.resumed.get("passes", 0)), False
    while not converged and passes < settings.max_passes:
        table, passes = update(table, targets), passes + 1
        if passes % 16 == 0:
            monitor.progress("learning", passes / settings.max_passes)
            monitor.keep(state)
            converged = bool(np.abs(objective.costs(targets(table)) - objective.costs(table)).max() <= SETTLED / 10)
        if converged or curve.due(passes):
            curve.note(passes, np.where(process.allowed, table, -np.inf).argmax(axis=0))
    return Learned(objective.costs(table), {"passes": passes, "converged": converged}, curve=curve)


def learn(plan: Plan, settings: TrainingSettings, monitor: Monitor) -> Learned:
    """A mean target has no noise to average out, so the step is 1."""
    return iterate(plan.objective, settings, monitor, lambda table, targets: targets(table))
