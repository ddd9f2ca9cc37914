"""Which regions a position is really in, by their shapes and not by the cells that they overlap."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from .floor import FINEST, Floor
from .grid import Grid
from .regions import covered, overlapped

_MOST_IN_CORE = 5_000  # Points. A node must not keep its watchdogs waiting for a large region.
_RING = np.exp(2j * np.pi * np.arange(8) / 8)


class Core(NamedTuple):
    """The part of a region that the robot heads for."""

    depth: float  # How far in the robot must be for the region to count. The core is a pixel deeper.
    points: np.ndarray  # Pixels' centres that it can reach, as x + iy.


class Areas:
    def __init__(self, shapes: Mapping[str, np.ndarray], floor: Floor, hysteresis: float) -> None:
        self._shapes, self._floor, self._hysteresis = shapes, floor, hysteresis
        self._trees = {name: shapely.STRtree(each) for name, each in shapes.items()}
        self._names = list(shapes)
        self._bounds = np.array([shapely.total_bounds(each) for each in shapes.values()]).reshape(-1, 4)
        self._cores: dict[str, Core] = {}

    def around(self, point: complex, distance: float = 0.0) -> list[str]:
        """The regions whose bounding boxes are this near. It is a quick first test."""
        x, y = point.real, point.imag
        inside = (self._bounds * [1, 1, -1, -1] <= np.add([x, y, -x, -y], distance)).all(axis=1)
        return [self._names[at] for at in np.flatnonzero(inside)]

    def touches(self, name: str, begin: complex, end: complex, distance: float) -> bool:
        """Whether a straight way comes this near."""
        corners = [(begin.real, begin.imag), (end.real, end.imag)]
        way = shapely.Point(corners[0]) if begin == end else shapely.LineString(corners)
        return len(self._trees[name].query(way, "dwithin", distance=distance)) > 0

    def contains(self, name: str, points: np.ndarray, depth: float = 0.0) -> np.ndarray:
        """Which points are this far inside, as a ring of samples round each shows."""
        samples = points[:, None] + np.append(0, depth * _RING[: len(_RING) * (depth > 0)])
        found = self._trees[name].query(shapely.points(samples.real.ravel(), samples.imag.ravel()), "intersects")[0]
        return np.bincount(found, minlength=samples.size).reshape(samples.shape).min(axis=1) > 0

    def pixels(self, name: str, among: np.ndarray) -> np.ndarray:
        """[rows, columns]: those of these pixels whose centres are in the region, or else those that it overlaps."""
        pixels, shapes = self._floor.pixels, self._shapes[name]
        return found if (found := covered(pixels, shapes) & among).any() else overlapped(pixels, shapes) & among

    def label(self, grid: Grid) -> dict[str, np.ndarray]:
        """[cells] for each region. A cell takes the labels of one pixel that the robot can reach, which has the most.

        So no cell is in two regions that do not overlap, or in one beyond a wall. One that would get no cell shares.
        """
        pixels = self._floor.pixels
        inside = {name: np.flatnonzero(self.pixels(name, self._floor.reachable)) for name in self._names}
        pixel, labels = np.unique(np.concatenate([np.zeros(0, int), *inside.values()]), return_counts=True)
        x, y = pixels.centre(*np.divmod(pixel, pixels.free.shape[1]))
        cell, (across, up) = grid.numbers[places := grid.clipped_places(x, y)], grid.centre(*places)
        order = np.lexsort([np.hypot(across - x, up - y), -labels, cell])
        chosen = np.zeros(len(pixel), bool)
        chosen[order[np.diff(cell[order], prepend=-1) != 0]] = True
        own = {name: pixel.searchsorted(each) for name, each in inside.items()}
        own = {name: each[chosen[each]] if chosen[each].any() else each for name, each in own.items()}
        return {name: np.bincount(cell[each], minlength=len(grid.places)) > 0 for name, each in own.items()}

    def common_core(self, names: Sequence[str]) -> np.ndarray:
        """The points of the smallest core that are deep enough in the other regions too."""
        (points, _), *others = sorted(((self.core(name).points, name) for name in names), key=lambda each: len(each[0]))
        for _, name in others:
            points = points[self.contains(name, points, self.core(name).depth + FINEST)]
        return points

    def core(self, name: str) -> Core:
        """A region that is thin, or hugs a wall, counts at less depth. A sliver counts from just outside it."""
        if name not in self._cores:
            x, y = self._floor.pixels.centre(*np.nonzero(self.pixels(name, self._floor.reachable)))
            points = (x + 1j * y)[:: 1 + len(x) // _MOST_IN_CORE]
            for depth in self._hysteresis * np.array([1, 0.5, 0.25]):
                if (deep := self.contains(name, points, depth + FINEST)).any():
                    self._cores[name] = Core(float(depth), points[deep])
                    break
            else:
                self._cores[name] = Core(-FINEST, points)
        return self._cores[name]
