"""The cost of a lap in the long run: steps, with violations and traps priced in steps.

The least long-run cost for each lap is a ratio problem. It is solved here by vanishing discount (Puterman, 1994,
section 10.1): each lap, and not each step, is discounted very slightly. The optimal policy then has the least gain,
and among those the least bias, which is the cheapest way into the best loop. Standing still costs without end.

A long lap forgets where it began. Then relative value iteration over whole laps (section 8.5.5) settles at once, on
an MDP with no cycle through its stages, which is far quicker to solve. So a large product tries that first.
"""

from typing import NamedTuple

import numpy as np

from ..graphs.choices import almost_surely
from .end_components import Components, harmless_actions
from .mdp import GIVE_UP, Events, Layer, stack
from .prices import Prices
from .product import Product
from .solvers.linear import FEW_STATES
from .solvers.policy_iteration import SLACK, Solution, Solver, evaluate, solve

HORIZON = 1e5  # Laps. Much more, and double precision would lose a step beside the value of them all.
SETBACK_PRICE = 1_000.0  # In steps: for entering a Rabin pair's B, as on a `c` under `FG !c`.
_MOST_COST = 1e8  # In steps: a dearer place for a lap to end is no worse than this.
_ENDLESS_FLOOR = -5e12  # Below any sensible policy, and above one that circles until the solver's leak ends it.
_SAME_GAIN = 1e-3  # Loops whose costs differ by less than this share are equally good.
_WORSE_LOOP = 1e4  # In steps: the most that settling in a dearer MEC is held against it, beside the probability.
_SETTLED = 2e-5  # Of a lap's cost: how near Odoni's bounds on it must come (Operations Research 1969).
_MOST_LAPS = 6  # Of relative value iteration. Each must halve the gap between those bounds.


class LapCosts(NamedTuple):
    """What each edge costs: one step, but for these. One into a trap is paid for and rolled back, as a violation is."""

    states: np.ndarray  # [size]: those that are no trap.
    allowed: np.ndarray  # [actions, size]
    edge: np.ndarray  # [events]: sorted indices.
    cost: np.ndarray  # [events]
    target: np.ndarray  # [events]
    ends_lap: np.ndarray  # [events]
    finishes: np.ndarray  # [events]: no lap follows.

    def one_lap(self, states: np.ndarray, terminal_cost: np.ndarray) -> Layer:
        """To the end of the lap, where each state ([size]) adds its terminal cost."""
        cost = self.cost + terminal_cost[self.target] * (self.ends_lap & ~self.finishes)
        floor = -1000 * max(self.cost.max(initial=0), 1e6)
        return Layer(states, self.allowed, -1, 1, Events(self.edge, -cost, 1.0 - self.ends_lap, self.target), floor)

    def endless(self) -> Layer:
        discount = np.where(self.finishes, 0, 1 - self.ends_lap / HORIZON)
        events = Events(self.edge, -self.cost, discount, self.target)
        return Layer(self.states, self.allowed, -1, 1, events, _ENDLESS_FLOOR)

    def steps(self, product: Product, events: np.ndarray | bool) -> np.ndarray:
        """[edges]: those that lead where the product's do, but for these events."""
        steps = np.ones(len(product.target), bool)
        steps[self.edge[events | (self.target != product.target[self.edge])]] = False
        return steps


def lap_costs(
    product: Product, allowed: np.ndarray, stuck: np.ndarray, prices: Prices, ends_lap: np.ndarray, finished: np.ndarray
) -> LapCosts:
    """`ends_lap` is [edges]. No lap follows one that ends in a state that is `finished`."""
    edge = np.flatnonzero(ends_lap | product.violated | product.rejected | product.enters(stuck))
    row = product.graph.row_of(edge)
    kept = allowed.ravel()[row] & ~stuck[row % len(stuck)]
    edge, source = edge[kept], row[kept] % len(stuck)
    target = product.target[edge]
    finishes = ends_lap[edge] & finished[target]
    trapped = stuck[target] & ~finishes
    cost = 1.0 + np.where(trapped, prices.trap, prices.violation * product.violated[edge])
    # B does not end the run, but a patrol that keeps entering it is no patrol.
    automaton = product.space.automaton
    in_good_standing = automaton.recurrent & ~automaton.bad.any(axis=0)
    cost += SETBACK_PRICE * (product.rejected[edge] & in_good_standing[product.space.automaton_state[source]])
    return LapCosts(~stuck, allowed, edge, cost, np.where(trapped, source, target), ends_lap[edge], finishes)


def task_lap_costs(product: Product, allowed: np.ndarray, stuck: np.ndarray, prices: Prices) -> LapCosts:
    return lap_costs(product, allowed, stuck, prices, product.accepted, product.space.finished)


