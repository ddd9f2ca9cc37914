"""No violation on purpose: which moves a policy may command, under any objective."""

import numpy as np

from ..graphs import distances
from .product import Product

_STANDARD_ERRORS = 3.0  # So that noise lets about one deliberate violation in 700 through.


def action_mask(product: Product, tries: np.ndarray | None) -> np.ndarray:
    """[actions, size]: the known actions, less those that aim at a violation without need.

    There is need when every move that aims elsewhere is riskier, or when the way to the end of a lap with
    the fewest violations goes there. `tries` ([state-actions]) is the evidence for the risks; None if they are exact.
    """
    space, world = product.space, product.space.world
    if world.aims is None:
        return product.tried
    cell = space.cell
    aimed = space.enter(
        world.encoding.state(np.ascontiguousarray(world.aims[cell].T), space.valuation), space.automaton_state
    )
    deliberate = aimed.violated
    if not deliberate.any():
        return product.tried

    risk = product.chance(product.violated)
    margin = 1e-9
    if tries is not None:
        samples = np.maximum(tries.reshape(world.cells, -1)[cell].T, 1)
        margin = _STANDARD_ERRORS * np.sqrt(2 * risk * np.abs(1 - risk) / samples)
    moving = np.arange(space.actions)[:, None] != world.stay
    innocent = product.tried & ~deliberate
    alternative = np.where(innocent & moving, risk, np.inf).min(axis=0)
    safer = (risk + margin < alternative) & (np.isfinite(alternative) | ~innocent.any(axis=0))

    end = space.size
    fewest = distances(end + 1, product.source, np.where(product.accepted, end, product.target), product.violated, end)
    only_way = np.isfinite(fewest[:end]) & (fewest[aimed.product_state] < fewest[:end])
    return innocent | (product.tried & (safer | only_way))
