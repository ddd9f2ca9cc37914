"""A sparse MDP with rewards, made of one or more copies of a product's states."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ..graphs import firsts
from .product import Product
from .solvers.rows import Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

GIVE_UP = -1


class Events(NamedTuple):
    """The few edges of a product that are no ordinary step, such as violations and the ends of laps."""

    edge: np.ndarray  # [events]: sorted indices.
    reward: np.ndarray
    discount: np.ndarray  # On what follows; 0 where the return ends.
    target: np.ndarray  # Where each leads, which need not be where the product's does.


class Layer(NamedTuple):
    """Rewards for some of a product's states. Edges that leave those states must have a discount of 0."""

    states: np.ndarray  # [size]: which states it covers.
    allowed: np.ndarray  # [actions, size]
    reward: float  # Of an ordinary step.
    discount: float
    events: Events
    floor: float  # The value of giving up: no sensible policy is worth less.

    def along(self, product: Product, edge: np.ndarray) -> Events:
        """What it makes of any edges, given as indices."""
        found = Events(
            edge, np.full(len(edge), float(self.reward)), np.full(len(edge), float(self.discount)), product.target[edge]
        )
        is_event = np.zeros(len(product.target), bool)
        is_event[self.events.edge] = True
        places = np.flatnonzero(is_event[edge])
        event = self.events.edge.searchsorted(edge[places])
        for column, values in zip(found[1:], self.events[1:], strict=True):
            column[places] = values[event]
        return found


class Edges(NamedTuple):
    """Transitions of a SparseMDP, sorted by row."""

    edge: np.ndarray  # The product's.
    row: np.ndarray  # action * states + source
    target: np.ndarray  # 0 where the return ends.
    probability: np.ndarray
    reward: np.ndarray
    discount: np.ndarray


@dataclass(frozen=True, eq=False)
class SparseMDP:
    """Layers side by side. A value is the expected sum of rewards, to be maximised."""

    product: Product
    layers: tuple[Layer, ...]
    product_state: np.ndarray  # [states]: the product's state that each stands for.
    allowed: np.ndarray  # [actions, states]
    floor: np.ndarray  # [states]
    rows: Rows  # [actions * states, states]: discounted transition probabilities.
    mean_reward: np.ndarray  # [actions, states], and minus infinity where the action is not allowed.

    @property
    def size(self) -> int:
        return len(self.product_state)

    @cached_property
    def matrix(self) -> "csr_array":
        return self.rows.to_scipy(self.size)

    def backup(self, values: np.ndarray) -> np.ndarray:
        """[actions, states]: the value of each action, given the values of the states that follow."""
        result = self.rows.times(values).reshape(self.allowed.shape)
        result += self.mean_reward
        return result

    def with_rewards(self, layer: Layer) -> Self:
        """For one layer, the same MDP with the rewards of another that differs in nothing else."""
        return replace(self, layers=(layer,), mean_reward=_mean_reward(self.product, layer))

    def edges(self, rows: np.ndarray | None = None) -> Edges:
        """Those of the allowed actions among these rows ([actions, states]), one by one."""
        graph, parts, begin = self.product.graph, [], 0
        rows = self.allowed if rows is None else self.allowed & rows
        for layer in self.layers:
            number = begin + np.cumsum(layer.states) - 1
            action, state = np.nonzero(rows[:, begin : number[-1] + 1])
            own = action * graph.size + self.product_state[state + begin]
            edge, reward, discount, target = layer.along(self.product, graph.edges_of(own))
            row = np.repeat(action * self.size + state + begin, graph.first[own + 1] - graph.first[own])
            parts.append((edge, row, number[target] * (discount > 0), self.product.probability[edge], reward, discount))
            begin = number[-1] + 1
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = np.argsort(columns[1], kind="stable") if len(parts) > 1 else slice(None)
        return Edges(*(column[order] for column in columns))


def stack(product: Product, *layers: Layer) -> SparseMDP:
    layers = tuple(layer for layer in layers if layer.states.any()) or layers[:1]
    states = [np.flatnonzero(layer.states) for layer in layers]
    allowed = np.hstack([layer.allowed.compress(layer.states, axis=1) for layer in layers])
    parts = [_rows_of(product, layer, each) for layer, each in zip(layers, states, strict=True)]
    sizes = list(map(len, states))
    return SparseMDP(
        product,
        layers,
        np.concatenate(states),
        allowed,
        np.repeat([float(layer.floor) for layer in layers], sizes),
        parts[0] if len(parts) == 1 else _side_by_side(parts, sizes),
        np.hstack([_mean_reward(product, layer) for layer in layers]),
    )


def _rows_of(product: Product, layer: Layer, states: np.ndarray) -> Rows:
    graph, (edge, _, discount, target) = product.graph, layer.events
    rank = np.full(graph.size, -1, np.int32)
    rank[states] = np.arange(len(states))
    own = (np.arange(len(layer.allowed))[:, None] * graph.size + states).astype(np.int32)
    column, weight = product.target.copy(), product.probability * layer.discount
    column[edge], weight[edge] = target, product.probability[edge] * discount
    return Rows(graph.first, column, weight).pick(
        np.where(layer.allowed.ravel()[own], own, -1).ravel(), rank, in_place=True
    )[0]


def _mean_reward(product: Product, layer: Layer) -> np.ndarray:
    mean = product.mean(layer.events.edge, layer.events.reward - layer.reward)
    mean += layer.reward
    mean[~layer.allowed] = -np.inf
    return mean.compress(layer.states, axis=1)


def _side_by_side(parts: list[Rows], sizes: list[int]) -> Rows:
    """One matrix for several MDPs, whose rows interleave: each action's come together."""
    joined = Rows(
        firsts(np.concatenate([np.diff(part.first) for part in parts])),
        np.concatenate([part.column + sum(sizes[:at]) for at, part in enumerate(parts)]),
        np.concatenate([part.weight for part in parts]),
    )
    rows = np.split(np.arange(len(joined.first) - 1), np.cumsum([len(part.first) - 1 for part in parts])[:-1])
    order = np.hstack([each.reshape(-1, size) for each, size in zip(rows, sizes, strict=True)])
    return joined.pick(order.ravel(), np.arange(sum(sizes)))[0]
