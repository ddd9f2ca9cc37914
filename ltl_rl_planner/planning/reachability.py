"""Maximum reachability probabilities (Baier and Katoen, Principles of Model Checking, 2008, section 10.6.1)."""

import numpy as np

from .end_components import leads_to
from .mdp import Layer, stack
from .product import Product
from .solvers.policy_iteration import solve


def best_chance(product: Product, arrived: np.ndarray, guess: np.ndarray) -> float:
    """The highest probability, over all policies, of taking one of these edges before any violation."""
    safe, arrivals = ~product.violated, np.zeros(product.space.size, bool)
    arrivals[product.source[arrived & safe]] = True
    possible = leads_to(product, arrivals, safe)
    if product.space.start_violated or not possible[product.space.start]:
        return 0.0
    going_on = safe & ~arrived & possible[product.target]
    mdp = stack(product, Layer(possible, product.tried, 1.0 * (arrived & safe), 1.0 * going_on, 0))
    return min(1.0, float(solve(mdp, guess[mdp.product_state]).values[possible[: product.space.start].sum()]))
