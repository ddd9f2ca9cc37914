"""The order of a patrol's goals, and of errands that are too many to do in any order.

The least cost of getting from each goal to each other gives a travelling salesman problem. A tour's length there is a
lower bound on its true cost, since a goal can have many cells and the formula can forbid a leg. So the shortest tours
are then solved exactly, by branch and bound, for as long as that is cheap.
"""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import accumulate, pairwise, permutations

import numpy as np

from ..graphs import Graph
from ..logic.composition import compose
from ..logic.conjuncts import Chain, Conjuncts, Goal, Ordering, flatten
from ..progress import Jobs
from ..world.dynamics import Dynamics
from ..world.unfolding import unfold
from ..world.world import World
from .long_run import gain, lap_costs, shortest_paths, solve_layer, task_lap_costs
from .objectives.safest import Safest
from .prices import Prices
from .product import Product, build_product
from .space import build_space
from .tours import MOST_EXACT, MOST_LISTED, Precedences, good_tours, lengths

_EXACT_EDGES = 2_500_000  # Of all the products that are solved to compare orders: a few seconds' work.
_FEWEST_EDGES = 20_000  # A smaller product takes as long to solve.
_AS_GOOD = 0.005  # Where orders are not solved exactly, one that is this near the shortest needs no rival.
_NO_WAY = 1e12  # In steps.
_LEG_SLACK = 1e-5  # Of a leg's cost. Tours that are this close are as good.


