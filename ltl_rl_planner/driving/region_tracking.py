"""On a map: from a stream of noisy positions to the regions that the robot is in, and a cell that has those labels."""

import cmath
from collections import deque

import numpy as np

from ..task.site import Site
from ..world.floor import DOCK_REACH, FINEST
from .observation import Place
from .reasons import Cause, Reason
from .route import GOAL, KEEP_OUT, Route
from .tracking import margin

_ARRIVED, _LEFT = (0.06, 0.06), (0.25, 0.35)  # Metres and radians from a station's point and heading.
_STEADY = 0.6  # Seconds over which the pose is averaged there.


class RegionTracker:
    """A region counts from `hysteresis` inside it until as far outside. A forbidden one counts at the first touch.

    A cell may overlap a region that the robot is not in, or lie in a wall's margin. Then the nearest cell that agrees
    with where the robot really is stands for it.
    """

    def __init__(self, site: Site) -> None:
        self.adopt(site)
        self._poses: deque[tuple[float, complex, complex]] = deque(maxlen=200)  # The time, position and heading.
        self.route: Route | None = None
        self.regions = frozenset[str]()
        self.fault: Reason | None = None
        self.forget()

    def adopt(self, site: Site) -> None:
        assert site.floor
        self._site, self._grid, self._hysteresis = site, site.world.grid, site.settings.robot.hysteresis
        self._stray = site.floor.radius + DOCK_REACH + 3 * self._grid.cell_size  # From the nearest free cell's centre.
        self._names = list(site.shapes)
        labelled = [site.world.regions[name] for name in self._names]
        self._labelled = np.array(labelled, bool).reshape(-1, site.world.cells)
        self._settled: object = None

    def face(self, x: float, y: float, yaw: float, taken_at: float) -> None:
        """Note the whole pose, for the regions that have a heading."""
        self._poses.append((taken_at, complex(x, y), cmath.rect(1, yaw)))
        while not 0 <= taken_at - self._poses[0][0] <= _STEADY:
            self._poses.popleft()

    def forget(self) -> None:
        self._position: complex | None = None
        self._settled = None
        self.place: Place | None = None

    def update(self, x: float, y: float, precise: bool) -> list[Place]:
        """The robot's place, if that or its regions have changed. A `precise` position needs half the depth."""
        grid, position, actual, self.fault = self._grid, complex(x, y), self._grid.place_at(x, y), None
        code = self.route.cells[actual] if self.route and grid.contains(*actual) else 0
        regions = self._regions(position, precise)
        if self.route and self.route.one_move and self.place:  # The task counts cells, so their labels hold.
            cell = grid.number(*(actual if code == GOAL else self.place))
            unposed = {name for name in self._site.stations if name not in regions}
            regions = (self._site.world.regions_at(cell) - unposed) | regions.intersection(self.route.forbidden)
        self._position, before = position, (self.place, self.regions)
        if self.place and regions == self.regions and (code != GOAL or actual == self.place):
            offset = position - complex(*grid.centre(*self.place))
            if (
                max(abs(offset.real), abs(offset.imag))
                < (0.5 + margin(self._hysteresis, grid.cell_size)) * grid.cell_size
            ):
                return []
        if (situation := (actual, regions, id(self.route))) == self._settled:
            return []
        near = grid.nearest(x, y, self._stray)
        if not len(near := near[grid.free[tuple(near.T)]]) or self._in_a_wall(x, y):
            where = "inside an obstacle, or where the robot cannot get" if grid.contains(*actual) else "off the map"
            self.fault = Reason(Cause.POSE_NOT_FREE, f"the pose ({x:.2f}, {y:.2f}) is {where}")
            return []
        labelled = self._labelled[:, grid.numbers[tuple(near.T)]]
        misfit = 2 * (labelled != np.array([name in regions for name in self._names], bool)[:, None]).sum(axis=0)
        if self.route:
            misfit += self.route.cells[tuple(near.T)] == KEEP_OUT
        row, column = near[misfit.argmin()].tolist()
        credits = self._site.world.regions_at(grid.number(row, column)) - regions
        if credits and self.place and not (self.route and regions.intersection(self.route.forbidden)):
            return []  # Between two regions, no cell is in neither. The robot keeps its place until it enters one.
        self.place, self.regions, self._settled = (row, column), regions, situation
        return [self.place] * (before != (self.place, regions))

    def _regions(self, position: complex, precise: bool) -> frozenset[str]:
        areas, route, last = self._site.areas, self.route, position if self._position is None else self._position
        forbidden = route.forbidden if route else {}
        found, reach = set(), max([FINEST, self._hysteresis, *forbidden.values()])
        for name in areas.around(position, reach + abs(position - last)):
            if name in forbidden:
                holds = areas.touches(name, last, position, forbidden[name])
            elif name in self._site.stations:
                holds = self._stands_on(*self._site.stations[name], _LEFT if name in self.regions else _ARRIVED)
            elif name in self.regions and self.place:
                holds = areas.touches(name, position, position, self._hysteresis)
            else:
                holds = areas.touches(name, position, position, FINEST)
                if holds and (depth := areas.core(name).depth) >= 0:
                    holds = areas.contains(name, np.array([position]), depth / (1 + precise) * bool(self.place))[0]
            if holds:
                found.add(name)
        if found - self.regions:  # The next region has been entered, so one beside it is not held any longer.
            found -= {
                name
                for name in (found & self.regions) - forbidden.keys()
                if not areas.touches(name, position, position, 0)
            }
        return frozenset(found)

    def _stands_on(self, point: complex, yaw: float, tolerance: tuple[float, float]) -> bool:
        if not self._poses:
            return False
        _, position, heading = np.mean(self._poses, axis=0)
        return bool(
            abs(position - point) < tolerance[0] and abs(cmath.phase(heading * cmath.rect(1, -yaw))) < tolerance[1]
        )

    def _in_a_wall(self, x: float, y: float) -> bool:
        """Localisation can be off by a robot's radius, but a pose further than the hysteresis into a wall is lost."""
        assert self._site.floor
        pixels = self._site.floor.pixels
        return not pixels.free[tuple(pixels.nearest(x, y, self._hysteresis + pixels.cell_size).T)].any()
