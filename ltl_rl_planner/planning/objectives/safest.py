"""`objective: safest`: the highest probability of satisfying the formula, and then the least cost of a lap."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..action_mask import action_mask
from ..end_components import Winning, accepting_components, find_winning
from ..long_run import LapCosts, best_components, relative_values, shortest_paths, task_lap_costs
from ..mdp import Events, Layer, stack
from ..prices import Prices
from ..product import Product
from ..solvers.policy_iteration import Solution, evaluate, solve
from .base import Array, Objective, Plan, SamplingConfig, stuck_states

if TYPE_CHECKING:
    from ...analysis.metrics import Best, Metrics

EQUALLY_SAFE = 1e-3  # The probability that a shorter way may cost.
STEP_PRICES = (1e-4, 1e-5, 1e-6, 1e-7, 1e-8)  # The share of the probability that a step costs.
_NO_CHANCE = 1e-200
_ROUNDING = 1e-7  # Of a probability, by the solver's leak over a long run.
# Sampling aims to lose no more than this to noise: a tenth of the margins below, or less.
PROBABILITY_TOLERANCE = 0.001
COST_TOLERANCE = 0.001  # Of the cost of a lap, beside:
STEPS_TOLERANCE = 0.004  # Of the steps.
# A policy falls short when it is further than this from the optimum.
PROBABILITY_MARGIN = 0.01
COST_MARGIN = 0.05
LOITERING = 1.25  # Times the steps.


@dataclass(frozen=True, eq=False)
class Safest(Objective):
    name = "safest"
    sampling = SamplingConfig(
        1024, 0.0, 10_000, 16.0, True
    )  # One rare slip, unseen, can turn a probability of 1 into 0.
    wide_range = True

    winning: Winning
    step_price: float
    certain: bool = False  # Whether its optimum satisfies the formula with probability 1, so that only steps matter.

    @classmethod
    def plan(cls, product: Product, prices: Prices, tries: np.ndarray | None, guess: np.ndarray | None) -> Plan:
        allowed, start = action_mask(product, tries), product.space.start
        stuck = stuck_states(product, allowed)
        costs = task_lap_costs(product, allowed, stuck, prices)
        guess = shortest_paths(product, costs).actions if guess is None else guess
        mecs, (in_mecs, guess) = best_components(product, accepting_components(product), guess)
        winning = find_winning(product, mecs)
        laps, guess, solved = _laps(product, costs, winning, guess)
        stuck, best = stuck & ~winning.can_satisfy, None
        if solved and not winning.can_satisfy.any():
            return Plan(cls(product, solved.mdp, allowed, stuck, winning, STEP_PRICES[0]), solved)
        for step_price in STEP_PRICES:
            mdp = stack(product, _satisfying(product, allowed, winning, step_price, in_mecs), laps)
            objective = cls(product, mdp, allowed, stuck, winning, step_price)
            result = objective.solved(guess)
            if not winning.can_satisfy[start]:
                return result
            guess, chance = result.actions, 1.0
            if not winning.mecs.states[start]:
                free, first = (
                    stack(product, _satisfying(product, allowed, winning, 0, in_mecs)),
                    objective.mdp_state_of[start],
                )
                chance = evaluate(free, guess[free.product_state]).values[first]
            if best is None:
                best = 1.0 if chance >= 1 - EQUALLY_SAFE else solve(free, guess[free.product_state]).values[first]
            if chance >= best * (1 - EQUALLY_SAFE):
                break
        return Plan(replace(objective, certain=chance > 1 - _ROUNDING), result.solution)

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
        if start >= self.chances:
            return COST_TOLERANCE * value + STEPS_TOLERANCE * steps
        in_steps = self.step_price * STEPS_TOLERANCE * steps
        return min(PROBABILITY_TOLERANCE, in_steps) if self.certain else PROBABILITY_TOLERANCE

    @staticmethod
    def shortfall(policy: "Metrics", optimum: "Metrics", best: "Best") -> str:
        margin = np.clip(0.8 * best.satisfaction_probability, 1e-6, PROBABILITY_MARGIN)
        if policy.satisfaction_probability < best.satisfaction_probability - margin:
            return (
                f"it satisfies the formula with probability {policy.satisfaction_probability:.4f}, "
                f"and {best.satisfaction_probability:.4f} is possible"
            )
        if best.satisfaction_probability > 0 and policy.finishes and optimum.finishes:
            steps, fewest = policy.steps_per_lap or 0, optimum.steps_per_lap or 0
            # Sampling settles a risky task to PROBABILITY_TOLERANCE, which is worth some steps.
            slack = 1 if optimum.satisfaction_probability > 1 - _ROUNDING else 10 * (fewest + 1)
            if (
                steps > LOITERING * fewest + slack
                and policy.satisfaction_probability <= optimum.satisfaction_probability + _ROUNDING
            ):
                return f"it loiters, taking {steps:.4g} steps where {fewest:.4g} are as safe"
            return ""
        if policy.completion_probability < optimum.completion_probability - PROBABILITY_MARGIN:
            return f"it gets through the task once with probability {policy.completion_probability:.4f} only"
        cost = np.inf if policy.lap_cost is None else policy.lap_cost
        if (
            optimum.lap_cost
            and policy.finishes == optimum.finishes
            and cost > (1 + COST_MARGIN) * optimum.lap_cost + 0.1
        ):
            what = "the task" if policy.finishes else "a lap"
            return f"with violations priced in, {what} costs {cost:.4g} steps, not {optimum.lap_cost:.4g}"
        return ""


def _satisfying(
    product: Product, allowed: np.ndarray, winning: Winning, step_price: float, relative: np.ndarray
) -> Layer:
    """The chance of ending a lap inside an accepting MEC, which the policy then never leaves.

    Each step takes a share of it, and so does each step of the `relative` value of the state where the lap ends.
    """
    mecs, hopeful = winning.mecs, winning.can_satisfy
    allowed = np.where(mecs.states, mecs.actions, allowed) & hopeful
    edge = np.flatnonzero(product.graph.per_edge(allowed) & (product.violated | product.enters(mecs.goal | ~hopeful)))
    target = product.target[edge]
    worth = (1 - step_price) * (hopeful[target] & ~product.violated[edge])
    at_the_end = mecs.goal[target] * (1 - step_price) ** relative[target]
    return Layer(
        hopeful, allowed, 0, 1 - step_price, Events(edge, worth * at_the_end, worth * ~mecs.goal[target], target), 0
    )


def _laps(
    product: Product, costs: LapCosts, winning: Winning, guess: np.ndarray
) -> tuple[Layer, np.ndarray, Solution | None]:
    """Where the formula has no chance: the cost of a lap and of where it ends; a better guess; and any solution."""
    states = hopeless = costs.states & ~winning.can_satisfy
    if not hopeless.any():
        return costs.one_lap(states, np.zeros(len(states))), guess, None
    if winning.can_satisfy.any():  # A violation, rolled back, can land where there is hope again.
        going_on = costs.steps(product, costs.ends_lap) & product.graph.per_edge(costs.allowed)
        states = product.graph.reached_from(states, going_on)
    (relative, actions), solved = relative_values(product, costs, guess)
    return costs.one_lap(states, relative), np.where(hopeless, actions, guess), solved
