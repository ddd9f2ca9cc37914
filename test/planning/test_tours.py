from itertools import permutations

import numpy as np
import pytest

from ltl_rl_planner.planning import tours


@pytest.mark.parametrize("most_exact", [17, 7], ids=["Held and Karp", "local search"])
@pytest.mark.parametrize("before", [[], [(1, 2), (2, 3), (5, 6)]])
def test_the_tour_is_the_shortest_of_all_that_keep_the_precedences(monkeypatch, most_exact, before):
    monkeypatch.setattr(tours, "MOST_EXACT", most_exact)
    random = np.random.default_rng(0)
    allowed = [
        (0, *each) for each in permutations(range(1, 8)) if all(each.index(a) < each.index(b) for a, b in before)
    ]
    for _ in range(5):
        cost = random.random((8, 8))
        best = min(allowed, key=lambda tour, cost=cost: sum(cost[tour[at - 1], tour[at]] for at in range(8)))
        assert tuple(tours.good_tours(cost, before)[0]) == best
