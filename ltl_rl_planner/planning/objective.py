"""What a policy is to optimise: the paper's rewards, or the safest way. docs/method.md derives both.

Every learner and the verdict share these, on the estimated product and on the true one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .graphs import reached_from
from .process import GIVE_UP, Layer, Process, Solution, evaluate, solve, stack
from .product import Product
from .restraint import permitted
from .rewards import Rewards
from .winning import Winning, find_winning, leads_to

VIOLATION_PRICE = 10_000.0  # In steps.
SETBACK_PRICE = 1_000.0  # In steps: for entering a Rabin pair's B, as on a `c` under `FG !c`.
STUCK_PRICE = 1e6  # In steps: for ending up where no lap can be completed.
EQUALLY_SAFE = 1e-3  # The probability that a shorter way may cost.
STEP_PRICES = (1e-4, 1e-5, 1e-6, 1e-7, 1e-8)  # The share of the probability that a step costs.
SOLVER_SLACK = 1e-7  # For values in steps or rewards. Values that are probabilities are solved in full.
_NO_CHANCE = 1e-200

Array = Any  # Of NumPy, or of the library passed with it.


@dataclass(frozen=True, eq=False)
class Objective:
    name: str
    product: Product
    process: Process
    permitted: np.ndarray  # [actions, pairs]
    stuck: np.ndarray  # [pairs]: no lap can be completed from here.
    winning: Winning | None = None
    step_price: float = STEP_PRICES[0]

    @cached_property
    def chances(self) -> int:
        """How many of the process's states, which come first, have a discounted probability as their value."""
        return 0 if self.winning is None else int(self.winning.hopeful.sum())

    @cached_property
    def deciding(self) -> np.ndarray:
        """[pairs]: the state of the process whose action each pair takes, or -1."""
        deciding = np.full(self.product.space.size, -1)
        pairs, first = np.unique(self.process.pair, return_index=True)
        deciding[pairs] = first
        return deciding

    def costs(self, values: Array, library: Any = np) -> Array:
        """Values ([..., states]) on one scale, where less is better and a wasted step costs about 1."""
        costs, chances = -values, values[..., : self.chances]
        costs[..., : self.chances] = -library.log(chances.clip(min=_NO_CHANCE)) / self.step_price
        costs[values == -np.inf] = np.inf
        return costs

    def values(self, costs: Array, library: Any = np) -> Array:
        """The inverse of `costs`."""
        values = -costs
        values[..., : self.chances] = library.exp(-self.step_price * costs[..., : self.chances])
        return values

    def actions_of_pairs(self, actions: np.ndarray) -> np.ndarray:
        """[pairs]: a process's policy, with the least risky action wherever it gives up; -1 if none is known."""
        product = self.product
        risk = np.where(self.permitted, product.chance(product.violated), np.inf)
        last_safest = len(risk) - 1 - risk[::-1].argmin(axis=0)  # STAY is a grid's last action.
        chosen = np.append(actions, GIVE_UP)[self.deciding]
        return np.where(chosen != GIVE_UP, chosen, np.where(self.permitted.any(axis=0), last_safest, -1))


class Plan(NamedTuple):
    objective: Objective
    solution: Solution  # Its optimum.

    @property
    def actions(self) -> np.ndarray:
        return self.objective.actions_of_pairs(self.solution.actions)


