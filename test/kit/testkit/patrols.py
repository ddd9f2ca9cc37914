"""Random patrols, and their best cost by a linear program that shares no code with the planner."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array

PRICE = 10_000
MOVES = (-1, 0), (0, 1), (1, 0), (0, -1)


class Patrol(NamedTuple):
    grid: np.ndarray  # Of "#", ".", "h" or a goal's name.
    goals: list
    start: tuple
    execution_probability: float

    @property
    def layout(self):
        return [" ".join(row) for row in self.grid]

    @property
    def formula(self):
        return " & ".join([*(f"GF {goal}" for goal in self.goals), *["G !h"] * ("h" in self.grid)])

    def renamed(self, random):
        """The same patrol, with its goals' names shuffled and its conjuncts in another order."""
        names = dict(zip(self.goals, (f"z{number}" for number in random.permutation(len(self.goals))), strict=True))
        grid = np.array([[names.get(token, token) for token in row] for row in self.grid])
        return self._replace(grid=grid, goals=list(random.permutation(list(names.values()))))


def random_patrol(seed):
    """Up to five goals of up to three cells, apart or not, among walls and hazards that cut nothing off."""
    random = np.random.default_rng(seed)
    while True:
        shape = random.integers(4, 9, 2)
        grid = random.choice([".", "#", "h"], shape, p=[0.8, 0.12, 0.08] if random.random() < 0.8 else [0.85, 0.15, 0])
        grid, goals = grid.astype(object), list("abcde"[: random.integers(2, 6)])
        places = iter(map(tuple, random.permutation(np.argwhere(np.ones(shape)))))
        for goal in goals:
            for _ in range(random.integers(1, 4)):
                grid[next(places)] = goal
        grid[start := next(places)] = "."
        safe, frontier = {start}, [start]
        for place in frontier:
            for move in MOVES:
                if (near := _reached(grid, place, move)) not in safe and grid[near] != "h":
                    safe.add(near)
                    frontier.append(near)
        if len(safe) == np.count_nonzero((grid != "#") & (grid != "h")):
            return Patrol(grid, goals, tuple(map(int, start)), float(random.choice([0.7, 0.8, 0.9, 0.97, 1.0])))


def _reached(grid, place, move):
    row, column = place[0] + move[0], place[1] + move[1]
    inside = 0 <= row < grid.shape[0] and 0 <= column < grid.shape[1]
    return (row, column) if inside and grid[row, column] != "#" else place


def round_cost(patrol, order):
    """The least steps + PRICE x violations for each round, over long-run frequencies of (cell, next goal, move)."""
    grid, chance = patrol.grid, patrol.execution_probability
    cells = {tuple(place): number for number, place in enumerate(np.argwhere(grid != "#"))}
    balance, costs, states = [], [], len(cells) * len(order)
    for place, cell in cells.items():
        for stage, goal in enumerate(order):
            for commanded in MOVES:
                column, cost = len(costs), 1.0
                balance.append((cell * len(order) + stage, column, 1))
                for made in MOVES:
                    share, reached = chance if made == commanded else (1 - chance) / 3, _reached(grid, place, made)
                    following = stage + (grid[reached] == goal)
                    cost += PRICE * share * (grid[reached] == "h")
                    balance.append((cells[reached] * len(order) + following % len(order), column, -share))
                    balance.append((states, column, share * (following == len(order))))  # One round, in all.
                costs.append(cost)
    rows, columns, values = zip(*balance, strict=True)
    solution = linprog(costs, A_eq=coo_array((values, (rows, columns))), b_eq=np.arange(states + 1) == states)
    assert solution.success
    return solution.fun


def best_round_cost(patrol):
    first, *others = patrol.goals
    return min(round_cost(patrol, (first, *order)) for order in permutations(others))
