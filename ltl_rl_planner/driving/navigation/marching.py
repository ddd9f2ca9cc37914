"""The inner loops of costmap.py. Positions are in cells, with a cell's centre at whole numbers."""

from heapq import heappop, heappush
from math import copysign, inf, sqrt

from ...compiled import Array, kernel


@kernel
def stamp(distance: Array, rows: Array, columns: Array, reach: float) -> None:
    """Lower each cell to its distance from the nearest of these points, where that is within reach."""
    for at in range(len(rows)):
        for row in range(max(0, int(rows[at] - reach) + 1), min(distance.shape[0], int(rows[at] + reach) + 1)):
            first, last = max(0, int(columns[at] - reach) + 1), min(distance.shape[1], int(columns[at] + reach) + 1)
            for column in range(first, last):
                away = sqrt((row - rows[at]) ** 2 + (column - columns[at]) ** 2)
                distance[row, column] = min(distance[row, column], away)


@kernel
def march(cost: Array, to_go: Array, width: int) -> None:
    """The fast marching method (Sethian, PNAS 1996): the least cost, at any angle, to a cell whose `to_go` is finite.

    Both are flat, in rows of this width. `cost` is that of crossing a cell, and infinite round the border.
    """
    heap = [(0.0, 0)][:0]  # Numba takes the type from it.
    for cell in range(len(cost)):
        if to_go[cell] < inf:
            heappush(heap, (to_go[cell], cell))
    while len(heap):
        so_far, cell = heappop(heap)
        if so_far > to_go[cell]:
            continue
        for step in (-1, 1, -width, width):
            other, across = cell + step, width if abs(step) == 1 else 1
            if cost[other] < inf and to_go[other] > so_far:
                price, lead = cost[other], so_far - min(to_go[other - across], to_go[other + across])
                value = so_far + price
                if 0 <= lead < price:  # The front comes at an angle.
                    value = so_far + (sqrt(2.0 * price * price - lead * lead) - lead) / 2
                if value < to_go[other]:
                    to_go[other] = value
                    heappush(heap, (value, other))


@kernel
def descend(to_go: Array, row: float, column: float, path: Array) -> int:
    """Fill `path` with column + i row, in steps of half a cell down the gradient. It gives how many it made."""
    for at in range(len(path)):
        path[at], y, x = complex(column, row), int(row + 0.5), int(column + 0.5)
        here, above, below = to_go[y, x], to_go[y - 1, x], to_go[y + 1, x]
        before, after = to_go[y, x - 1], to_go[y, x + 1]
        down = copysign(max(here - min(above, below), 0.0), 1.0 if below < above else -1.0)
        right = copysign(max(here - min(before, after), 0.0), 1.0 if after < before else -1.0)
        slope = 2 * sqrt(down * down + right * right)
        if slope == 0:
            return at + 1
        beyond = to_go[int(row + down / slope + 0.5), int(column + right / slope + 0.5)]
        if beyond <= here or abs(down) > abs(right):  # It takes one axis where it would cut a corner.
            row += down / slope
        if beyond <= here or abs(down) <= abs(right):
            column += right / slope
    return len(path)
