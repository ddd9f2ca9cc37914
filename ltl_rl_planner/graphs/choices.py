"""Where a choice of actions can keep a run, whichever edge of each action it takes."""

import numpy as np

from . import searches
from .graph import Graph


def end_components(graph: Graph, usable: np.ndarray, good: np.ndarray) -> np.ndarray:
    """[actions, nodes]: the usable actions that keep to a maximal end component with a good node in it.

    This is the MEC decomposition by repeated strongly connected components (Baier and Katoen, 2008, algorithm 47).
    """
    # Actions that stand still connect nothing. Leaving them out lets a doomed node fall at once.
    kept = usable & graph.leaves
    while _drop(graph, kept).any():
        edges = graph.per_edge(kept)
        component = graph.components(edges)
        promising = np.where(np.isin(component, component[good]), component, -1)
        broken = graph.rows_with(edges & (graph.per_edge(promising) != component[graph.target]))
        if not broken.any():
            break
        kept &= ~broken
    return kept | (usable & ~graph.leaves & (good | kept.any(axis=0)))


def almost_surely(graph: Graph, usable: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """[nodes]: where some policy of usable actions reaches the goal with probability 1 (Prob1E in PRISM's terms)."""
    kept = usable & graph.leaves & ~goal
    while True:
        reaching = graph.leading_to(goal, graph.per_edge(_drop(graph, kept, goal)))
        if not (kept & ~reaching).any():
            return reaching
        kept &= reaching


def _drop(graph: Graph, kept: np.ndarray, safe: np.ndarray | bool = False) -> np.ndarray:
    """Clear every row of `kept` that may lead to a node with none left, unless that node is safe."""
    left = (kept.sum(axis=0) + safe).astype(np.int32)
    searches.drop_rows(graph.first, *graph.reversed, kept.reshape(-1), left, np.empty_like(left))
    return kept
