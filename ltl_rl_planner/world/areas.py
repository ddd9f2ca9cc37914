"""Which regions a position is really in, by their shapes and not by the cells that they overlap."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import shapely

from .floor import FINEST, Floor
from .grid import Grid
from .regions import overlapped

_FEW = 500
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

    def reaches(self, name: str, among: np.ndarray) -> bool:
        """Whether the region overlaps one of these pixels. A large one is settled by a few of them."""
        pixels = self._floor.pixels
        if self.contains(name, (points := self._near(name, pixels, among))[:: 1 + len(points) // _FEW]).any():
            return True
        return bool((overlapped(pixels, self._shapes[name]) & among).any())

    def points_in(self, name: str, grid: Grid, among: np.ndarray) -> np.ndarray:
        """The centres of those of a grid's cells ([rows, columns]) that are in the region."""
        points = self._near(name, grid, among)
        return points[self.contains(name, points)]

    def _near(self, name: str, grid: Grid, among: np.ndarray) -> np.ndarray:
        left, bottom, right, top = self._bounds[self._names.index(name)]
        x, y = grid.centre(*map(np.arange, among.shape))
        rows, columns = np.nonzero(among & ((y >= bottom) & (y <= top))[:, None] & (x >= left) & (x <= right))
        return x[columns] + 1j * y[rows]

    def core(self, name: str) -> Core:
        """A region that is thin, or hugs a wall, counts at less depth. A sliver counts from just outside it."""
        if name not in self._cores:
            near = self._near(name, self._floor.pixels, self._floor.reachable)
            for points in near[:: 1 + len(near) // _MOST_IN_CORE], near:
                if len(points := points[self.contains(name, points)]):
                    break
            for depth in self._hysteresis * np.array([1, 0.5, 0.25]):
                if (deep := self.contains(name, points, depth + FINEST)).any():
                    self._cores[name] = Core(float(depth), points[deep])
                    break
            else:
                pixels = self._floor.pixels
                x, y = pixels.centre(*np.nonzero(overlapped(pixels, self._shapes[name]) & self._floor.reachable))
                self._cores[name] = Core(-FINEST, x + 1j * y)
        return self._cores[name]