def choose_order(
    conjuncts: Conjuncts, world: World, dynamics: Dynamics, prices: Prices, keep_ties: bool = False
) -> Ordering:
    """The best order in these dynamics. With `keep_ties`, the present order stays unless another is clearly better."""
    legs = _Legs(conjuncts, world, dynamics, prices)
    if conjuncts.errand_order and not keep_ties:
        goals = flatten(conjuncts.errands)
        cost = np.zeros((len(goals) + 1,) * 2)
        cost[0, 1:], cost[1:, 1:] = legs.costs(goals)
        before = _precedences(conjuncts.errands)
        if _is_possible(with_the_rest := [*before, *legs.precedences(goals)]):
            before = with_the_rest
        path = good_tours(cost, [(first + 1, second + 1) for first, second in before])[0]
        conjuncts = replace(conjuncts, errand_order=tuple(goals[stop - 1] for stop in path[1:]))
    if len(conjuncts.patrols) < 2:
        return _ordering(conjuncts)

    chains = tuple(sorted(conjuncts.patrols, key=len, reverse=True))  # A written order begins the lap.
    goals, before, errands = flatten(chains), _precedences(chains), flatten(conjuncts.errand_chains)
    edges = conjuncts.stages * len(dynamics.probability) * world.valuations**2
    # Two goals make one tour, and only its beginning is in question.
    from_start, cost = legs.costs(goals, roughly=len(goals) == 2 and edges > _EXACT_EDGES // 4)
    tours = good_tours(cost, before)
    bounds = lengths(cost, tours, before)

    def in_order(tour: np.ndarray) -> Conjuncts:
        """Begun at the goal that makes the first lap cheapest. If the robot starts on it, the lap ends there too."""
        turns = np.array([np.roll(tour, -shift) for shift in range(len(tour))])
        first_lap = lengths(cost, turns, before) + from_start[turns[:, 0]] - cost[turns[:, -1], turns[:, 0]]
        turn = int(first_lap.argmin())
        if from_start[tour[turn]] == 0 and np.isfinite(first_lap[following := (turn + 1) % len(tour)]):
            turn = following
        # The errands' own visits count for the first lap. Begun elsewhere, it would pay to break off for a goal.
        on_the_way = (np.flatnonzero(tour == goals.index(goal))[0] for goal in errands if goal in goals)
        turn = next((each for each in on_the_way if np.isfinite(first_lap[each])), turn)
        return replace(conjuncts, patrol_order=tuple(goals[stop] for stop in turns[turn]))

    if len(tours) == 1:
        return _ordering(conjuncts if keep_ties else in_order(tours[0]))
    if (most := _EXACT_EDGES // max(edges, _FEWEST_EDGES)) < 2:
        present = np.array([goals.index(goal) for goal in conjuncts.patrol_order])
        stays = keep_ties and lengths(cost, present, []) <= (1 + _AS_GOOD) * bounds[0]
        return _ordering(conjuncts if stays else in_order(tours[0]), bounds[0] if len(goals) <= MOST_EXACT else None)

    solved: list[tuple[float, Conjuncts]] = []
    for tour, bound in zip(tours[:most], bounds, strict=False):
        least = min((each for each, _ in solved), default=np.inf)
        if bound >= least * (1 - _LEG_SLACK) and (len(solved) > 1 or not legs.risky):
            break
        solved.append((_exact_cost(candidate := in_order(tour), world, dynamics, prices), candidate))
    (least, best), *rivals = sorted(solved, key=lambda each: each[0])
    unsolved = bounds[len(solved) :] if len(goals) <= MOST_LISTED else bounds
    return _ordering(
        best,
        min(least, unsolved.min(initial=np.inf)) if len(goals) <= MOST_EXACT else None,
        rivals[0][0] / least - 1 if rivals and legs.risky and np.isfinite(least) else np.inf,
    )


def _ordering(conjuncts: Conjuncts, bound: float | None = None, lead: float = np.inf) -> Ordering:
    return Ordering(conjuncts.errand_order, conjuncts.patrol_order, bound and float(bound), lead)


def _precedences(chains: tuple[Chain, ...]) -> Precedences:
    ends = list(accumulate(map(len, chains), initial=0))
    return [step for begin, end in pairwise(ends) for step in pairwise(range(begin, end))]


def _is_possible(before: Precedences) -> bool:
    sorter = TopologicalSorter[int]()
    for first, second in before:
        sorter.add(second, first)
    try:
        sorter.prepare()
    except CycleError:
        return False
    return True


def _exact_cost(conjuncts: Conjuncts, world: World, dynamics: Dynamics, prices: Prices) -> float:
    product = build_product(build_space(world, compose(conjuncts)), dynamics)
    plan = Safest.plan(product, prices, None, None)
    return gain(product, task_lap_costs(product, plan.objective.permitted, plan.objective.stuck, prices), plan.actions)


class _Legs:
    """The least cost of reaching each goal, under the conjuncts that fit no pattern."""

    def __init__(self, conjuncts: Conjuncts, world: World, dynamics: Dynamics, prices: Prices) -> None:
        self._prices, self._letters = prices, world.encoding.by_cell(unfold(world).letters(conjuncts.propositions))
        read = world.with_signals(conjuncts.rest.propositions).signals
        world, dynamics = world.with_signals(read), dynamics.with_signals(world.signals, read)
        self._product: Product = build_product(build_space(world, conjuncts.rest, any_act=True), dynamics)
        self.risky = bool(self._product.violated.any() and (dynamics.probability < 1).any())

    def costs(self, goals: Chain, roughly: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """From the start to each goal, and from the best place in each goal to each. `roughly` is by Dijkstra alone."""
        space = self._product.space
        places = {goal: self._cells(goal)[space.cell] for goal in goals}
        with Jobs() as jobs:
            found = jobs.map(lambda place: self._to_go(place, roughly), list(places.values()))
        to_go = dict(zip(places, found, strict=True))

        def between(first: Goal, second: Goal) -> float:
            return to_go[second][places[first]].min(initial=_NO_WAY)

        from_start = np.array([to_go[goal][space.start] for goal in goals])
        return from_start, np.array([[between(first, second) for second in goals] for first in goals])

    def precedences(self, goals: Chain) -> Precedences:
        """The pairs of goals that the other conjuncts allow in one order only, as `!b U a` and `G(b -> G !a)` do."""
        space = self._product.space
        size, outcome, letter_of = space.automaton.states, space.outcome, space.world.encoding.by_cell(space.letter)
        letter, source = np.nonzero(~outcome.violated)
        target = outcome.automaton_state[letter, source]
        at = [
            np.isin(letter, letter_of[self._cells(goal)]) & ~np.isin(letter, letter_of[~self._cells(goal)])
            for goal in goals
        ]

        def may_precede(first: int, second: int) -> bool:
            early = Graph.of(size, source[~at[second]], target[~at[second]]).reached_from(space.automaton.initial)
            later = Graph.of(size, source, target).reached_from(target[early[source] & (at[first] | ~at[first].any())])
            return bool(later[source[at[second]]].any() or not at[second].any())

        return [
            (first, second) for first, second in permutations(range(len(goals)), 2) if not may_precede(second, first)
        ]

    def _cells(self, goal: Goal) -> np.ndarray:
        return np.logical_or.reduce(goal.holds(self._letters), axis=1)

    def _to_go(self, place: np.ndarray, roughly: bool) -> np.ndarray:
        product = self._product
        arrives = product.enters(place) & ~product.violated
        stuck = ~product.graph.leading_to(product.graph.source_of(arrives), ~arrives)
        costs = lap_costs(product, product.tried, stuck, self._prices, arrives, place)
        to_go, guess = shortest_paths(product, costs)
        if arrives.any() and not roughly:
            to_go = solve_layer(product, costs.one_lap(costs.states, np.zeros(len(place))), guess, _LEG_SLACK).to_go
        return np.where(place, 0, np.minimum(to_go, _NO_WAY))
