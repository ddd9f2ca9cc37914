"""From a stream of noisy positions to the cells that the robot enters."""

from collections.abc import Collection
from itertools import pairwise
from math import ceil, floor

from ..world.grid import Grid
from .reasons import Cause, Reason

_MOST_HYSTERESIS = 0.3  # Of a cell, so that a robot bound for its centre always enters it.


def margin(hysteresis: float, cell_size: float) -> float:
    """How far past a border the robot must be, in cells."""
    return min(hysteresis / cell_size, _MOST_HYSTERESIS)


class CellTracker:
    """A border counts as crossed only `hysteresis` metres beyond it, so jitter enters no cell.

    A guarded cell is entered as soon as the path between two positions touches it.
    """

    def __init__(self, grid: Grid, hysteresis: float) -> None:
        self._grid, self._margin = grid, margin(hysteresis, grid.cell_size)
        self._position: tuple[float, float] | None = None
        self._left_early: tuple[int, int] | None = None  # Left without hysteresis, and still that near.
        self.place: tuple[int, int] | None = None
        self.fault: Reason | None = None  # About the last position.

    def forget(self) -> None:
        """After a jump. The robot was not in the cells between, or nobody knows that it was."""
        self._position = self._left_early = self.place = None

    def update(self, x: float, y: float, guarded: Collection[int]) -> list[tuple[int, int]]:
        """The cells entered since the last position, in order."""
        last, self._position, self.fault = self._position, (x, y), None
        point = self._in_cells(x, y)
        points = [point] if last is None else _through_each_cell(self._in_cells(*last), point)
        entered = []
        for each in points:
            place = self._locate(each, guarded)
            if self._grid.number(*place) < 0:
                if each is point:
                    where = (
                        "in an obstacle's margin or in unknown space" if self._grid.contains(*place) else "off the map"
                    )
                    self.fault = Reason(Cause.POSE_NOT_FREE, f"the pose ({x:.2f}, {y:.2f}) is {where}")
            elif place != self.place:
                entered.append(place)
                self.place = place
        return entered

    def _in_cells(self, x: float, y: float) -> tuple[float, float]:
        """Row and column, with fractions."""
        grid = self._grid
        return len(grid.free) - (y - grid.origin[1]) / grid.cell_size, (x - grid.origin[0]) / grid.cell_size

    def _locate(self, point: tuple[float, float], guarded: Collection[int]) -> tuple[int, int]:
        exact = floor(point[0]), floor(point[1])
        if self.place is None:
            return exact
        if self._left_early and self._sticking(self._left_early, point) != self._left_early:
            self._left_early = None
        if exact not in (self.place, self._left_early) and self._grid.number(*exact) in guarded:
            self._left_early = self.place
            return exact
        sticky = self._sticking(self.place, point)
        number = self._grid.number(*sticky)
        return exact if sticky != self.place and (number < 0 or number in guarded) else sticky

    def _sticking(self, place: tuple[int, int], point: tuple[float, float]) -> tuple[int, int]:
        """The row and the column each change only past the margin."""
        row, column = (
            old if abs(now - old - 0.5) <= 0.5 + self._margin else floor(now)
            for old, now in zip(place, point, strict=True)
        )
        return row, column


def _through_each_cell(begin: tuple[float, float], end: tuple[float, float]) -> list[tuple[float, float]]:
    """A point in each cell that a straight line passes between its ends, and then its end."""
    crossings = sorted(
        (border - first) / (last - first)
        for first, last in zip(begin, end, strict=True)
        for border in range(ceil(min(first, last)), ceil(max(first, last)))
    )
    middles = [(before + after) / 2 for before, after in pairwise(crossings) if after > before]
    return [
        *((begin[0] + share * (end[0] - begin[0]), begin[1] + share * (end[1] - begin[1])) for share in middles),
        end,
    ]
