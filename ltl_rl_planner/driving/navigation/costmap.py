"""The driver's own picture of a floor, about 5 cm fine, and the navigation function on it. A point is x + iy."""

import math
from typing import NamedTuple

import numpy as np

from ...task.site import Site
from ...world.floor import DOCK_REACH, FINEST, widened
from ...world.grid import Grid
from ...world.regions import covered
from ..route import GOAL, KEEP_OUT, Route
from . import marching

REACH = 0.4  # Metres beyond the robot's radius. Nothing further from it is measured.
_MOST_CELLS = 4_000_000  # A plan on so many takes over a second.
_WALL_COMFORT = 0.13  # Metres of room that the robot keeps where it can.
_BLIND_COMFORT = 0.3  # The same with no scan, which would correct the pose.
_HAZARD_COMFORT = 0.15  # The same, from the cells that it keeps out of.
_SQUEEZE = 0.06  # Metres of room. With less, the map's own error may matter.
_UNSEEN_SIDE = 0.04  # Metres that are added to an obstacle, since the lidar shows only its near side.
# Metres of detour that are worth a metre with no room at all.
_WALL_COST, _HAZARD_COST, _SQUEEZE_COST = 3.0, 20.0, 30.0
_LEAST_ROOM = 0.005
_TARGET_PULL = 0.9  # For each metre from where it reaches the goal to the route's target. At 1, every place may tie.


class Plan(NamedTuple):
    """A navigation function: following its gradient from anywhere is the best way to the goal."""

    to_go: np.ndarray  # [rows, columns], in cells. Infinite where there is no way.
    leeway: np.ndarray  # Metres between the robot's centre and the nearest place to keep out of.
    room: np.ndarray  # The less of that, and the metres between its rim and the nearest wall or obstacle.
    has_hazards: bool


