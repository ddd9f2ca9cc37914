"""Judges a patrol by the robot's true track and the planner's claims. It shares no code with the planner."""

import math
import re
from collections import Counter, defaultdict
from statistics import median

import numpy as np
import shapely

from .footprint import map_clearance

_CALLS = "fault", "violated", "waiting"
_BATCH = 25  # Poses that are checked against the map at once.
_SLACK = 2.0  # Seconds by which a true visit may precede or follow its credit.


class Clearance:
    """The least gap to one thing, and how many times it closed."""

    def __init__(self):
        self.least, self.touches, self._touching = math.inf, 0, False

    def add(self, gap):
        self.touches += bool(gap <= 0 and not self._touching)
        self.least, self._touching = min(self.least, gap), gap <= 0

    def __str__(self):
        return f"{self.least:.3f} m, {self.touches} touches" if self.least < math.inf else "never present"


class Referee:
    """Times are seconds from the first start. The robot is a disc. A region is forbidden by `G !NAME`."""

    def __init__(self, map_file, formula, polygons, radius, obstacles):
        self._map, self._radius, self._obstacles = map_file, radius, obstacles
        named = [name for name in polygons if name in re.findall(r"\w+", formula)]
        self._regions = {name: shapely.Polygon(np.reshape(polygons[name], (-1, 2))) for name in named}
        self._forbidden = {name: Clearance() for name in re.findall(r"\bG[\s(]*!\s*(\w+)", formula) if name in named}
        self._solids = {name: Clearance() for name in ["walls", *(each.name for each in obstacles)]}
        self.now, self._length, self._times, self._track, self._checked = 0.0, 0.0, [], [], 0
        self._status, self._lap_began, self._laps, self._reported = None, None, [], Counter()
        self._calls, self._holds, self._held = Counter(), Counter(), Counter()
        self._credits = defaultdict(list)  # For each goal, when each credit began and ended.

    def see(self, now, position):
        if self._track:
            self._length += math.dist(position, self._track[-1])
        if self._status and self._status.state == "holding":
            self._held[self._status.code] += now - self.now
        self.now = now
        self._times.append(now)
        self._track.append(position)
        for name, clearance in self._forbidden.items():
            clearance.add(self._regions[name].distance(shapely.Point(position)) - self._radius)
        for each in self._obstacles:
            self._solids[each.name].add(math.inf if each.position is None else each.distance(position) - self._radius)
        if len(self._track) - self._checked >= _BATCH:
            self._check_walls()

    def _check_walls(self):
        if batch := self._track[self._checked :]:
            self._solids["walls"].add(map_clearance(self._map, np.array(batch)) - self._radius)
            self._checked = len(self._track)

    def hear_labels(self, names):
        for goal in self._regions.keys() - self._forbidden.keys():
            credits = self._credits[goal]
            within = bool(credits) and credits[-1][1] == math.inf
            if goal in names and not within:
                credits.append([self.now, math.inf])
            elif within and goal not in names:
                credits[-1][1] = self.now

    def hear_status(self, status):
        """True if this is a new call for a person. The planner's counts fall to zero on a reset."""
        last, self._status = self._status or status, status
        self._reported.update(laps=max(0, status.laps - last.laps))
        self._reported.update(violations=max(0, status.violations - last.violations))
        if status.laps > last.laps:
            if self._lap_began:
                self._laps.append((self.now - self._lap_began[0], self._length - self._lap_began[1]))
            self._lap_began = self.now, self._length
        elif status.laps < last.laps:
            self._lap_began = None
        if status.state == "holding" and (last.state, last.code) != (status.state, status.code):
            self._holds[status.code] += 1
        called = status.state in _CALLS and last.state not in _CALLS
        self._calls.update([status.code] * called)
        return called

    @property
    def _failures(self):
        return {
            "touches": sum(each.touches for each in self._solids.values()),
            "true violations": sum(each.touches for each in self._forbidden.values()),
            "reported violations": self._reported["violations"],
            "calls for a person": self._calls.total(),
        }

    @property
    def failed(self):
        return any(self._failures.values())

    def progress(self):
        self._check_walls()
        counts = {"laps": self._reported["laps"], **self._failures, "holds": self._holds.total()}
        return f"{self.now:.0f} s, {self._length:.1f} m: " + ", ".join(f"{key} {n}" for key, n in counts.items())

    def summary(self):
        lines = [self.progress(), "Median lap: none was timed, since that takes two laps' ends"]
        if self._laps:
            seconds, metres = map(median, zip(*self._laps, strict=True))
            lines[-1] = f"Median lap: {seconds:.1f} s and {metres:.2f} m, of {len(self._laps)} timed"
        appeared = {each.name: f", appeared {each.appearances} times" for each in self._obstacles}
        for name, clearance in [*self._solids.items(), *self._forbidden.items()]:
            lines.append(f"Clearance from {name}: {clearance}{appeared.get(name, '')}")
        for goal in sorted(self._regions.keys() - self._forbidden.keys()):
            misses = self._misses(goal)
            worst = f", and missed by up to {max(misses):.3f} m" if any(misses) else ""
            lines.append(
                f"Goal {goal}: credited {len(misses)} times; the centre entered it in {misses.count(0)}{worst}"
            )
        lines += [f"Calls for {code}: {count}" for code, count in self._calls.items()]
        lines += [f"Holds for {code}: {count}, {self._held[code]:.1f} s in all" for code, count in self._holds.items()]
        return "\n".join(lines)

    def _misses(self, goal):
        """For each credit, how near the true centre came. One that the run's end cut short may yet have entered."""
        times, points, misses = np.array(self._times), shapely.points(np.reshape(self._track, (-1, 2))), []
        for began, ended in self._credits[goal]:
            during = points[(times >= began - _SLACK) & (times <= ended + _SLACK)]
            miss = shapely.distance(self._regions[goal], during).min(initial=math.inf)
            if miss == 0 or began + _SLACK < self.now:
                misses.append(miss)
        return misses
