"""Where a disc robot fits on a map, pixel by pixel, and the largest cells that keep all of its passages."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..graphs import Graph
from .grid import Grid
from .occupancy import OccupancyMap, grow
from .regions import overlapped

MARGIN = 0.025  # Metres to spare on each side of the robot.
FINEST = 0.05  # Metres. Coarser pixels are split, so that a narrow door has a chain of them at any angle.
DOCK_REACH = 0.15  # Metres, beyond its radius, that a robot may be from where it fits.
_TOO_FINE = 0.01  # Metres. Finer pixels are merged, since growing the walls takes a pass for each pixel of radius.
_BORDER = 0.3  # Metres of wall that are kept round the free space.
_MOST_PIXELS = 16_000_000  # After splitting.
_LARGEST_CELL = 0.5
_WIDEST_GAP = 1.0  # Metres from a gap at which its walls are looked for.
_SMALLEST_ROOM = 0.1  # Square metres. A smaller patch where the robot fits is a speck in the map.

Point = tuple[float, float]
Place = tuple[int, int]


class Gap(NamedTuple):
    place: Point
    width: float


@dataclass(frozen=True, eq=False)
class Floor:
    source: OccupancyMap
    radius: float
    start: Point

    @cached_property
    def pixels(self) -> Grid:
        """The map, cropped to its free space."""
        free, size, (x, y) = self.source.occupancy == 0, self.source.resolution, self.source.origin
        if free.any():
            rows, columns = (np.flatnonzero(free.any(axis=axis)) for axis in (1, 0))
            free, x, y = (
                free[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1],
                x + columns[0] * size,
                y + rows[0] * size,
            )
        if size < _TOO_FINE:
            merged = math.ceil(_TOO_FINE / size)
            for axis in 0, 1:
                free = np.logical_and.reduceat(free, np.arange(0, free.shape[axis], merged), axis)
            size *= merged
        split = max(1, min(math.ceil(size / FINEST - 0.01), math.isqrt(_MOST_PIXELS // free.size)))
        border = math.ceil(_BORDER / (size := size / split) - 0.01)
        free = np.pad(free[::-1].repeat(split, axis=0).repeat(split, axis=1), border)
        return Grid(free, size, (float(x - border * size), float(y - border * size)))

    @cached_property
    def fits(self) -> np.ndarray:
        """[rows, columns]: the pixels whose centre has room for the robot."""
        return self._fits(self.radius + MARGIN)

    def _fits(self, radius: float) -> np.ndarray:
        return ~grow(~self.pixels.free, radius / self.pixels.cell_size, inset=0.5)

    @cached_property
    def entry(self) -> Place | None:
        """The pixel where the robot first fits, as it leaves a start that may be a dock against a wall."""
        pixels, place = self.pixels, self.pixels.place_at(*self.start)
        if not pixels.contains(*place) or not pixels.free[place]:
            return None
        near = pixels.nearest(*self.start, self.radius + DOCK_REACH)
        left = self.fits.copy()
        for row, column in near[self.fits[tuple(near.T)]].tolist():
            if left[row, column]:
                if (part := flood(left, (row, column))).sum() * pixels.cell_size**2 >= _SMALLEST_ROOM:
                    return row, column
                left &= ~part
        return None

    @cached_property
    def reachable(self) -> np.ndarray:
        """[rows, columns]: the pixels that the robot can get to."""
        return flood(self.fits, self.entry) if self.entry else np.zeros_like(self.fits)

    def cells(self, side: int, pixels: np.ndarray) -> Grid:
        """Cells of so many pixels a side. One is free if any of these pixels is in it."""
        rows, columns = pixels.shape
        blocks = np.pad(pixels, [(-rows % side, 0), (0, -columns % side)])
        free = blocks.reshape(len(blocks) // side, side, -1, side).max(axis=(1, 3))
        return Grid(free, round(side * self.pixels.cell_size, 9), self.pixels.origin)

    def coarsest_cells(self, shapes: Mapping[str, np.ndarray]) -> Grid:
        """A cell is free if the robot can reach some point of it, so no wall closes a passage at any size.

        Two cells span no more than a wall and the robot's width, so none opens either. A forbidden region takes whole
        cells, and can close one. The cells shrink until no region, and not all together, cut off more than they must.
        """
        size = self.pixels.cell_size
        largest = min(self.radius + MARGIN + self.source.resolution / 2, _LARGEST_CELL) / size + 1e-6
        sides = sorted({max(int(largest * share), round(FINEST / size), 1) for share in (1, 0.8, 0.6, 0.4, 0)})
        grid, finest = self.cells(sides[-1], self.reachable), None
        while len(sides) > 1 and (cut := self._cut_off(grid, shapes)):
            finest = self._cut_off(self.cells(sides[0], self.reachable), shapes) if finest is None else finest
            if cut <= finest:
                break
            sides.pop()
            grid = self.cells(sides[-1], self.reachable)
        return grid

    def _cut_off(self, grid: Grid, shapes: Mapping[str, np.ndarray]) -> set[tuple[str, str]]:
        """Each region that a forbidden one would keep from the start, after that one's name. "" is all the others."""
        assert self.entry
        start = grid.place_at(*self.pixels.centre(*self.entry))
        grown = {name: overlapped(grid, each, self.radius) & grid.free for name, each in shapes.items()}
        barriers = {name: cells for name, cells in grown.items() if not cells[start]}
        barriers[""] = np.logical_or.reduce([np.zeros_like(grid.free), *barriers.values()])
        beside = {name: widened(flood(grid.free & ~cells, start)) for name, cells in barriers.items()}
        return {(name, other) for name in beside for other in grown if not (beside[name] & grown[other]).any()}

    def narrowest(self, start: np.ndarray, goal: np.ndarray, passing: float, failing: float) -> Gap | None:
        """The bottleneck of the widest way between two sets of pixels, by bisection between two radii.

        None if even the smaller has no way.
        """

        def joins(radius: float) -> bool:
            return bool((flood(self._fits(radius), start) & goal).any())

        if not joins(passing):
            return None
        while failing - passing > self.pixels.cell_size / 8:
            middle = (passing + failing) / 2
            passing, failing = (middle, failing) if joins(middle) else (passing, middle)
        way, wide = self._fits(passing), self._fits(failing)
        front, beyond = (flood(wide, each) | (each & way) for each in (start, goal))
        while not (front & beyond).any():
            before, front, beyond = front, widened(front) & way, widened(beyond) & way
            if np.array_equal(before, front):
                return None
        met = np.argwhere(front & beyond)
        return self._gap_near(met[len(met) // 2])

    def _gap_near(self, place: np.ndarray) -> Gap:
        """The nearest two walls on either side of a pixel."""
        pixels, size = self.pixels, self.pixels.cell_size
        near = pixels.nearest(*pixels.centre(*place), self.radius + _WIDEST_GAP)
        walls = near[(~pixels.free & widened(pixels.free))[tuple(near.T)]] - place
        if not len(walls):
            return Gap(pixels.centre(*place), math.inf)
        opposite = walls @ walls[0] < -0.5 * np.hypot(*walls.T) * np.hypot(*walls[0])
        one, other = walls[walls @ walls[0] > 0], walls[opposite] if opposite.any() else -walls[:1]
        widths = np.linalg.norm((np.abs(one[:, None] - other) - 1).clip(0), axis=2)
        first, second = np.unravel_index(widths.argmin(), widths.shape)
        return Gap(pixels.centre(*(place + (one[first] + other[second]) / 2)), float(widths.min() * size))


def flood(free: np.ndarray, seeds: Place | np.ndarray) -> np.ndarray:
    """The pixels that are joined to a seed by their sides. It searches the runs along rows, which are far fewer."""
    begins = free & ~np.pad(free, [(0, 0), (1, 0)])[:, :-1]
    run = np.cumsum(begins, dtype=np.int32).reshape(free.shape) * free
    joins = free[1:] & free[:-1] & (begins[1:] | begins[:-1])
    above, below = run[:-1][joins], run[1:][joins]
    graph = Graph.of(int(run.max()) + 1, np.append(above, below), np.append(below, above))
    return graph.reached_from(run[seeds])[run] & free


def widened(pixels: np.ndarray) -> np.ndarray:
    """With those beside them."""
    wide = np.pad(pixels, 1)
    return pixels | wide[:-2, 1:-1] | wide[2:, 1:-1] | wide[1:-1, :-2] | wide[1:-1, 2:]
