"""The travelling salesman problem, with one-way costs and with stops that must come before others.

A tour leaves stop 0, visits all others and returns. For a path that need not return, make the way back free.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations, permutations

import numpy as np

MOST_EXACT = 17  # Stops. Held and Karp's table then has a million entries.
MOST_LISTED = 7  # Stops, which have 720 tours.
_KICKS = 150  # Enough, in trials, to find the best tour of 30 stops nearly always.
Precedences = Sequence[tuple[int, int]]  # (earlier, later)


def lengths(cost: np.ndarray, tours: np.ndarray, before: Precedences) -> np.ndarray:
    """Of tours ([..., stops]). One that breaks a precedence is infinitely long."""
    total = cost[tours, np.roll(tours, -1, axis=-1)].sum(axis=-1)
    if not before:
        return total
    position, (earlier, later) = tours.argsort(axis=-1), np.transpose(before)
    return np.where((position[..., earlier] < position[..., later]).all(axis=-1), total, np.inf)


def good_tours(cost: np.ndarray, before: Precedences) -> np.ndarray:
    """[tours, stops], the shortest first. Up to MOST_LISTED stops these are all tours.

    Past that they are the best and its neighbours. Some tour must keep the precedences.
    """
    stops = len(cost)
    if stops <= MOST_LISTED:
        tours = np.array([(0, *others) for others in permutations(range(1, stops))])
    else:
        tours = (_held_karp if stops <= MOST_EXACT else _iterated_local_search)(cost, before)[_neighbourhood(stops)]
    length = lengths(cost, tours, before)
    return tours[np.argsort(length, kind="stable")[: np.isfinite(length).sum()]]


def _held_karp(cost: np.ndarray, before: Precedences) -> np.ndarray:
    """The shortest tour, by dynamic programming over sets of stops (Held and Karp, J. SIAM 1962)."""
    others = len(cost) - 1  # Stop i + 1 is bit i.
    needs = [
        sum(1 << earlier - 1 for earlier, later in set(before) if earlier and later == at + 1) for at in range(others)
    ]
    sets = np.arange(1 << others)
    sizes = sum(sets >> bit & 1 for bit in range(others))
    shortest = np.full((len(sets), others), np.inf)  # Through a set, ending at a stop.
    for size in range(others):
        layer = sets[sizes == size]
        for last in range(others):
            done = layer[(layer >> last & 1 == 0) & (layer & needs[last] == needs[last])]
            shortest[done | 1 << last, last] = (
                (shortest[done] + cost[1:, last + 1]).min(axis=1) if size else cost[0, last + 1]
            )
    tour, left = [0], len(sets) - 1
    while left:
        last = int((shortest[left] + cost[1:, tour[-1]]).argmin())
        tour.append(last + 1)
        left ^= 1 << last
    return np.array([0, *tour[:0:-1]])


def _iterated_local_search(cost: np.ndarray, before: Precedences) -> np.ndarray:
    """Descend by 2-opt and Or-opt, kick the tour, and descend again (Lourenço, Martin and Stützle, 2003)."""
    stops, random = len(cost), np.random.default_rng(0)
    neighbourhood, best, least = _neighbourhood(stops), np.arange(stops), np.inf
    tour = best
    for _ in range(_KICKS):
        while not np.isfinite(lengths(cost, tour, before)):  # Swap the stops that are out of turn.
            for pair in map(list, before):
                tour[np.isin(tour, pair)] = pair
        length = float(lengths(cost, tour, before))
        while (near := lengths(cost, tour[neighbourhood], before)).min() < length * (1 - 1e-12):
            tour, length = tour[neighbourhood[near.argmin()]], near.min()
        if length <= least:
            best, least = tour, length
        # A double bridge swaps two stretches, which no single move undoes.
        first, second, third = np.sort(random.choice(np.arange(1, stops + 1), 3, replace=False))
        tour = np.concatenate([best[:first], best[second:third], best[first:second], best[third:]])
    return best


@cache
def _neighbourhood(stops: int) -> np.ndarray:
    """[moves, stops]: positions to read a tour by. A move reverses a stretch, or shifts one of up to three stops."""
    same = list(range(stops))
    moves = {tuple(same): None}
    for begin, end in combinations(range(1, stops + 1), 2):
        stretch, others = same[begin:end], same[:begin] + same[end:]
        for place in range(1, len(others) + 1) if len(stretch) <= 3 else [begin]:
            for turned in stretch, stretch[::-1]:
                moves[(*others[:place], *turned, *others[place:])] = None
    return np.array(list(moves))