class Costs(NamedTuple):
    to_go: np.ndarray  # [size]: infinite where there is no way on.
    actions: np.ndarray  # [size]


def shortest_paths(product: Product, costs: LapCosts) -> Costs:
    """A first guess, by Dijkstra. An edge's length is its action's cost, for as many tries as it needs."""
    graph = product.graph
    per_try = np.where(costs.allowed & costs.states, 1 + product.mean(costs.edge, costs.cost - 1), np.inf)
    length = graph.per_edge(per_try.astype(np.float32))
    np.divide(length, product.probability, out=length, casting="same_kind")
    length[costs.edge[(costs.target != product.target[costs.edge]) & ~costs.ends_lap]] = np.inf
    to_go, via = graph.distances(costs.edge[costs.ends_lap], length)
    return Costs(
        to_go, np.where(np.isfinite(to_go), (via >= graph.first[graph.size :: graph.size, None]).sum(axis=0), 0)
    )


def _costs(solution: Solution, guess: np.ndarray) -> Costs:
    to_go, actions, states = np.full(len(guess), np.inf), guess.copy(), solution.mdp.product_state
    to_go[states], actions[states] = (
        -solution.values,
        np.where(solution.actions == GIVE_UP, guess[states], solution.actions),
    )
    return Costs(to_go, actions)


def solve_layer(product: Product, layer: Layer, guess: np.ndarray, slack: float = 0.0) -> Costs:
    mdp = stack(product, layer)
    return _costs(solve(mdp, guess[mdp.product_state], slack), guess)


def relative_values(product: Product, costs: LapCosts, guess: np.ndarray) -> tuple[Costs, Solution | None]:
    """What it costs the laps to come that this one ends in each state. One lap with these at its end stands for all.

    With them comes the solution of that one lap, if it was found on the way.
    """
    goes_on = costs.ends_lap & ~costs.finishes
    ends, relative = np.unique(costs.target[goes_on]), np.zeros(len(guess))
    if not len(ends) or (len(ends) == 1 and not costs.finishes.any()):
        return Costs(relative, guess), None
    if len(guess) > FEW_STATES and not costs.finishes.any():
        gap, mdp = np.inf, stack(product, costs.one_lap(costs.states, relative))
        solver = Solver(mdp, guess[mdp.product_state], SLACK)
        begins = mdp.product_state.searchsorted(ends)
        for _ in range(_MOST_LAPS):
            to_go = -solver.values_of(begins, mdp.mean_reward)
            gains = to_go - relative[ends]
            if np.ptp(gains) <= _SETTLED * gains.min():
                solution = solver.finish(mdp)
                return Costs(relative, _costs(solution, guess).actions), solution
            if np.ptp(gains) > gap / 2:
                break
            gap, relative[ends] = np.ptp(gains), (to_go - to_go.min()).clip(max=_MOST_COST)
            mdp = mdp.with_rewards(costs.one_lap(costs.states, relative))
        guess = _costs(Solution(mdp, solver.actions, solver.values), guess).actions

    to_go, actions = solve_layer(product, costs.endless(), guess)
    graph = product.graph
    taken = np.arange(len(costs.allowed))[:, None] == actions
    reached = graph.reached_from(product.space.start, graph.per_edge(taken) & costs.steps(product, False))
    taken = (taken & reached).ravel()[graph.row_of(costs.edge)]
    least = 0 if (taken & costs.finishes).any() else to_go[costs.target[taken & goes_on]].min(initial=to_go[ends].max())
    # Ends off the route may be better still. One that saves more than a lap belongs to a loop that is out of reach.
    least = to_go[ends].min(initial=least, where=to_go[ends] > least * (1 - 1 / HORIZON))
    return Costs((to_go - least).clip(0, _MOST_COST), actions), None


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
        edge = np.flatnonzero(product.enters(mecs.goal) & product.graph.per_edge(mecs.actions))
        target, one = product.target[edge], np.ones(len(edge))
        steps = LapCosts(mecs.states, mecs.actions, edge, one, target, one > 0, finished[target])
        if mecs.goal.sum() == 1 and sum(each.goal.any() for each in candidates) == 1:  # There is nothing to choose.
            return [mecs], Costs(np.zeros(size), guess)
        to_go, actions = solve_layer(product, steps.endless(), guess)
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
            level, beaten = cost, almost_surely(product.graph, harmless_actions(product), settled)
        if not beaten[inside].any():
            kept.append(Components(mecs.actions & inside, mecs.goal & inside))
            new = inside & ~settled
            relative[new] = (to_go[new] + min((level - best) * HORIZON, _WORSE_LOOP)).clip(0) * ~finished[new]
            policy[new], settled = actions[new], settled | inside
    return kept, Costs(relative, policy)
