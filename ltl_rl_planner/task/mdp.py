"""A task in any finite labelled MDP."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from ..errors import InputError
from ..storage.validation import validate
from ..world.dynamics import Dynamics, merge
from ..world.world import World
from .schema import LearningSettings
from .task import Task, task_in


def labelled_world(labels: Sequence[Collection[str]], actions: Sequence[str], start: int) -> World:
    """A world that is no grid. `labels` has the labels of each state."""
    if not 0 <= start < len(labels):
        raise InputError(f"start: {start} is not one of the {len(labels)} states")
    regions: dict[str, np.ndarray] = {}
    for state, names in enumerate(labels):
        if isinstance(names, str) or not isinstance(names, Collection):
            raise InputError(f"labels: state {state} has {names!r}. Give each state a set of names, empty or not")
        for name in names:
            if name not in regions:
                regions[name] = np.zeros(len(labels), bool)
            regions[name][state] = True
    return World(len(labels), tuple(actions), int(start), regions)


def mdp_task(
    transitions: Sequence[Any],
    labels: Sequence[Collection[str]],
    formula: str = "",
    start: int = 0,
    action_names: Sequence[str] | None = None,
    **settings: Any,
) -> Task:
    """`transitions[action]` is a dense or sparse matrix, [state, next state]. A row of zeros bars the action there.

    The settings are a task file's: `automaton`, `objective`, `learner`, `soft`, `rewards` and `training`.
    The learner sees only samples of the transitions.
    """
    actions = len(transitions)
    world = labelled_world(labels, action_names or [str(action) for action in range(actions)], start)
    try:
        matrices = [coo_array(matrix) for matrix in transitions]
    except (TypeError, ValueError):
        matrices = []
    if len(world.actions) != actions or {matrix.shape for matrix in matrices} != {(world.cells, world.cells)}:
        raise InputError(f"transitions: give one {world.cells} x {world.cells} matrix for each action")
    state_action = np.concatenate(
        [matrix.row.astype(np.int64) * actions + action for action, matrix in enumerate(matrices)]
    )
    probability = np.concatenate([matrix.data for matrix in matrices]).astype(float)
    totals = np.bincount(state_action, probability, world.cells * actions)
    wrong = (totals != 0) & ~np.isclose(totals, 1, atol=1e-6)
    wrong[state_action[probability < 0]] = True
    if wrong.any():
        state, action = divmod(int(wrong.argmax()), actions)
        raise InputError(f"transitions: the row of state {state} and action {action} is not a probability distribution")
    if len(idle := np.flatnonzero(~totals.reshape(-1, actions).any(axis=1))):
        raise InputError(f"transitions: state {idle[0]} has no action. Give it one that stays there")
    state_action, next_cell, probability = merge(
        state_action, np.concatenate([matrix.col for matrix in matrices]), probability
    )
    dynamics = Dynamics(state_action, next_cell, probability / totals[state_action])
    return task_in(world, dynamics, validate(LearningSettings, {"formula": formula, **settings}))
