"""From a learner's values to its policy."""

import numpy as np

from ..planning.mdp import GIVE_UP
from ..planning.objectives.base import Objective

TIE_TOLERANCE = 1e-3  # In steps. Every step has a price, so waiting is never a tie with progress.


def greedy(objective: Objective, costs: np.ndarray) -> tuple[np.ndarray, float]:
    """The best allowed action of each state, and the share of states where breaking a tie changed it.

    Among tied actions it takes the one seen to violate least, and then to stay in place least.
    """
    mdp, product = objective.mdp, objective.product
    costs = np.where(mdp.allowed, costs, np.inf)
    actions = costs.argmin(axis=0)
    tied = costs <= costs.min(axis=0) + TIE_TOLERANCE
    states = np.flatnonzero(np.count_nonzero(tied, axis=0) > 1)
    risk, staying = (
        product.chance(each)[:, mdp.product_state[states]] for each in (product.violated, product.graph.loops)
    )
    dislike = risk + 1e-3 * staying.round(1)
    world = product.space.world
    dislike[len(world.base.actions) :] -= 1e-3  # A robot does an act as soon as it arrives.
    if world.signals and world.stay is not None and not objective.uses_rewards:
        dislike[world.stay] -= 2e-3  # Only a robot that waits for a signal has this tie. It should stand, and not pace.
    dislike = np.where(tied[:, states], dislike, np.inf)
    preferred = np.where(dislike == dislike.min(axis=0), costs[:, states], np.inf).argmin(axis=0)
    changed = float(np.sum(preferred != actions[states]) / max(mdp.size, 1))
    actions[states] = preferred
    return np.where(mdp.allowed.any(axis=0), actions, GIVE_UP), changed
