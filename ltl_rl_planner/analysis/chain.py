"""The Markov chain that a fixed policy makes, and its metrics, each by a sparse linear solve."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..graphs import Graph, firsts, spans
from ..planning.product import Product
from ..planning.solvers.linear import FEW_STATES, LEAK, PRECISION, ChainSystem, solve_general
from ..planning.solvers.rows import Rows

_MOST_LAPS = 4  # That are followed one by one. A chain that remembers longer is solved whole.
_NO_RATE = 1e-15  # A smaller difference between two rates is none.


class Reach(NamedTuple):
    """The chance of an event from each state."""

    chance: np.ndarray  # [states]
    moving: np.ndarray  # [edges]: those on the way to it.


@dataclass(frozen=True, eq=False)
class Chain:
    """The states that a policy can reach from the start, going on after violations. Edges are sorted by source."""

    product_state: np.ndarray  # [states]
    start: int
    graph: Graph
    edge: np.ndarray  # [edges]: the product's edge.
    probability: np.ndarray
    violated: np.ndarray
    accepted: np.ndarray
    _last: list[tuple[np.ndarray, ChainSystem]] = field(default_factory=list)

    @property
    def size(self) -> int:
        return self.graph.size

    @property
    def target(self) -> np.ndarray:
        return self.graph.target

    @cached_property
    def source(self) -> np.ndarray:
        return self.graph.per_edge(np.arange(self.size, dtype=np.int32))

    @cached_property
    def acting(self) -> np.ndarray:
        """[states]: False where the policy has no action, and the robot stops."""
        return self.graph.lengths > 0

    def mean(self, amounts: np.ndarray) -> np.ndarray:
        """[states]: the expectation of an amount on the edges, over one step."""
        return self.matrix(amounts).times(np.ones(self.size))

    def matrix(self, weight: np.ndarray) -> Rows:
        """[states, states]: the transition probabilities, each times its edge's weight."""
        return Rows(self.graph.first, self.target, self.probability * weight)

    def system(self, weight: np.ndarray) -> ChainSystem:
        """Of that matrix. The last one is kept, since figures often share it."""
        if not (self._last and np.array_equal(self._last[0][0], weight)):
            self._last.clear()
            self._last.append((weight, ChainSystem(self.matrix(weight), np.arange(self.size))))
        return self._last[0][1]

    def reach(self, arrived: np.ndarray, usable: np.ndarray) -> Reach:
        """The chance of taking an edge that has `arrived`, by `usable` edges alone."""
        arrived, moving = arrived & usable, usable & ~arrived
        possible = self.graph.leading_to(self.source[arrived], moving)
        moving &= possible[self.target]
        failing = np.append(self.source[~moving & ~arrived], np.flatnonzero(~possible))
        certain = ~self.graph.leading_to(failing, moving)
        # Certainty is read off the graph, because it may take longer than any linear solve can count.
        if np.array_equal(certain, possible):
            return Reach(1.0 * certain, moving)
        settled = arrived | (moving & certain[self.target])
        chance = self.system(moving & ~settled).totals(self.mean(settled), 1.0 * possible)
        return Reach(np.where(certain, 1.0, chance.clip(0, 1)), moving)

    def total(self, amounts: np.ndarray, moving: np.ndarray) -> np.ndarray:
        """The expected sum from the start of amounts on the states ([states, ...]), while it takes these edges."""
        if (again := moving & self.accepted).any() and self.size > FEW_STATES:
            ending = self.mean(np.where(moving, LEAK, 1)) + ~self.acting
            if found := self._lap_by_lap(np.column_stack([amounts, ending]), moving & ~again, again):
                so_far, rates = found  # The chances of ending sum to 1.
                return (so_far[:-1] + rates * (1 - so_far[-1])).reshape(amounts.shape[1:])
        return self.system(moving).totals(amounts)[self.start]

    def closed_classes(self, usable: np.ndarray) -> np.ndarray:
        """[states]: the number of the class that a run stays in for ever on usable edges, or -1."""
        component = self.graph.components(usable)
        leaving = ~usable | (component[self.source] != component[self.target])
        is_open = np.bincount(component[self.source[leaving]], minlength=self.size) > 0
        return np.where(self.acting & ~is_open[component], component, -1)

    def per_lap(self, states: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """[states, 2]: the long-run steps and violations for each lap, in these states' closed classes.

        This is the gain-bias equation of a semi-Markov chain (Puterman, 1994, section 11.4). It solves
        h + g·laps = cost + P h, with h pinned to 0 at one state of each class and g in its place.
        """
        amounts = np.column_stack([self.acting, self.mean(self.violated), self.mean(self.accepted)])
        if len(states) > FEW_STATES and np.ptp(classes[states]) == 0:
            inside = (classes == classes[states[0]])[self.source]
            if found := self._lap_by_lap(amounts, ~self.accepted, self.accepted & inside):
                return np.tile(found[1], (len(states), 1))

        from scipy.sparse import csc_array, eye, hstack

        _, pinned, member = np.unique(classes[states], return_index=True, return_inverse=True)
        system = (eye(self.size, format="csr") - self.matrix(np.ones(1)).to_scipy(self.size))[states][:, states].tocsc()
        laps = csc_array((amounts[states, 2], (np.arange(len(states)), member)))
        system = hstack([laps, system[:, np.delete(np.arange(len(states)), pinned)]], "csc")
        return solve_general(system, amounts[states, :2])[member]

    def _lap_by_lap(
        self, amounts: np.ndarray, within: np.ndarray, again: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The totals of amounts over the first laps, and in all later laps, their rates to the last amount.

        A lap takes the edges `within`, and the next begins by an edge `again`. The later rates lie between the least
        and the most of any state where a lap can begin, so it follows laps until those agree. None if they do not.
        """
        system, begins, onwards = self.system(within), np.unique(self.target[again]), self.matrix(again)
        totals, so_far = system.totals(amounts), np.zeros(amounts.shape[1])
        for _ in range(_MOST_LAPS):
            so_far += totals[self.start]
            if not (totals[begins, -1] > 0).all():
                break
            rates = totals[begins, :-1] / totals[begins, -1:]
            if (np.ptp(rates, axis=0) <= PRECISION * rates.max(axis=0) + _NO_RATE).all():
                return so_far, rates.mean(axis=0)
            guess = np.broadcast_to(totals[begins].mean(axis=0), totals.shape)
            totals = system.totals(np.column_stack([onwards.times(column) for column in totals.T]), guess)
        return None


def build_chain(product: Product, actions: np.ndarray, everywhere: bool = False) -> Chain:
    """`actions` is [product states]. `everywhere` keeps the states that the start does not lead to."""
    space, first = product.space, product.graph.first
    rows = actions.clip(0).astype(np.intp) * space.size + np.arange(space.size)
    lengths = (first[rows + 1] - first[rows]) * (actions >= 0)
    edge = spans(first[rows], lengths)
    graph = Graph(space.size, firsts(lengths), product.target[edge])
    reached = np.ones(space.size, bool) if everywhere else graph.reached_from(space.start)
    number = np.cumsum(reached, dtype=np.int32) - 1
    if not reached.all():
        edge = edge[graph.per_edge(reached)]
        graph = Graph(int(reached.sum()), firsts(lengths[reached]), number[product.target[edge]])
    flags = product.violated[edge], product.accepted[edge]
    return Chain(np.flatnonzero(reached), int(number[space.start]), graph, edge, product.probability[edge], *flags)
