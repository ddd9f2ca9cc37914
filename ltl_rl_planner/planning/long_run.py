"""The cost of a lap in the long run: steps, with violations and traps priced in steps.

The least long-run cost for each lap is a ratio problem. It is solved here by vanishing discount (Puterman, 1994,
section 10.1): each lap, and not each step, is discounted very slightly. The optimal policy then has the least gain,
and among those the least bias, which is the cheapest way into the best loop. Standing still costs without end.
"""

from typing import NamedTuple

import numpy as np

from ..graphs import almost_surely, distances, reached_from
from .end_components import Components, harmless_actions
from .mdp import GIVE_UP, Layer, stack
from .prices import Prices
from .product import Product
from .solvers.policy_iteration import RELATIVE_GAIN, evaluate, solve

HORIZON = 1e5  # Laps. Much more, and double precision would lose a step beside the value of them all.
SETBACK_PRICE = 1_000.0  # In steps: for entering a Rabin pair's B, as on a `c` under `FG !c`.
_MOST_COST = 1e8  # In steps: a dearer place for a lap to end is no worse than this.
_ENDLESS_FLOOR = -5e12  # Below any sensible policy, and above one that circles until the solver's leak ends it.
_SAME_GAIN = 1e-3  # Loops whose costs differ by less than this share are equally good.
_WORSE_LOOP = 1e4  # In steps: the most that settling in a dearer MEC is held against it, beside the probability.


class LapCosts(NamedTuple):
    """What each edge costs. A step into a trap is paid for and rolled back, as a violation is."""

    states: np.ndarray  # [size]: those that are no trap.
    allowed: np.ndarray  # [actions, size]
    cost: np.ndarray  # [edges]
    target: np.ndarray  # [edges]
    ends_lap: np.ndarray  # [edges]
    finishes: np.ndarray  # [edges]: no lap follows.

    def one_lap(self, states: np.ndarray, terminal_cost: np.ndarray) -> Layer:
        """To the end of the lap, where each state ([size]) adds its terminal cost."""
        cost = self.cost + terminal_cost[self.target] * (self.ends_lap & ~self.finishes)
        floor = -1000 * max(self.cost.max(initial=0), 1e6)
        return Layer(states, self.allowed, -cost, 1.0 - self.ends_lap, floor, self.target)

    def endless(self) -> Layer:
        discount = np.where(self.finishes, 0, 1 - self.ends_lap / HORIZON)
        return Layer(self.states, self.allowed, -self.cost, discount, _ENDLESS_FLOOR, self.target)


def lap_costs(
    product: Product, allowed: np.ndarray, stuck: np.ndarray, prices: Prices, ends_lap: np.ndarray, finishes: np.ndarray
) -> LapCosts:
    trapped = stuck[product.target] & ~finishes
    cost = 1 + np.where(trapped, prices.trap, prices.violation * product.violated)
    if product.rejected.any():
        # B does not end the run, but a patrol that keeps entering it is no patrol.
        automaton, automaton_state = product.space.automaton, product.space.automaton_state
        in_good_standing = automaton.recurrent[automaton_state] & ~automaton.bad[:, automaton_state].any(axis=0)
        cost += SETBACK_PRICE * (product.rejected & in_good_standing[product.source])
    return LapCosts(~stuck, allowed, cost, np.where(trapped, product.source, product.target), ends_lap, finishes)


def task_lap_costs(product: Product, allowed: np.ndarray, stuck: np.ndarray, prices: Prices) -> LapCosts:
    finishes = product.accepted & product.space.finished[product.target]
    return lap_costs(product, allowed, stuck, prices, product.accepted, finishes)


class Costs(NamedTuple):
    to_go: np.ndarray  # [size]: infinite where there is no way on.
    actions: np.ndarray  # [size]
    resolution: float = 0.0  # In steps: the gain that other actions may still have over these.


def shortest_paths(product: Product, costs: LapCosts) -> Costs:
    """A first guess, by Dijkstra. An edge's length is its action's cost, for as many tries as it needs."""
    size, edges = product.space.size, np.flatnonzero(costs.allowed.ravel()[product.row])
    per_try = np.bincount(product.row, product.probability * costs.cost, costs.allowed.size)
    length, source = per_try[product.row[edges]] / product.probability[edges], product.source[edges]
    target = np.where(costs.ends_lap, size, costs.target)[edges]
    to_go = distances(size + 1, source, target, length, size)
    shortest = length + to_go[target] <= to_go[source]
    guess = np.zeros(size, np.intp)
    guess[source[shortest]] = product.row[edges[shortest]] // size
    return Costs(to_go[:size], guess)


