"""Maximum reachability probabilities (Baier and Katoen, Principles of Model Checking, 2008, section 10.6.1)."""

import numpy as np

from .mdp import Events, Layer, stack
from .product import Product
from .solvers.policy_iteration import solve

CERTAIN = 1 - 1e-7  # No policy can beat this by more than the verdict's precision.


def best_chance(product: Product, arrived: np.ndarray, guess: np.ndarray) -> float:
    """The highest probability, over all policies, of taking one of these edges before any violation."""
    graph, start, arrived = product.graph, product.space.start, arrived & ~product.violated
    if product.space.start_violated or not arrived.any():
        return 0.0
    moving = ~product.violated & ~arrived
    states = graph.leading_to(graph.source_of(arrived), moving) & graph.reached_from(start, moving)
    if not states[start]:
        return 0.0
    edge = np.flatnonzero(graph.per_edge(states) & ~(moving & states[product.target]))
    ends = Events(edge, 1.0 * arrived[edge], np.zeros(len(edge)), product.target[edge])
    mdp, first = stack(product, Layer(states, product.tried, 0, 1, ends, 0)), states[:start].sum()
    return min(1.0, float(solve(mdp, guess[mdp.product_state], enough=CERTAIN, start=first).values[first]))
