"""The Markov chain that a fixed policy makes, and its metrics, each by a sparse linear solve."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array, eye, hstack

from ..graphs import components, reached_from
from ..planning.product import Product
from ..planning.solvers.linear import ChainSystem, solve_general


class Reach(NamedTuple):
    """The chance of an event from each state."""

    chance: np.ndarray  # [states]
    moving: np.ndarray  # [edges]: those on the way to it.


@dataclass(frozen=True, eq=False)
class Chain:
    """The states that a policy can reach from the start, going on after violations. Edges are sorted by source."""

    product_state: np.ndarray  # [states]
    start: int
    edge: np.ndarray  # [edges]: the product's edge.
    source: np.ndarray
    target: np.ndarray
    probability: np.ndarray
    violated: np.ndarray
    accepted: np.ndarray

    @property
    def size(self) -> int:
        return len(self.product_state)

    @cached_property
    def acting(self) -> np.ndarray:
        """[states]: False where the policy has no action, and the robot stops."""
        return np.bincount(self.source, minlength=self.size) > 0

    def mean(self, amounts: np.ndarray) -> np.ndarray:
        """[states]: the expectation of an amount on the edges, over one step."""
        return np.bincount(self.source, self.probability * amounts, self.size)

    def matrix(self, weight: np.ndarray) -> csr_array:
        """[states, states]: the transition probabilities, each times its edge's weight."""
        kept = weight > 0
        entries = (self.probability * weight)[kept], (self.source[kept], self.target[kept])
        return csr_array(entries, (self.size, self.size))

    def reach(self, arrived: np.ndarray, usable: np.ndarray) -> Reach:
        """The chance of taking an edge that has `arrived`, by `usable` edges alone."""
        arrived, moving = arrived & usable, usable & ~arrived
        possible = reached_from(self.size, self.target[moving], self.source[moving], self.source[arrived])
        moving &= possible[self.target]
        failing = np.append(self.source[~moving & ~arrived], np.flatnonzero(~possible))
        certain = ~reached_from(self.size, self.target[moving], self.source[moving], failing)
        # Certainty is read off the graph, because it may take longer than any linear solve can count.
        settled = arrived | (moving & certain[self.target])
        chance = ChainSystem(self.matrix(moving & ~settled)).totals(self.mean(settled))
        return Reach(np.where(certain, 1.0, chance.clip(0, 1)), moving)

    def total(self, amounts: np.ndarray, moving: np.ndarray) -> np.ndarray:
        """The expected sum from the start of amounts on the states ([states, ...]), while it takes these edges."""
        return ChainSystem(self.matrix(moving)).totals(amounts)[self.start]

    def closed_classes(self, usable: np.ndarray) -> np.ndarray:
        """[states]: the number of the class that a run stays in for ever on usable edges, or -1."""
        component = components(self.size, self.source[usable], self.target[usable])
        leaving = ~usable | (component[self.source] != component[self.target])
        return np.where(self.acting & ~np.isin(component, component[self.source[leaving]]), component, -1)

    def per_lap(self, states: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """[states, 2]: the long-run steps and violations for each lap, in these states' closed classes.

        This is the gain-bias equation of a semi-Markov chain (Puterman, 1994, section 11.4). It solves
        h + g·laps = cost + P h, with h pinned to 0 at one state of each class and g in its place.
        """
        _, pinned, member = np.unique(classes[states], return_index=True, return_inverse=True)
        system = (eye(self.size, format="csr") - self.matrix(np.ones(len(self.edge))))[states][:, states].tocsc()
        laps = csc_array((self.mean(self.accepted)[states], (np.arange(len(states)), member)))
        system = hstack([laps, system[:, np.delete(np.arange(len(states)), pinned)]], "csc")
        costs = np.stack([np.ones(len(states)), self.mean(self.violated)[states]], axis=1)
        return solve_general(system, costs)[member]


def build_chain(product: Product, actions: np.ndarray, everywhere: bool = False) -> Chain:
    """`actions` is [product states]. `everywhere` keeps the states that the start does not lead to."""
    space = product.space
    edge = np.flatnonzero(product.row == actions[product.source].astype(np.intp) * space.size + product.source)
    reached = reached_from(space.size, product.source[edge], product.target[edge], space.start) | everywhere
    edge = edge[reached[product.source[edge]]]
    edge = edge[np.argsort(product.source[edge], kind="stable")]
    number = np.cumsum(reached) - 1
    return Chain(
        np.flatnonzero(reached),
        int(number[space.start]),
        edge,
        number[product.source[edge]],
        number[product.target[edge]],
        product.probability[edge],
        product.violated[edge],
        product.accepted[edge],
    )
