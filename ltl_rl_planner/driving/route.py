"""On a map, what a policy asks of the driver: where to go next, and what to keep out of on the way."""

from typing import NamedTuple

import numpy as np

GOAL, KEEP_OUT = 1, 2  # As in Route.msg.


class Route(NamedTuple):
    cells: np.ndarray  # [rows, columns] of the grid: GOAL, KEEP_OUT, or 0.
    target: complex  # Where the policy goes on to, a little past the goal, as x + iy.
    forbidden: dict[str, float]  # The regions that it is a violation to enter, or to come this near.
    required: tuple[str, ...] = ()  # If there are any, it is a violation to be in none of these.
    one_move: bool = False  # The goal is the next cell, so every move needs a new route.
    station: str = ""  # A region with a heading, on whose point the robot is to stop.

    def same_as(self, other: "Route | None") -> bool:
        return other is not None and self[1:] == other[1:] and np.array_equal(self.cells, other.cells)
