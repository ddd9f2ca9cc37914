"""From the planner's orders, the pose and the scan to a velocity, or to a reason to wait. A point is x + iy."""

import cmath
import math

import numpy as np

from ...task.site import Site
from ...world.floor import MARGIN
from ..reasons import Cause, Reason
from ..route import Route
from ..steering import Leg, Pose, Steering, stopping_speed
from .costmap import REACH, Costmap, Plan
from .localiser import Localiser
from .navigator import Navigator, Submit
from .obstacles import Obstacles
from .scans import Scan, clear_ahead

_LATENCY = 0.3  # Seconds from an obstacle's being there to the base's braking, beside the scan's age.
_STAND_OFF = 0.05  # Metres short of contact.
_BRUSH = 0.4 * MARGIN  # Metres from the rim. It does not pass anything nearer.
_SWERVES = np.radians([0, 8, -8, 16, -16, 25, -25, 35, -35, 50, -50, 65, -65])
_GIVE_WAY = 0.7  # Metres from the rim, and a second's travel. It stands while something comes nearer than that.
_CALM = 0.8  # Seconds that it goes on standing afterwards.
_STIRRING = 8.0  # Seconds. A slow walker has passed by then.
_BLOCKED = 0.5  # Seconds with no room to move, before that is a hold.
_OFF_WALL, _OFF_WALL_UNMATCHED = 0.1, 0.3  # Metres from the map's walls, past which a point is an obstacle.
_SHORTEST_AIM, _AIM_SECONDS = 0.15, 0.6  # Pure pursuit (Coulter, 1992) looks ahead this far, and for this long.
_APPROACH = 0.2  # Metres from a station, within which it heads straight for the point.
_ON_THE_POINT = 0.02, 0.05  # Metres: where it stops to turn, and how far it may then seem to drift.
_DRIFTING = 2.0  # Seconds that it must seem further off than that, before it approaches again.
_GENTLE = 0.06  # Radians of steering. Where the labeller may count it as arrived, it must not be turning fast.
_CREEP = 0.08  # m/s, at most, on that approach.


