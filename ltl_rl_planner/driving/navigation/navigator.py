"""The way along a route, planned again as obstacles come and go. A point is x + iy."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np

from ..reasons import Cause, Reason
from ..route import Route
from .costmap import Costmap, Plan
from .obstacles import Obstacles

Submit = Callable[..., Future[Any]]  # It runs a function with its arguments, on another thread or at once.

_PERIOD = 0.4  # Seconds between plans, at least.
_IDLE = 3.0  # Times as long as the last plan took, to leave the processor to the robot's other work.
_DETOUR = 2.0  # Metres. It waits before it takes a way that is so much longer.
_RETRY = 10.0  # Seconds with no way, after which it goes back to look at what is out of sight.
_MEMORY = 60.0  # Seconds that an obstacle out of sight is kept for the next route.


class _Planned(NamedTuple):
    route: Route
    obstacles: np.ndarray
    plan: Plan
    shut: Reason | None  # Why there was no way from where the robot was.


class Navigator:
    def __init__(self, costmap: Costmap, obstacles: Obstacles, patience: float, submit: Submit) -> None:
        self._costmap, self._obstacles, self._patience, self._submit = costmap, obstacles, patience, submit
        self._planned: _Planned | None = None
        self._job: Future[_Planned] | None = None
        self._asked_at = self._due = -math.inf
        self._wait: tuple[float, Reason] | None = None  # Since when it has waited before a detour.
        self._shut_since = math.inf

    def guide(self, route: Route, position: complex, now: float) -> Plan | Reason | None:
        """The plan to follow, or why to wait. None while a new route is being planned."""
        if self._job and self._job.done():
            self._adopt(self._job.result(), position, now)
            self._job, self._due = None, now + max(_PERIOD, _IDLE * (now - self._asked_at))
        planned = self._planned if self._planned and self._planned.route is route else None
        if planned is None:
            self._obstacles.forget(before=now - _MEMORY)
        elif not planned.shut:
            self._shut_since = now
        elif now - self._shut_since > _RETRY:
            self._obstacles.forget(before=now - 1)
            self._shut_since = now
        points = self._obstacles.points
        stale = not planned or planned.shut or self._wait or not np.array_equal(points, planned.obstacles)
        if self._job is None and stale and (not planned or not self._asked_at <= now < self._due):
            self._job, self._asked_at = self._submit(self._plan, route, points, position), now
        return planned and (planned.shut or (self._wait[1] if self._wait else planned.plan))

    def _plan(self, route: Route, obstacles: np.ndarray, position: complex) -> _Planned:
        costmap = self._costmap
        plan = costmap.plan(route, obstacles)
        if len(costmap.path(plan.to_go, position, 0)):
            return _Planned(route, obstacles, plan, None)
        way = costmap.path(costmap.plan(route, obstacles[:0]).to_go, position) if len(obstacles) else obstacles
        if not len(way):
            text = f"from {_named(position)} the map has no way that keeps to the task"
            return _Planned(route, obstacles, plan, Reason(Cause.DEAD_END, text))
        text = f"the passage at {_named(self._blockage(plan, way))} is shut, and there is no other way"
        return _Planned(route, obstacles, plan, Reason(Cause.WAY_SHUT, text))

    def _adopt(self, new: _Planned, position: complex, now: float) -> None:
        """A long detour is not taken at once, since whatever is in the way may move."""
        old, wait, self._wait = self._planned, self._wait, None
        if old is None or old.route is not new.route:
            self._shut_since = now
        elif not (old.shut or new.shut) and (wait is None or now - wait[0] < self._patience):
            before, after = (self._costmap.path(each.plan.to_go, position) for each in (old, new))
            if len(before) and (len(after) - len(before)) * self._costmap.size / 2 > _DETOUR:
                text = f"the passage at {_named(self._blockage(new.plan, before))} is blocked; it will go round"
                self._wait = wait or (now, Reason(Cause.OBSTACLE, text))
                return
        self._planned = new

    def _blockage(self, plan: Plan, way: np.ndarray) -> complex:
        """Where an old way has the least room."""
        return complex(way[self._costmap.at(plan.room, way).argmin()])


def _named(point: complex) -> str:
    return f"({point.real:.1f}, {point.imag:.1f})"
