"""`objective: paper`: the discounted return of Gao et al.'s rewards, equation (9)."""

from typing import TYPE_CHECKING

import numpy as np

from ..action_mask import action_mask
from ..mdp import Events, Layer, stack
from ..prices import Prices
from ..product import Product
from ..space import Entry
from .base import Objective, Plan, SamplingConfig, stuck_states

if TYPE_CHECKING:
    from ...analysis.metrics import Best, Metrics

RETURN_TOLERANCE = 0.003  # Of the return: what sampling may lose. Then nearly every seed is within 1%.
RETURN_MARGIN = 0.05  # Of the return: past this a policy falls short.


class Paper(Objective):
    name = "paper"
    sampling = SamplingConfig(64, 1e-3, 0, 1.5, False)  # A rare slip that goes unseen costs little here.
    uses_rewards = True

    @classmethod
    def plan(cls, product: Product, prices: Prices, tries: np.ndarray | None, guess: np.ndarray | None) -> Plan:
        allowed = action_mask(product, tries)
        mdp = stack(product, paper_layer(product, allowed, prices))
        return cls(product, mdp, allowed, stuck_states(product, allowed)).solved(guess)

    def tolerance(self, start: int, value: float, steps: float) -> float:
        return RETURN_TOLERANCE * value

    @staticmethod
    def shortfall(policy: "Metrics", optimum: "Metrics", best: "Best") -> str:
        if policy.paper_return < optimum.paper_return - RETURN_MARGIN * abs(optimum.paper_return):
            return f"its return is {policy.paper_return:.4g}, and the optimum's is {optimum.paper_return:.4g}"
        return ""


def paper_layer(product: Product, allowed: np.ndarray, prices: Prices) -> Layer:
    """A step into G ends the return (Algorithm 1, line 19)."""
    rewards = prices.rewards
    floor = min(rewards.deadlock, 0) / (1 - rewards.discount) + min(rewards.deadlock, 0) - 1
    edge = np.flatnonzero(product.violated | product.accepted | product.rejected)
    step = Entry(*(each[edge] for each in (product.target, product.violated, product.accepted, product.rejected)))
    events = Events(edge, rewards.of(step), rewards.discount * ~step.accepted, step.product_state)
    return Layer(np.ones(product.space.size, bool), allowed, rewards.other, rewards.discount, events, floor)
