"""Searches on graphs given as arrays of edges."""

import numpy as np
import scipy  # It loads `scipy.sparse` on first use, which takes longer than checking a small task.

_FEW_EDGES = 12_000  # Up to here a search in NumPy is over before SciPy has loaded.


def spans(first: np.ndarray, length: np.ndarray) -> np.ndarray:
    """The ranges first[i] to first[i] + length[i], joined."""
    ends = np.cumsum(length)
    return np.arange(ends[-1] if len(ends) else 0) + np.repeat(first - ends + length, length)


def _graph(size: int, source: np.ndarray, target: np.ndarray) -> "scipy.sparse.csr_array":
    return scipy.sparse.csr_array(
        (np.ones(len(source)), (source.astype(np.int32), target.astype(np.int32))), (size, size)
    )


def reached_from(size: int, source: np.ndarray, target: np.ndarray, roots: np.ndarray | int) -> np.ndarray:
    """[size]: the nodes on a path from the roots, which are indices. Swap the ends to search backwards."""
    roots = np.atleast_1d(roots)
    reached = np.zeros(size + 1, bool)
    if len(source) <= _FEW_EDGES:
        while len(roots):
            reached[roots] = True
            roots = target[reached[source] & ~reached[target]]
        return reached[:size]
    graph = _graph(size + 1, np.append(source, np.full(len(roots), size)), np.append(target, roots))
    reached[scipy.sparse.csgraph.breadth_first_order(graph, size, return_predecessors=False)] = True
    return reached[:size]


def components(size: int, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """[size]: the number of each node's strongly connected component."""
    return scipy.sparse.csgraph.connected_components(_graph(size, source, target), connection="strong")[1]


def distances(size: int, source: np.ndarray, target: np.ndarray, length: np.ndarray, goal: int) -> np.ndarray:
    """[size]: the shortest way from each node to the goal, by Dijkstra. Edges may be repeated, or of no length."""
    order = np.argsort(target, kind="stable")
    first = np.append(0, np.cumsum(np.bincount(target, minlength=size))).astype(np.int32)
    backwards = scipy.sparse.csr_array(
        (length[order].astype(float), source[order].astype(np.int32), first), (size, size)
    )
    return scipy.sparse.csgraph.dijkstra(backwards, indices=goal)


def end_components(row: np.ndarray, target: np.ndarray, usable: np.ndarray, good: np.ndarray) -> np.ndarray:
    """[actions, states]: the usable actions that keep to a maximal end component with a good state in it.

    This is the MEC decomposition by repeated strongly connected components (Baier and Katoen, 2008, algorithm 47).
    An edge belongs to the action and state whose flat index in `usable` is its `row`.
    """
    size = len(good)
    source = row % size
    leaves = np.bincount(row[source != target], minlength=usable.size).reshape(usable.shape) > 0
    # Actions that stand still connect nothing. Leaving them out lets a doomed state fall at once.
    kept = usable & leaves
    while True:
        edges = kept.ravel()[row]
        row, source, target = row[edges], source[edges], target[edges]
        component = components(size, source, target)
        promising = np.isin(component, component[good])
        broken = row[(component[source] != component[target]) | ~promising[source]]
        if not len(broken):
            return kept | (usable & ~leaves & (good | kept.any(axis=0)))
        _drop(kept, broken, row, target)


def _drop(kept: np.ndarray, rows: np.ndarray, row: np.ndarray, target: np.ndarray) -> None:
    """Clear these rows of `kept`, and then every row that may lead to a state with none left."""
    size = kept.shape[1]
    into, count = row[np.argsort(target, kind="stable")], np.bincount(target, minlength=size)
    first = np.cumsum(count) - count
    while len(rows):
        kept.ravel()[rows] = False
        states = np.unique(rows % size)
        states = states[~kept[:, states].any(axis=0)]
        rows = into[spans(first[states], count[states])]
        rows = rows[kept.ravel()[rows]]


def almost_surely(row: np.ndarray, target: np.ndarray, usable: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """[states]: where some policy of usable actions reaches the goal with probability 1 (Prob1E in PRISM's terms)."""
    size = len(goal)
    source = row % size
    leaves = np.bincount(row[source != target], minlength=usable.size).reshape(usable.shape) > 0
    kept = np.vstack([usable & leaves & ~goal, goal])  # The last row keeps the goal from ever falling.
    while True:
        edges = kept.ravel()[row]
        row, source, target = row[edges], source[edges], target[edges]
        reaching = reached_from(size, target, source, np.flatnonzero(goal))
        if not len(broken := row[~reaching[target]]):
            return reaching
        _drop(kept, broken, row, target)
