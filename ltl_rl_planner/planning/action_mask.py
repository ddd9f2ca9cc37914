"""No violation on purpose: which moves a policy may command, under any objective."""

import numpy as np

from .product import Product, qualitative

_STANDARD_ERRORS = 3.0  # So that noise lets about one deliberate violation in 700 through.


def action_mask(product: Product, tries: np.ndarray | None) -> np.ndarray:
    """[actions, size]: the known actions, less those that aim at a violation without need.

    There is need when every move that aims elsewhere is riskier, or when the way to the end of a lap with
    the fewest violations goes there. `tries` ([state-actions]) is the evidence for the risks; None if they are exact.
    """
    space, world = product.space, product.space.world
    if world.aims is None:
        return product.tried
    violates = np.logical_or.reduce(space.outcome.violated[world.encoding.by_cell(space.letter)], axis=1)
    near = np.flatnonzero(np.logical_or.reduce(violates[world.aims.T])[space.cell, space.automaton_state])
    cell = space.cell[near]
    aimed = space.enter(world.encoding.state(world.aims[cell].T, space.valuation[near]), space.automaton_state[near])
    deliberate = aimed.violated
    if not deliberate.any():
        return product.tried

    risk, tried = product.chance(product.violated)[:, near], product.tried[:, near]
    margin = 1e-9
    if tries is not None:
        samples = np.maximum(tries[space.sampled_move(near, np.arange(space.actions)[:, None])], 1)
        margin = _STANDARD_ERRORS * np.sqrt(2 * risk * np.abs(1 - risk) / samples)
    moving = np.arange(space.actions)[:, None] < (world.stay or space.actions)
    innocent = tried & ~deliberate
    alternative = np.where(innocent & moving, risk, np.inf).min(axis=0)
    safer = (risk + margin < alternative) & (np.isfinite(alternative) | ~innocent.any(axis=0))

    fewest = _fewest_violations(product)
    only_way = np.isfinite(fewest[near]) & (fewest[aimed.product_state] < fewest[near])
    allowed = product.tried.copy()
    allowed[:, near] = innocent | (tried & (safer | only_way))
    return allowed


@qualitative
def _fewest_violations(product: Product) -> np.ndarray:
    """[size]: on any path to the end of a lap."""
    graph, harmless = product.graph, ~product.violated
    clear = graph.leading_to(graph.source_of(product.accepted & harmless), harmless)  # Most states, and quickly found.
    rest = graph.edges_of(np.flatnonzero(np.broadcast_to(~clear, graph.shape)))
    length = np.full(len(harmless), np.inf, np.float32)
    length[rest] = product.violated[rest]
    return np.where(clear, 0, graph.distances(rest[product.accepted[rest] | clear[product.target[rest]]], length)[0])
