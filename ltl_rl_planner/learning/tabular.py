"""Tabular Q-learning (Watkins, 1989) on the recorded transitions, with each state-action's targets merged."""

from collections.abc import Callable

import numpy as np

from ..planning.mdp import SparseMDP
from ..planning.objectives.base import Objective, Plan
from ..task.schema import TrainingSettings
from .learner import SETTLED, Curve, Learned, State, TrainingCallbacks

# From a table, and the function that gives a table's targets, to the next table.
Update = Callable[[np.ndarray, Callable[[np.ndarray], np.ndarray]], np.ndarray]


def first_table(mdp: SparseMDP, callbacks: TrainingCallbacks) -> np.ndarray:
    """[actions, states]: the worst values, or those that an interrupted training had reached."""
    return callbacks.resumed.get("table", np.tile(mdp.floor.astype(float), (len(mdp.allowed), 1)))


def iterate(objective: Objective, settings: TrainingSettings, callbacks: TrainingCallbacks, update: Update) -> Learned:
    """Update a table until it agrees with its one-step targets."""
    mdp, curve = objective.mdp, Curve()

    def best(table: np.ndarray) -> np.ndarray:
        return np.maximum(np.where(mdp.allowed, table, -np.inf).max(axis=0), mdp.floor)

    def targets(table: np.ndarray) -> np.ndarray:
        return np.where(mdp.allowed, mdp.backup(best(table)), mdp.floor)

    def state() -> State:
        return {"table": table, "passes": np.array(passes)}

    table, passes, converged = first_table(mdp, callbacks), int(callbacks.resumed.get("passes", 0)), False
    while not converged and passes < settings.max_passes:
        table, passes = update(table, targets), passes + 1
        if passes % 16 == 0:
            callbacks.progress("learning", passes / settings.max_passes)
            callbacks.keep(state)
            converged = bool(np.abs(objective.costs(targets(table)) - objective.costs(table)).max() <= SETTLED / 10)
        if converged or curve.due(passes):
            curve.note(passes, np.where(mdp.allowed, table, -np.inf).argmax(axis=0))
    return Learned(objective.costs(table), {"passes": passes, "converged": converged}, curve=curve)


def learn(plan: Plan, settings: TrainingSettings, callbacks: TrainingCallbacks) -> Learned:
    """A mean target has no noise to average out, so the step is 1."""
    return iterate(plan.objective, settings, callbacks, lambda table, targets: targets(table))
