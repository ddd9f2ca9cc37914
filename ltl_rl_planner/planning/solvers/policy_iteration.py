"""Modified policy iteration with exact evaluation (Puterman, Markov Decision Processes, 1994, sections 6.4 and 6.5)."""

from typing import NamedTuple

import numpy as np

from ..mdp import GIVE_UP, SparseMDP
from .linear import ChainSystem

RELATIVE_GAIN = 1e-10  # A smaller gain may be rounding in the linear solve.
_MAX_EVALUATIONS = 500  # A guard against cycling by rounding. Tens are usual.


class Solution(NamedTuple):
    actions: np.ndarray  # [states]: GIVE_UP where nothing beats the floor.
    values: np.ndarray  # [states]
    chain: ChainSystem  # The one that these actions make.


def evaluate(mdp: SparseMDP, actions: np.ndarray) -> Solution:
    """The exact values of a policy. One that circles for ever falls to the floor."""
    states = np.arange(mdp.size)
    acting = (actions != GIVE_UP) & mdp.allowed[actions, states]
    rows = np.where(acting, actions, 0) * mdp.size + states
    chain = mdp.matrix[rows]
    chain.data *= np.repeat(acting, np.diff(chain.indptr))
    system = ChainSystem(chain)
    values = system.totals(np.where(acting, mdp.mean_reward.ravel()[rows], mdp.floor))
    return Solution(np.where(acting, actions, GIVE_UP), np.maximum(values, mdp.floor), system)


def solve(mdp: SparseMDP, first_guess: np.ndarray | None = None, slack: float = 0.0, noise: float = 0.0) -> Solution:
    """An optimal policy: no action gains more than `slack` times a state's value, or none gains `noise`.

    Sweeps of backups carry news across the map, and a linear solve after them settles the values.
    An action gives way only to a strictly better one, so a tie never turns progress into waiting.
    """
    states = np.arange(mdp.size)
    if first_guess is None:
        actions, values, solution = np.full(mdp.size, GIVE_UP), mdp.floor.astype(float), None
    else:
        solution = evaluate(mdp, first_guess)
        actions, values = solution.actions.copy(), solution.values
    for _ in range(_MAX_EVALUATIONS):
        changed = False
        for _ in range(int(np.sqrt(mdp.size)) // 2 + 8):
            choices = mdp.backup(values)
            values = np.where(actions == GIVE_UP, mdp.floor, choices.ravel()[actions * mdp.size + states])
            best = choices.max(axis=0)
            better = np.flatnonzero(best > values + max(slack, RELATIVE_GAIN) * np.abs(values))
            if not len(better) or (not changed and (best[better] - values[better]).max() < noise):
                break
            actions[better], values[better], changed = choices[:, better].argmax(axis=0), best[better], True
        if solution is not None and not changed:
            break
        solution = evaluate(mdp, actions)
        values = solution.values
    assert solution is not None
    return solution
