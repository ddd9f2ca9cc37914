"""Where a formula can be satisfied for certain: the accepting maximal end components (MECs)."""

from typing import NamedTuple

import numpy as np

from ..graphs.choices import end_components
from .product import Product, qualitative


class Components(NamedTuple):
    """Accepting MECs that share no state."""

    actions: np.ndarray  # [actions, size]: those that keep to one.
    goal: np.ndarray  # [size]: where a lap inside one ends.

    @property
    def states(self) -> np.ndarray:
        return np.logical_or.reduce(self.actions)

    def numbers(self, product: Product) -> np.ndarray:
        """[size]: for each of its states, the number of its MEC."""
        return product.graph.components(product.graph.per_edge(self.actions))


class Winning(NamedTuple):
    mecs: Components
    can_satisfy: np.ndarray  # [size]: where the formula has a positive probability under some policy.


def harmless_actions(product: Product) -> np.ndarray:
    return product.tried & ~product.graph.rows_with(product.violated)


@qualitative
def accepting_components(product: Product) -> list[Components]:
    """First the states in which the robot can stand for ever, and then the MECs of each Rabin pair."""
    space, harmless, found = product.space, harmless_actions(product), []
    if (stay := space.world.stay) is not None:
        # A real robot's STAY may have been seen to drift.
        edges = product.graph.edges_of(stay * space.size + np.flatnonzero(space.finished))
        drifts = product.graph.rows_with(edges[~space.finished[product.target[edges]]])[stay]
        standing = np.zeros_like(harmless)
        standing[stay] = space.finished & harmless[stay] & ~drifts
        found.append(Components(standing, standing[stay]))
    automaton, automaton_state = space.automaton, space.automaton_state
    for good, bad in zip(automaton.good[:, automaton_state], automaton.bad[:, automaton_state], strict=True):
        actions = end_components(product.graph, harmless & ~bad, good)
        mecs = Components(actions, good & actions.any(axis=0))
        laps = mecs.goal & (automaton.lap[automaton_state] | space.finished)
        if not np.array_equal(laps, mecs.goal):  # Idling is accepted too, and is the goal only where no lap can end.
            number = mecs.numbers(product)
            mecs = Components(actions, np.where(np.isin(number, number[laps]), laps, mecs.goal))
        found.append(mecs)
    return found


def find_winning(product: Product, candidates: list[Components]) -> Winning:
    """A state in several MECs takes the first, so every run settles on one Rabin pair."""
    actions, goal = np.zeros_like(product.tried), np.zeros(product.space.size, bool)
    for mecs in candidates:
        new = mecs.states & ~actions.any(axis=0)
        actions |= mecs.actions & new
        goal |= mecs.goal & new
    return Winning(Components(actions, goal), product.graph.leading_to(goal, ~product.violated))
