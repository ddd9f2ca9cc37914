"""A decision process with rewards, and its exact solution by policy iteration."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye
from scipy.sparse.linalg import SuperLU, splu

from .product import Product

GIVE_UP = -1
_RELATIVE_GAIN = 1e-10  # A smaller gain may be rounding in the linear solve.
_MAX_EVALUATIONS = 500


class Layer(NamedTuple):
    """Rewards for some of a product's states. Edges that leave those states must have no carry."""

    states: np.ndarray  # [size]: which states it covers.
    allowed: np.ndarray  # [actions, size]
    reward: np.ndarray  # [edges]
    carry: np.ndarray  # [edges]: the discount on what follows; 0 where the return ends.
    floor: float  # The value of giving up: no sensible policy is worth less.


@dataclass(frozen=True, eq=False)
class Process:
    """Layers side by side. A value is the expected sum of rewards, to be maximised."""

    pair: np.ndarray  # [states]: the product's state that each stands for.
    allowed: np.ndarray  # [actions, states]
    floor: np.ndarray  # [states]
    edge: np.ndarray  # [edges]: the product's edge. They are sorted by row.
    row: np.ndarray  # [edges]: action * states + source
    target: np.ndarray  # [edges]: 0 where the return ends.
    probability: np.ndarray  # [edges]
    reward: np.ndarray  # [edges]
    carry: np.ndarray  # [edges]

    @property
    def size(self) -> int:
        return len(self.pair)

    @cached_property
    def matrix(self) -> csr_array:
        """[actions * states, states]: discounted transition probabilities."""
        going_on = self.carry > 0
        first = np.append(0, np.cumsum(np.bincount(self.row[going_on], minlength=self.allowed.size)))
        entries = (
            (self.probability * self.carry)[going_on],
            self.target[going_on].astype(np.int32),
            first.astype(np.int32),
        )
        return csr_array(entries, (self.allowed.size, self.size))

    def per_action(self, amounts: np.ndarray) -> np.ndarray:
        """[actions, states]: the sum of an amount over each action's edges."""
        return np.bincount(self.row, amounts, self.allowed.size).reshape(self.allowed.shape)

    @cached_property
    def mean_reward(self) -> np.ndarray:
        """[actions, states], and minus infinity where the action is not allowed."""
        return np.where(self.allowed, self.per_action(self.probability * self.reward), -np.inf)

    def backup(self, values: np.ndarray) -> np.ndarray:
        """[actions, states]: the value of each action, given the values of the states that follow."""
        result = (self.matrix @ values).reshape(self.allowed.shape)
        result += self.mean_reward
        return result


def stack(product: Product, *layers: Layer) -> Process:
    size = product.space.size
    covered = np.concatenate([layer.states for layer in layers])
    number, states = np.cumsum(covered) - 1, covered.sum()
    parts: list[list[np.ndarray]] = []
    for level, layer in enumerate(layers):
        if parts and not layer.states.any():
            continue
        own = number[level * size : (level + 1) * size]
        edge = np.flatnonzero((layer.allowed & layer.states).ravel()[product.row])
        row = (np.arange(len(layer.allowed))[:, None] * states + own).ravel()[product.row[edge]]
        carry = layer.carry[edge]
        target = own[product.target[edge]] * (carry > 0)
        parts.append([edge, row, target, product.probability[edge], layer.reward[edge], carry])
    columns = max(parts, key=lambda part: len(part[0]))
    if len(columns[0]) < sum(len(part[0]) for part in parts):  # The layers' rows interleave.
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = np.argsort(columns[1], kind="stable")
        columns = [column[order] for column in columns]
    return Process(
        np.flatnonzero(covered) % size,
        np.ascontiguousarray(np.hstack([layer.allowed for layer in layers])[:, covered]),
        np.repeat([layer.floor for layer in layers], size)[covered],
        *columns,
    )


class Solution(NamedTuple):
    actions: np.ndarray  # [states]: GIVE_UP where nothing beats the floor.
    values: np.ndarray  # [states]
    factors: SuperLU  # Of I - P, for the chain that these actions make.


def factorise(transitions: csr_array) -> SuperLU:
    """LU factors of I - P. That is diagonally dominant, so it needs no pivoting."""
    system = (eye(transitions.shape[0], format="csr") - transitions).tocsc()
    options = {"SymmetricMode": True}
    return splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, panel_size=1, options=options)


def evaluate(process: Process, actions: np.ndarray) -> Solution:
    """The exact values of a policy."""
    states = np.arange(process.size)
    acting = (actions != GIVE_UP) & process.allowed[actions, states]
    rows = np.where(acting, actions, 0) * process.size + states
    chain = process.matrix[rows]
    # The leak keeps the system regular when a policy circles for ever. Its value then falls to the floor.
    chain.data *= np.repeat(acting * (1 - 1e-13), np.diff(chain.indptr))
    factors = factorise(chain)
    values = factors.solve(np.where(acting, process.mean_reward.ravel()[rows], process.floor))
    return Solution(np.where(acting, actions, GIVE_UP), np.maximum(values, process.floor), factors)


def solve(process: Process, first_guess: np.ndarray | None = None, slack: float = 0.0) -> Solution:
    """An optimal policy: no action gains more than `slack` times a state's value.

    Sweeps of backups carry news across the map, and a linear solve after them settles the values.
    An action gives way only to a strictly better one, so a tie never turns progress into waiting.
    """
    states = np.arange(process.size)
    if first_guess is None:
        actions, values, solution = np.full(process.size, GIVE_UP), process.floor.astype(float), None
    else:
        solution = evaluate(process, first_guess)
        actions, values = solution.actions.copy(), solution.values
    for _ in range(_MAX_EVALUATIONS):
        changed = False
        for _ in range(int(np.sqrt(process.size)) // 2 + 8):
            choices = process.backup(values)
            values = np.where(actions == GIVE_UP, process.floor, choices.ravel()[actions * process.size + states])
            best = choices.max(axis=0)
            better = np.flatnonzero(best > values + max(slack, _RELATIVE_GAIN) * np.abs(values))
            if not len(better):
                break
            actions[better], values[better], changed = choices[:, better].argmax(axis=0), best[better], True
        if solution is not None and not changed:
            break
        solution = evaluate(process, actions)
        values = solution.values
    assert solution is not None
    return solution
