"""Where a formula can be satisfied for certain: the accepting maximal end components (MECs)."""

from typing import NamedTuple

import numpy as np

from .graphs import end_components, reached_from
from .product import Product


class Winning(NamedTuple):
    mec_actions: np.ndarray  # [actions, size]: the actions that keep to an accepting end component.
    goal: np.ndarray  # [size]: where a lap inside one ends.
    can_satisfy: np.ndarray  # [size]: where the formula has a positive probability under some policy.

    @property
    def states(self) -> np.ndarray:
        return np.logical_or.reduce(self.mec_actions)


def find_winning(product: Product) -> Winning:
    """A state in the components of several Rabin pairs takes the first, so every run settles on one pair."""
    space = product.space
    harmless = product.tried & (product.chance(product.violated) == 0)
    mec_actions, goal = np.zeros_like(harmless), np.zeros(space.size, bool)
    if (stay := space.world.stay) is not None:
        # A real robot's STAY may have been seen to drift.
        drifts = product.chance(~space.finished[product.target])[stay] > 0
        goal |= space.finished & harmless[stay] & ~drifts
        mec_actions[stay] = goal
    automaton = space.automaton
    for good, bad in zip(
        automaton.good[:, space.automaton_state], automaton.bad[:, space.automaton_state], strict=True
    ):
        actions = end_components(product.row, product.target, harmless & ~bad, good)
        new = actions.any(axis=0) & ~mec_actions.any(axis=0)
        mec_actions |= actions & new
        goal |= good & new
    return Winning(mec_actions, goal, leads_to(product, goal, ~product.violated))


def leads_to(product: Product, states: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """[size]: where a path along these edges leads to one of these states."""
    if not states.any():
        return states
    return reached_from(product.space.size, product.target[edges], product.source[edges], np.flatnonzero(states))
