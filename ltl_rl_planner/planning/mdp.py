"""A sparse MDP with rewards, made of one or more copies of a product's states."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .product import Product

GIVE_UP = -1


class Layer(NamedTuple):
    """Rewards for some of a product's states. Edges that leave those states must have a discount of 0."""

    states: np.ndarray  # [size]: which states it covers.
    allowed: np.ndarray  # [actions, size]
    reward: np.ndarray  # [edges]
    discount: np.ndarray  # [edges]: on what follows; 0 where the return ends.
    floor: float  # The value of giving up: no sensible policy is worth less.
    target: np.ndarray | None = None  # [edges]: where each leads, if not where the product's does.


@dataclass(frozen=True, eq=False)
class SparseMDP:
    """Layers side by side. A value is the expected sum of rewards, to be maximised."""

    product_state: np.ndarray  # [states]: the product's state that each stands for.
    allowed: np.ndarray  # [actions, states]
    floor: np.ndarray  # [states]
    edge: np.ndarray  # [edges]: the product's edge. They are sorted by row.
    row: np.ndarray  # [edges]: action * states + source
    target: np.ndarray  # [edges]: 0 where the return ends.
    probability: np.ndarray  # [edges]
    reward: np.ndarray  # [edges]
    discount: np.ndarray  # [edges]

    @property
    def size(self) -> int:
        return len(self.product_state)

    @cached_property
    def matrix(self) -> csr_array:
        """[actions * states, states]: discounted transition probabilities."""
        going_on = self.discount > 0
        first = np.append(0, np.cumsum(np.bincount(self.row[going_on], minlength=self.allowed.size)))
        entries = (
            (self.probability * self.discount)[going_on],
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


def stack(product: Product, *layers: Layer) -> SparseMDP:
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
        discount = layer.discount[edge]
        target = own[(product.target if layer.target is None else layer.target)[edge]] * (discount > 0)
        parts.append([edge, row, target, product.probability[edge], layer.reward[edge], discount])
    columns = max(parts, key=lambda part: len(part[0]))
    if len(columns[0]) < sum(len(part[0]) for part in parts):  # The layers' rows interleave.
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = np.argsort(columns[1], kind="stable")
        columns = [column[order] for column in columns]
    return SparseMDP(
        np.flatnonzero(covered) % size,
        np.ascontiguousarray(np.hstack([layer.allowed for layer in layers])[:, covered]),
        np.repeat([layer.floor for layer in layers], size)[covered],
        *columns,
    )