def solve_layer(product: Product, layer: Layer, guess: np.ndarray, slack: float = 0.0) -> Costs:
    mdp = stack(product, layer)
    solution = solve(mdp, guess[mdp.product_state], slack)
    to_go, actions = np.full(len(guess), np.inf), guess.copy()
    to_go[mdp.product_state] = -solution.values
    actions[mdp.product_state] = np.where(solution.actions == GIVE_UP, guess[mdp.product_state], solution.actions)
    return Costs(to_go, actions)


def relative_values(product: Product, costs: LapCosts, guess: np.ndarray) -> Costs:
    """What it costs the laps to come that this one ends in each state. One lap with these at its end stands for all."""
    goes_on = costs.ends_lap & ~costs.finishes & costs.allowed.ravel()[product.row]
    ends = np.unique(costs.target[goes_on])
    if not len(ends) or (len(ends) == 1 and not costs.finishes.any()):
        return Costs(np.zeros(len(guess)), guess)
    to_go, actions, _ = solve_layer(product, costs.endless(), guess)
    taken = product.row // len(guess) == actions[product.source]
    reached = reached_from(len(guess), product.source[taken], costs.target[taken], product.space.start)
    taken &= reached[product.source]
    least = 0 if (taken & costs.finishes).any() else to_go[costs.target[taken & goes_on]].min(initial=to_go[ends].max())
    # Ends off the route may be better still. One that saves more than a lap belongs to a loop that is out of reach.
    least = to_go[ends].min(initial=least, where=to_go[ends] > least * (1 - 1 / HORIZON))
    return Costs((to_go - least).clip(0, _MOST_COST), actions, 2 * RELATIVE_GAIN * least)


def gain(product: Product, costs: LapCosts, actions: np.ndarray) -> float:
    """A policy's long-run cost for each lap, from the start."""
    mdp, start = stack(product, costs.endless()), product.space.start
    if not costs.states[start]:
        return np.inf
    return float(-evaluate(mdp, actions[mdp.product_state]).values[costs.states[:start].sum()] / HORIZON)


def best_components(
    product: Product, candidates: list[Components], guess: np.ndarray
) -> tuple[list[Components], Costs]:
    """The MECs worth settling in, and the relative values in them, in steps.

    A policy never leaves the MEC that it enters. So one is dropped if a cheaper one can be reached from it for certain.
    """
    size, finished = product.space.size, product.space.finished
    kept = [
        Components(mecs.actions & finished, mecs.goal & finished)
        for mecs in candidates[:1]
        if product.space.world.stay is not None
    ]
    loops = []  # For each MEC: its gain, itself, and its relative values and actions.
    for mecs in candidates[len(kept) :]:
        if not (mecs.states & ~finished).any():
            kept.append(mecs)
            continue
        ends_lap = mecs.goal[product.target]
        steps = LapCosts(
            mecs.states,
            mecs.actions,
            np.ones(len(ends_lap)),
            product.target,
            ends_lap,
            ends_lap & finished[product.target],
        )
        if mecs.goal.sum() == 1 and sum(each.goal.any() for each in candidates) == 1:  # There is nothing to choose.
            return [mecs], Costs(np.zeros(size), guess)
        to_go, actions, _ = solve_layer(product, steps.endless(), guess)
        number = mecs.numbers(product)
        for each in np.unique(number[mecs.states & ~finished]):
            inside = number == each
            least = 0 if (inside & finished).any() else to_go[inside & mecs.goal].min()
            loops.append((least / HORIZON, inside, mecs, to_go - least, actions))
        kept.append(Components(mecs.actions & ~np.isin(number, number[mecs.states & ~finished]), mecs.goal & finished))

    settled = np.any([np.zeros(size, bool), *(mecs.states for mecs in kept)], axis=0)
    best = level = 0.0 if settled.any() else min((loop[0] for loop in loops), default=0.0)
    beaten, relative, policy = np.zeros(size, bool), np.zeros(size), guess.copy()
    for cost, inside, mecs, to_go, actions in sorted(loops, key=lambda loop: loop[0]):
        if cost > level * (1 + _SAME_GAIN):
            level, beaten = cost, almost_surely(product.row, product.target, harmless_actions(product), settled)
        if not beaten[inside].any():
            kept.append(Components(mecs.actions & inside, mecs.goal & inside))
            new = inside & ~settled
            relative[new] = (to_go[new] + min((level - best) * HORIZON, _WORSE_LOOP)).clip(0) * ~finished[new]
            policy[new], settled = actions[new], settled | inside
    return kept, Costs(relative, policy)
