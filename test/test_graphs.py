import itertools

import numpy as np

from ltl_rl_planner.graphs import Graph, firsts
from ltl_rl_planner.graphs.choices import end_components


def graph_of(successors):
    """From [actions, nodes, nodes]."""
    return Graph(
        successors.shape[1], firsts(successors.sum(axis=2).ravel()), np.nonzero(successors)[2].astype(np.int32)
    )


def by_definition(successors, usable, good):
    """Try every set of states: its actions that stay inside must connect it."""
    actions, size = usable.shape
    found = np.zeros_like(usable)
    for members in map(np.array, itertools.product([False, True], repeat=size)):
        inside = usable & members & ~(successors & ~members).any(axis=2)
        step = (successors & inside[:, :, None]).any(axis=0).astype(float)
        paths = sum(np.linalg.matrix_power(step, length) for length in range(1, size + 1))
        if (good & members).any() and (paths[np.ix_(members, members)] > 0).all():
            found |= inside
    assert found.shape == (actions, size)
    return found


def test_end_components_match_their_definition_on_random_graphs():
    random, found = np.random.default_rng(0), 0
    for _ in range(150):
        successors = random.random((2, 6, 6)) < 0.12
        np.put_along_axis(successors, random.integers(6, size=(2, 6, 1)), True, axis=2)
        usable, good = random.random((2, 6)) < 0.85, random.random(6) < 0.4
        result = end_components(graph_of(successors), usable, good)
        assert np.array_equal(result, by_definition(successors, usable, good))
        found += result.any()
    assert 30 < found < 140