class Costmap:
    def __init__(self, site: Site, sighted: bool) -> None:
        assert site.floor
        self.radius, pixels = site.floor.radius, site.floor.pixels
        self._comfort = _WALL_COMFORT if sighted else _BLIND_COMFORT
        side = max(1, round(FINEST / pixels.cell_size), math.ceil(math.sqrt(pixels.free.size / _MOST_CELLS)))
        self.grid = grid = site.floor.cells(side, pixels.free)
        self.size, (x, y) = grid.cell_size, grid.centre(*map(np.arange, grid.free.shape))
        self._corner = complex(x[0], y[0])
        self._cell_of = np.ix_(*site.world.grid.clipped_places(x, y))
        # Cells of a given size can close a passage. The labeller could not follow the robot far into one.
        self._far = ~widened(widened(site.world.grid.free))[self._cell_of]

        # The corners of the pixels, where free and blocked ones meet.
        corners = (
            pixels.free[1:, 1:].astype(np.int8) + pixels.free[1:, :-1] + pixels.free[:-1, 1:] + pixels.free[:-1, :-1]
        )
        outline = self._points(pixels, *(each + 0.5 for each in np.nonzero(corners % 4)))
        self.walls = self._distances(outline, self.radius + REACH)  # Negative inside them.
        self.walls[~pixels.free[np.ix_(*pixels.clipped_places(x, y))]] *= -1
        self.adopt(site)
        # Numba loads the other loops now, before any watchdog waits on the driver.
        marching.descend(self._march(*np.full((2, 3, 3), np.inf)), 1.0, 1.0, outline[:0])

    def adopt(self, site: Site) -> None:
        """The same floor, with other regions or another speed."""
        fastest, limits = site.settings.robot.max_speed, None
        for name, region in site.settings.regions.items():
            if region.max_speed and region.max_speed < fastest:
                limits = np.full(self.grid.free.shape, fastest, np.float32) if limits is None else limits
                inside = widened(covered(self.grid, site.shapes[name]))
                limits[inside] = limits[inside].clip(max=region.max_speed)
        self._site, self.speed_limits = site, limits  # [rows, columns], if any region has one.

    def plan(self, route: Route, obstacles: np.ndarray) -> Plan:
        site, codes = self._site, route.cells[self._cell_of]
        barred = codes == KEEP_OUT
        if route.required:
            barred |= ~np.logical_or.reduce([covered(self.grid, site.shapes[name]) for name in route.required])
        rim = barred & widened(~barred)
        leeway = self._distances(self._points(self.grid, *np.nonzero(rim)), REACH) - self.size / 2
        leeway[barred] = -self.size / 2
        room = np.minimum(self.walls, self._distances(obstacles, self.radius + REACH) - _UNSEEN_SIDE) - self.radius
        cost = 1 + _WALL_COST * (1 - room / self._comfort).clip(0) ** 2
        cost += _SQUEEZE_COST * (1 - room / _SQUEEZE).clip(0) ** 2
        cost += _HAZARD_COST * (1 - leeway / _HAZARD_COMFORT).clip(0) ** 2
        if (limits := self.speed_limits) is not None:
            cost *= site.settings.robot.max_speed / limits
        cost[(room < _LEAST_ROOM) | barred | self._far] = np.inf

        to_go, seeds = np.full(cost.shape, np.inf), np.nonzero(self._goal(route, codes == GOAL) & np.isfinite(cost))
        pull = 2.0 if route.one_move else _TARGET_PULL
        to_go[seeds] = pull * np.abs(self._points(self.grid, *seeds) - route.target) / self.size
        return Plan(self._march(cost, to_go), leeway, np.minimum(room, leeway), bool(barred.any()))

    def _goal(self, route: Route, goal: np.ndarray) -> np.ndarray:
        """The part of the goal's cells that is well inside its regions, if it has any."""
        if route.station in self._site.stations:
            point = self._site.stations[route.station][0]
            return self._marked(point + self.size * np.array([0, 1, -1, 1j, -1j])) & goal.any()
        site, cells = self._site, route.cells[self._site.world.grid.free] == GOAL
        labels = {name: site.world.regions[name][cells] for name in site.shapes}
        cores = {name: self._marked(site.areas.core(name).points) for name in labels if labels[name].any()}
        # A region that labels every goal cell is wanted. Of several that label some, any may be.
        wanted = [core for name, core in cores.items() if labels[name].all() and (core & goal).any()]
        deep = goal & (
            np.logical_and.reduce(wanted) if wanted else np.logical_or.reduce([False & goal, *cores.values()])
        )
        return deep if (self.walls[deep] >= self.radius + _LEAST_ROOM).any() else goal

    def path(self, to_go: np.ndarray, position: complex, length: float = math.inf) -> np.ndarray:
        """The way on, in steps of half a cell, up to this length. It is empty if there is none.

        From inside a margin it begins at the nearest place that has room.
        """
        start = complex(self._in_cells(position))
        place = round(start.imag), round(start.real)
        if not (self.grid.contains(*place) and np.isfinite(to_go[place])):
            near = self.grid.nearest(position.real, position.imag, self.radius + DOCK_REACH)
            if not len(near := near[np.isfinite(to_go[tuple(near.T)])]):
                return np.zeros(0, complex)
            start = complex(near[0, 1], near[0, 0])
        path = np.empty(int(min(2 * length / self.size, to_go.size)) + 1, complex)
        steps = marching.descend(to_go, start.imag, start.real, path)
        return self._corner + self.size * path[:steps].conj()

    def at(self, raster: np.ndarray, points: np.ndarray) -> np.ndarray:
        return raster[self.grid.clipped_places(points.real, points.imag)]

    def wall_distances(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By bilinear interpolation, with their gradients."""
        place, (rows, columns) = self._in_cells(points), self.walls.shape
        y, x = place.imag.clip(0, rows - 1.001), place.real.clip(0, columns - 1.001)
        row, column = y.astype(int), x.astype(int)
        a, b, c, d = (self.walls[row + down, column + right] for down in (0, 1) for right in (0, 1))
        y, x = y - row, x - column
        upper, lower = a + x * (b - a), c + x * (d - c)
        return upper + y * (lower - upper), (b - a + y * (d - c - b + a) + 1j * (upper - lower)) / self.size

    def _in_cells(self, points: np.ndarray | complex) -> np.ndarray:
        """Column + i row."""
        return np.conj(points - self._corner) / self.size

    @staticmethod
    def _points(grid: Grid, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        x, y = grid.centre(rows, columns)
        return x + 1j * y

    def _marked(self, points: np.ndarray) -> np.ndarray:
        marked = np.zeros(self.grid.free.shape, bool)
        marked[self.grid.clipped_places(points.real, points.imag)] = True
        return marked

    def _distances(self, points: np.ndarray, reach: float) -> np.ndarray:
        places, distance = self._in_cells(points), np.full(self.grid.free.shape, reach / self.size, np.float32)
        marching.stamp(distance, places.imag.copy(), places.real.copy(), reach / self.size)
        return distance * np.float32(self.size)

    @staticmethod
    def _march(cost: np.ndarray, to_go: np.ndarray) -> np.ndarray:
        marching.march(cost.astype(np.float32, copy=False).ravel(), to_go.ravel(), cost.shape[1])
        return to_go
