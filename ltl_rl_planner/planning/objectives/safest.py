"""`objective: safest`: the highest probability of satisfying the formula, and then the least cost of a lap."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..action_mask import action_mask
from ..end_components import Winning, find_winning
from ..graphs import reached_from
from ..mdp import Layer, stack
from ..product import Product
from ..rewards import Rewards
from ..solvers.policy_iteration import evaluate, solve
from .base import Array, Objective, Plan, SamplingConfig, stuck_states

if TYPE_CHECKING:
    from ...analysis.metrics import Best, Metrics

VIOLATION_PRICE = 10_000.0  # In steps.
SETBACK_PRICE = 1_000.0  # In steps: for entering a Rabin pair's B, as on a `c` under `FG !c`.
STUCK_PRICE = 1e6  # In steps: for ending up where no lap can be completed.
EQUALLY_SAFE = 1e-3  # The probability that a shorter way may cost.
STEP_PRICES = (1e-4, 1e-5, 1e-6, 1e-7, 1e-8)  # The share of the probability that a step costs.
_NO_CHANCE = 1e-200
# Sampling aims to lose no more than this to noise: a tenth of the margins below, or less.
PROBABILITY_TOLERANCE = 0.001
COST_TOLERANCE = 0.001  # Of the cost of a lap, beside:
STEPS_TOLERANCE = 0.01  # Of the steps.
# A policy falls short when it is further than this from the optimum.
PROBABILITY_MARGIN = 0.01
COST_MARGIN = 0.1
LOITERING = 10  # Times the steps.


@dataclass(frozen=True, eq=False)
class Safest(Objective):
    name = "safest"
    sampling = SamplingConfig(1024, 0.0, 10_000, 16.0)  # One rare slip, unseen, can turn a probability of 1 into 0.
    wide_range = True

    winning: Winning
    step_price: float

    @classmethod
    def plan(cls, product: Product, rewards: Rewards, tries: np.ndarray | None, guess: np.ndarray | None) -> Plan:
        allowed, winning = action_mask(product, tries), find_winning(product)
        stuck = stuck_states(product, allowed)
        laps = _laps(product, allowed, stuck, winning)
        best = None
        for step_price in STEP_PRICES:
            mdp = stack(product, _satisfying(product, allowed, winning, step_price), laps)
            result = cls(product, mdp, allowed, stuck, winning, step_price).solved(guess)
            guess = result.actions
            start = result.objective.mdp_state_of[product.space.start]
            if not winning.can_satisfy[product.space.start] or result.solution.values[start] >= 1 - EQUALLY_SAFE:
                break
            free = stack(product, _satisfying(product, allowed, winning, 0))
            chance = evaluate(free, guess[free.product_state]).values[start]
            if best is None:
                best = 1.0 if chance >= 1 - EQUALLY_SAFE else solve(free, guess[free.product_state]).values[start]
            if chance >= best * (1 - EQUALLY_SAFE):
                break
        return result

    @cached_property
    def chances(self) -> int:
        return int(self.winning.can_satisfy.sum())

    def costs(self, values: Array, library: Any = np) -> Array:
        costs, chances = -values, values[..., : self.chances]
        costs[..., : self.chances] = -library.log(chances.clip(min=_NO_CHANCE)) / self.step_price
        costs[values == -np.inf] = np.inf
        return costs

    def values(self, costs: Array, library: Any = np) -> Array:
        values = -costs
        values[..., : self.chances] = library.exp(-self.step_price * costs[..., : self.chances])
        return values

    def tolerance(self, start: int, value: float, steps: float) -> float:
        return PROBABILITY_TOLERANCE if start < self.chances else COST_TOLERANCE * value + STEPS_TOLERANCE * steps

    @staticmethod
    def shortfall(policy: "Metrics", optimum: "Metrics", best: "Best") -> str:
        if best.satisfaction_probability > 0:
            margin = np.clip(0.8 * best.satisfaction_probability, 1e-6, PROBABILITY_MARGIN)
            if policy.satisfaction_probability < best.satisfaction_probability - margin:
                return (
                    f"it satisfies the formula with probability {policy.satisfaction_probability:.4f}, "
                    f"and {best.satisfaction_probability:.4f} is possible"
                )
            steps, fewest = policy.first_lap_steps or 0, optimum.first_lap_steps or 0
            if steps > LOITERING * (fewest + 1) and policy.satisfaction_probability <= optimum.satisfaction_probability:
                return f"it loiters, taking {steps:.4g} steps where {fewest:.4g} are as safe"
        elif policy.completion_probability < optimum.completion_probability - PROBABILITY_MARGIN:
            return f"it completes a lap with probability {policy.completion_probability:.4f} only"
        elif policy.lap_cost > (1 + COST_MARGIN) * optimum.lap_cost + 1:
            return f"with violations priced in, a lap costs {policy.lap_cost:.4g} steps, not {optimum.lap_cost:.4g}"
        return ""


def _satisfying(product: Product, allowed: np.ndarray, winning: Winning, step_price: float) -> Layer:
    """The chance of ending a lap inside an accepting end component, which the policy then never leaves."""
    worth = (1 - step_price) * (winning.can_satisfy[product.target] & ~product.violated)
    done = winning.goal[product.target]
    return Layer(
        winning.can_satisfy, np.where(winning.states, winning.mec_actions, allowed), worth * done, worth * ~done, 0
    )


def _laps(product: Product, allowed: np.ndarray, stuck: np.ndarray, winning: Winning) -> Layer:
    """Where the formula has no chance: steps and violations to the end of the lap."""
    trapped = stuck[product.target] & ~(product.accepted & product.space.finished[product.target])
    going_on = ~product.accepted & ~trapped
    states = ~winning.can_satisfy & ~stuck
    if winning.can_satisfy.any():  # A violation, rolled back, can land where there is hope again.
        states = reached_from(len(states), product.source[going_on], product.target[going_on], np.flatnonzero(states))
    # B does not end the run, but a patrol that keeps entering it is no patrol, and may even cut its laps short.
    automaton, automaton_state = product.space.automaton, product.space.automaton_state
    in_good_standing = automaton.recurrent[automaton_state] & ~automaton.bad[:, automaton_state].any(axis=0)
    setback = product.rejected & in_good_standing[product.source]
    cost = 1 + VIOLATION_PRICE * product.violated + SETBACK_PRICE * setback + STUCK_PRICE * trapped
    return Layer(states, allowed, -cost, going_on.astype(float), -1000 * STUCK_PRICE)