class Pilot:
    """On a map it finds its own way along a route. On a layout it makes one move at a time."""

    def __init__(self, site: Site, submit: Submit) -> None:
        self._site, self._robot = site, (robot := site.settings.robot)
        self._on_point_at = -math.inf  # When it was last on a station's point.
        self._radius, self._obstacles = site.settings.world.robot_radius, Obstacles()
        self._costmap = costmap = Costmap(site, sighted=bool(robot.scan_topic)) if site.floor else None
        self._navigator = costmap and Navigator(costmap, self._obstacles, robot.obstacle_wait, submit)
        self.localiser, self.steering = Localiser(robot.max_motion_error, costmap), Steering(robot)
        self._scan: Scan | None = None  # The newest, if it has not been placed.
        self._points, self._calm_at, self._free_at = np.zeros(0, complex), -math.inf, math.inf
        self._stirring = -math.inf, -math.inf  # When something began to move nearby, and when it last did.
        self.hold: Reason | None = None
        self.plan: Plan | None = None

    def adopt(self, site: Site) -> None:
        self._site, self._robot, self.steering.limits = site, site.settings.robot, site.settings.robot
        if self._costmap:
            self._costmap.adopt(site)

    def see(self, scan: Scan) -> None:
        self._scan = scan

    def stop(self) -> None:
        """A person may move the robot now, so the match to the map is not kept."""
        self.stand()
        self.localiser.forget_match()

    def stand(self, hold: Reason | None = None) -> None:
        self.steering.stop()
        self.hold, self.plan, self.localiser.speed, self._free_at = hold, None, 0.0, math.inf

    def look(self, leg: Leg, route: Route | None, now: float) -> None:
        """Take in the newest scan, and set `plan` and `hold`."""
        if self._scan:
            scan, self._scan = self.localiser.place(self._scan), None
            self._points = unmapped = scan.points
            if self._costmap:
                off_wall = _OFF_WALL if self.localiser.matched else _OFF_WALL_UNMATCHED
                unmapped = unmapped[self._costmap.wall_distances(unmapped)[0] > off_wall]
            self._obstacles.see(scan, unmapped[np.abs(unmapped - self._position) > self._radius], now)
            self._give_way(now)
        if leg.origin == leg.target:
            self.plan = self.hold = None
            return
        found = self._navigator.guide(route, self._position, now) if self._navigator and route else None
        self.plan, self.hold = (None, found) if isinstance(found, Reason) else (found, None)
        if now < self._calm_at <= now + _CALM and not self.hold:
            self.hold = Reason(Cause.OBSTACLE, "something is moving near the robot")

    def _give_way(self, now: float) -> None:
        """It stands for what moves nearby. If that goes on and on, as a curtain does, only for what is close."""
        offsets = (self._obstacles.moving - self._position) * cmath.rect(1, -self.localiser.pose.yaw)
        nearest = np.abs(offsets[offsets.real > -self._radius]).min(initial=math.inf) - self._radius
        if nearest < _GIVE_WAY + self._robot.max_speed:
            since, last = self._stirring
            since = since if 0 <= now - last < 3 * _CALM else now
            self._stirring = since, now
            if now - since < _STIRRING or nearest < _GIVE_WAY / 3 + self._robot.max_speed:
                self._calm_at = now + _CALM

    def path(self, length: float = math.inf) -> np.ndarray:
        return (
            self._costmap.path(self.plan.to_go, self._position, length)
            if self._costmap and self.plan
            else self._points[:0]
        )

    def path_past_the_goal(self, extra: float) -> np.ndarray:
        """For a controller that stops short: the whole path, and so many metres straight on where there is room."""
        path, costmap, plan = self.path(), self._costmap, self.plan
        if not (costmap and plan) or len(path) < 2:
            return path
        direction = path[-1] - path[max(len(path) - 9, 0)]
        more = path[-1] + direction / abs(direction) * np.arange(costmap.size / 2, extra, costmap.size / 2)
        clear = costmap.at(plan.room, more) > 0
        return np.append(path, more[np.logical_and.accumulate(clear)])

    def drive(self, leg: Leg, route: Route | None, measured: Pose, now: float, seconds: float) -> None:
        """Set the steering's velocity, for so many seconds after the last call. With no route on a map, it slows."""
        self.look(leg, route, now)
        if self.hold:
            return self.stand(self.hold)
        yaw, aim, fastest = self.localiser.pose.yaw, 0j, 0.0
        if leg.origin != leg.target and self._costmap:
            aim, fastest = self._pursue()
        elif leg.origin != leg.target:
            # Two neighbouring cells are convex, so it stays in them. A further point is less sensitive to noise.
            aim = complex(*leg.beyond_target(0.25)) - complex(*measured[:2])
            fastest = stopping_speed(self._robot, math.dist(measured[:2], leg.horizon))
        station = self._site.stations.get(route.station) if route and self.plan else None
        offset = station[0] - self._position if station else complex(math.inf)
        if abs(offset) < _ON_THE_POINT[0 <= now - self._on_point_at < _DRIFTING]:
            self._on_point_at = now
        if station and 0 <= now - self._on_point_at < _DRIFTING and abs(offset) < _APPROACH:
            self.steering.steer(math.remainder(station[1] - yaw, math.tau), 0.0, 0.0, seconds)
            self.localiser.speed = 0.0
            return
        if abs(offset) < _APPROACH:
            aim, fastest = offset, min(_CREEP, abs(offset))
        elif station:
            fastest = min(fastest, _CREEP + stopping_speed(self._robot, abs(offset) - _APPROACH, _LATENCY))
        near = self._points - self._position
        near = near[np.abs(near) < self._radius + 1 + self._robot.max_speed**2 / self._robot.max_acceleration]
        heading = cmath.phase(aim) if aim else yaw
        if aim and self._costmap:
            swerves = heading + _SWERVES
            gains = np.minimum(self._clear(near, swerves, 2 * _BRUSH), abs(aim)) * np.cos(_SWERVES)
            heading = swerves[gains.argmax()]
        ahead, wanted = self._clear(near, np.array([yaw, heading]), _BRUSH) - _STAND_OFF
        self._free_at = now if wanted > _BRUSH or not aim else min(self._free_at, now)
        if now - self._free_at > _BLOCKED:
            self.hold = Reason(Cause.OBSTACLE, "something is in the way")
            self._obstacles.add(
                self._position + near[(np.abs(near) > self._radius) & (np.abs(near) < self._radius + REACH)], now
            )
        safe = stopping_speed(self._robot, max(ahead, 0.0), _LATENCY)
        error, fastest = math.remainder(heading - yaw, math.tau), min(fastest, self.speed_limit(leg))
        if station and abs(offset) < _APPROACH / 2 and abs(math.remainder(station[1] - yaw, math.tau)) < 2 * _GENTLE:
            error, fastest = max(-_GENTLE, min(error, _GENTLE)), fastest * max(0, math.cos(error))
        self.steering.steer(error, fastest, safe, seconds)
        self.localiser.speed = self.steering.speed

    def speed_limit(self, leg: Leg) -> float:
        """The most from which it can slow down to each region's limit by that region's edge."""
        robot, costmap, world = self._robot, self._costmap, self._site.world
        if costmap and costmap.speed_limits is not None:
            way = np.append(self._position, self.path(robot.max_speed**2 / robot.max_acceleration + robot.max_speed))
            limits = costmap.at(costmap.speed_limits, way)
        elif not costmap and world.pace is not None:
            ends = np.array([leg.origin, leg.target]).T
            way = np.full(2, self._position)
            limits = robot.max_speed / world.pace[world.grid.numbers[world.grid.clipped_places(*ends)]]
        else:
            return robot.max_speed
        ahead = (np.abs(way - self._position) - _STAND_OFF - _LATENCY * robot.max_speed).clip(0)
        return float(np.sqrt(limits**2 + robot.max_acceleration * ahead).min())

    @property
    def _position(self) -> complex:
        return complex(*self.localiser.pose[:2])

    def _pursue(self) -> tuple[complex, float]:
        """The offset of a point on the way, which is nearer where there is little room, and a speed to match."""
        robot, costmap, plan = self._robot, self._costmap, self.plan
        furthest = 2 * _SHORTEST_AIM + _AIM_SECONDS * robot.max_speed
        if not (costmap and plan and len(path := self.path(furthest + robot.max_speed**2 / robot.max_acceleration))):
            return 0j, 0.0
        room = costmap.at(plan.room, path).min()
        length = min(_SHORTEST_AIM + 2 * max(room, 0), furthest)
        offsets = path - self._position
        aim = offsets[min(len(path) - 1, int(2 * max(length - abs(offsets[0]), 0) / costmap.size))]
        if abs(offsets[-1]) < costmap.size / 4:
            return 0j, 0.0
        return complex(aim), min(length / _AIM_SECONDS, stopping_speed(robot, abs(offsets[-1])))

    def _clear(self, near: np.ndarray, headings: np.ndarray, margin: float) -> np.ndarray:
        """How far it can go on each heading, before it touches what it sees or goes where it must not."""
        clear = clear_ahead(near, headings, self._radius + margin)
        costmap, plan = self._costmap, self.plan
        if costmap and plan and plan.has_hazards:
            steps = np.arange(0, 2 * REACH + self._robot.max_speed, costmap.size)
            leeway = costmap.at(plan.leeway, self._position + np.exp(1j * headings)[:, None] * steps)
            if leeway[0, 0] > 0:
                clear = np.minimum(clear, np.where(leeway < 0, steps + _STAND_OFF / 2, math.inf).min(axis=1))
        return clear