def plan(
    product: Product,
    name: str,
    rewards: Rewards,
    tries: np.ndarray | None = None,
    guess: np.ndarray | None = None,
) -> Plan:
    """Set an objective up on a product, and solve it. `guess` ([pairs]) is a policy to start from."""
    allowed = permitted(product, tries)
    usable = allowed.ravel()[product.row]
    lap_ends = np.zeros(product.space.size, bool)
    lap_ends[product.source[usable & product.accepted]] = True
    stuck = ~leads_to(product, lap_ends, usable)

    def solved(objective: Objective, guess: np.ndarray | None) -> Plan:
        first_guess = None if guess is None else guess[objective.process.pair]
        return Plan(objective, solve(objective.process, first_guess, 0 if objective.chances else SOLVER_SLACK))

    if name == "paper":
        return solved(
            Objective(name, product, stack(product, paper_layer(product, allowed, rewards)), allowed, stuck),
            guess,
        )

    winning = find_winning(product)
    laps = _laps(product, allowed, stuck, winning)
    best = None
    for step_price in STEP_PRICES:
        process = stack(product, _satisfying(product, allowed, winning, step_price), laps)
        result = solved(Objective(name, product, process, allowed, stuck, winning, step_price), guess)
        guess = result.actions
        start = result.objective.deciding[product.space.start]
        if not winning.hopeful[product.space.start] or result.solution.values[start] >= 1 - EQUALLY_SAFE:
            break
        free = stack(product, _satisfying(product, allowed, winning, 0))
        chance = evaluate(free, guess[free.pair]).values[start]
        if best is None:
            best = 1.0 if chance >= 1 - EQUALLY_SAFE else solve(free, guess[free.pair]).values[start]
        if chance >= best * (1 - EQUALLY_SAFE):
            break
    return result


def paper_layer(product: Product, allowed: np.ndarray, rewards: Rewards) -> Layer:
    """A step into G ends the return (Algorithm 1, line 19)."""
    floor = min(rewards.deadlock, 0) / (1 - rewards.discount) + min(rewards.deadlock, 0) - 1
    return Layer(
        np.ones(product.space.size, bool),
        allowed,
        rewards.of(product),
        rewards.discount * ~product.accepted,
        floor,
    )


def _satisfying(product: Product, allowed: np.ndarray, winning: Winning, step_price: float) -> Layer:
    """The chance of ending a lap inside an accepting end component, which the policy then never leaves."""
    worth = (1 - step_price) * (winning.hopeful[product.target] & ~product.violated)
    done = winning.goal[product.target]
    return Layer(winning.hopeful, np.where(winning.states, winning.keeping, allowed), worth * done, worth * ~done, 0)


def _laps(product: Product, allowed: np.ndarray, stuck: np.ndarray, winning: Winning) -> Layer:
    """Where the formula has no chance: steps and violations to the end of the lap."""
    trapped = stuck[product.target] & ~(product.accepted & product.space.finished[product.target])
    going_on = ~product.accepted & ~trapped
    states = ~winning.hopeful & ~stuck
    if winning.hopeful.any():  # A violation, rolled back, can land where there is hope again.
        states = reached_from(len(states), product.source[going_on], product.target[going_on], np.flatnonzero(states))
    # B does not end the run, but a patrol that keeps entering it is no patrol, and may even cut its laps short.
    automaton, memory = product.space.automaton, product.space.memory
    in_good_standing = automaton.recurrent[memory] & ~automaton.bad[:, memory].any(axis=0)
    setback = product.rejected & in_good_standing[product.source]
    cost = 1 + VIOLATION_PRICE * product.violated + SETBACK_PRICE * setback + STUCK_PRICE * trapped
    return Layer(states, allowed, -cost, going_on.astype(float), -1000 * STUCK_PRICE)


def best_chance(product: Product, arrived: np.ndarray, guess: np.ndarray) -> float:
    """The highest probability, over all policies, of taking one of these edges before any violation."""
    safe, arrivals = ~product.violated, np.zeros(product.space.size, bool)
    arrivals[product.source[arrived & safe]] = True
    possible = leads_to(product, arrivals, safe)
    if product.space.start_violated or not possible[product.space.start]:
        return 0.0
    going_on = safe & ~arrived & possible[product.target]
    process = stack(product, Layer(possible, product.tried, 1.0 * (arrived & safe), 1.0 * going_on, 0))
    return min(1.0, float(solve(process, guess[process.pair]).values[possible[: product.space.start].sum()]))
