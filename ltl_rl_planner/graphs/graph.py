"""A directed graph in compressed sparse rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from . import searches

Nodes = np.ndarray | int  # Indices, or a mask.


def spans(first: np.ndarray, length: np.ndarray) -> np.ndarray:
    """The ranges first[i] to first[i] + length[i], joined."""
    joined = np.repeat((first - np.cumsum(length) + length).astype(np.int32), length)
    joined += np.arange(len(joined), dtype=np.int32)
    return joined


def firsts(length: np.ndarray) -> np.ndarray:
    """[rows + 1]: where each of these rows begins, when they are joined."""
    first = np.zeros(len(length) + 1, np.int32)
    np.cumsum(length, out=first[1:])
    return first


class Reversed(NamedTuple):
    first: np.ndarray  # [nodes + 1]
    source: np.ndarray  # [edges], sorted by target.
    edge: np.ndarray  # [edges]: each one's place in the graph.


@dataclass(frozen=True, eq=False)
class Graph:
    """A node has one row of edges for each action: row `action * size + node`. A mask named `usable` is [edges]."""

    size: int
    first: np.ndarray  # [rows + 1], of int32.
    target: np.ndarray  # [edges], of int32.

    @staticmethod
    def of(size: int, source: np.ndarray, target: np.ndarray) -> "Graph":
        """With one row for each node. The edges keep their order if they are sorted by source."""
        by_source = target[np.argsort(source, kind="stable")].astype(np.int32)
        return Graph(size, firsts(np.bincount(source, minlength=size)), by_source)

    @property
    def lengths(self) -> np.ndarray:
        """[rows]: how many edges each has."""
        return np.diff(self.first)

    @property
    def shape(self) -> tuple[int, int]:
        """Its rows, as actions and nodes."""
        return (len(self.first) - 1) // max(self.size, 1), self.size

    def per_edge(self, by_row: np.ndarray) -> np.ndarray:
        """[edges], from [actions, nodes] or [nodes]."""
        return np.repeat(np.broadcast_to(by_row, self.shape).ravel(), self.lengths)

    def into(self, nodes: np.ndarray) -> np.ndarray:
        """[edges]: those that lead to these nodes (a mask)."""
        if 8 * np.count_nonzero(nodes) > self.size:
            return nodes[self.target]
        edges, (first, _, edge), few = np.zeros(len(self.target), bool), self.reversed, np.flatnonzero(nodes)
        edges[edge[spans(first[few], first[few + 1] - first[few])]] = True
        return edges

    def edges_of(self, rows: np.ndarray) -> np.ndarray:
        return spans(self.first[rows], self.first[rows + 1] - self.first[rows])

    def row_of(self, edges: np.ndarray) -> np.ndarray:
        """The rows of some edges, given as a mask or as indices."""
        places = np.flatnonzero(edges) if edges.dtype == bool else edges
        return self.first.searchsorted(places.astype(np.int32), "right") - 1

    def source_of(self, edges: np.ndarray) -> np.ndarray:
        return self.row_of(edges) % self.size

    def rows_with(self, edges: np.ndarray) -> np.ndarray:
        """[actions, nodes]: the rows that have one of these edges."""
        rows = np.zeros(self.shape, bool)
        rows.ravel()[self.row_of(edges)] = True
        return rows

    @cached_property
    def loops(self) -> np.ndarray:
        """The edges that lead back to their source, as indices."""
        return np.flatnonzero(self.target == self.per_edge(np.arange(self.size, dtype=np.int32)))

    @cached_property
    def leaves(self) -> np.ndarray:
        """[actions, nodes]: the rows that may lead to another node."""
        return (self.lengths > np.bincount(self.row_of(self.loops), minlength=len(self.first) - 1)).reshape(self.shape)

    @cached_property
    def reversed(self) -> Reversed:
        into, source, edge = np.zeros(self.size + 2, np.int32), np.empty_like(self.target), np.empty_like(self.target)
        searches.reverse(self.first, self.target, into, source, edge)
        return Reversed(into[:-1], source, edge)

    def reached_from(self, roots: Nodes, usable: np.ndarray | None = None) -> np.ndarray:
        """[nodes]: those on a path from the roots."""
        return self._spread(self.first, self.target, self.target[:0], roots, usable)

    def leading_to(self, goals: Nodes, usable: np.ndarray | None = None) -> np.ndarray:
        """[nodes]: those on a path to the goals."""
        return self._spread(*self.reversed, goals, usable)

    def _spread(
        self, first: np.ndarray, target: np.ndarray, edge: np.ndarray, roots: Nodes, usable: np.ndarray | None
    ) -> np.ndarray:
        reached = np.zeros(self.size, bool)
        reached[roots] = True
        searches.spread(first, target, edge, self._usable(usable), reached, np.empty(self.size, np.int32))
        return reached

    def components(self, usable: np.ndarray | None = None) -> np.ndarray:
        """[nodes]: the number of each one's strongly connected component. No edge leads to a higher number."""
        component = np.zeros(self.size, np.int32)
        searches.tarjan(self.first, self.target, self._usable(usable), component, np.zeros(6 * self.size, np.int32))
        return component - 1

    def distances(self, ends: np.ndarray, length: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[nodes]: the shortest way to take one of the edges `ends` (indices), and the edge that it begins with.

        `length` is [edges], and infinite for one that is not to be taken. Where there is no way, the edge is 0.
        """
        distance, via = np.full(self.size, np.inf), np.zeros(self.size, np.int32)
        ends = ends[np.argsort(-length[ends], kind="stable")]  # A node's shortest is written last.
        sources = self.source_of(ends)
        distance[sources], via[sources] = length[ends], ends
        searches.dijkstra(*self.reversed, length.astype(np.float32, copy=False), distance, via)
        return distance, via

    def _usable(self, usable: np.ndarray | None) -> np.ndarray:
        return np.ones(len(self.target), bool) if usable is None else usable
