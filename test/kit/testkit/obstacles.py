"""Things that get in a robot's way, on a schedule. Each has a `position`, which is None while it is absent."""

import random

import numpy as np

BERTH = 0.6  # Metres. Nothing appears nearer than this to the robot's edge.


class Block:
    """A rectangle that stands for a part of each period: from one share of it to another."""

    def __init__(self, name, centre, size, period, shares):
        self.name, self.size, self.position, self.appearances = name, np.array(size), None, 0
        self._centre, self._period, self._shares = np.array(centre), period, shares

    def distance(self, point):
        return float(np.linalg.norm(np.maximum(np.abs(point - self._centre) - self.size / 2, 0)))

    def advance(self, now, robot, speed, radius):
        if not self._shares[0] <= now / self._period % 1 < self._shares[1]:
            self.position = None
        elif self.position is None and self.distance(robot) - radius >= BERTH:
            self.position, self.appearances = self._centre, self.appearances + 1


class Walker:
    """A cylinder that sets out from either end of a line as the robot nears its middle, and leaves at the other.

    It halts short of a robot that stands still, and turns back if that lasts. It gives no way to one that moves.
    """

    RADIUS = 0.15
    _PERSONAL_SPACE, _STANDING = 0.15, 0.03  # Metres, and metres a second.
    _PATIENCE, _REST = 3.0, 15.0  # Seconds.

    def __init__(self, name, ends, seed):
        self.name, self.position, self.appearances = name, None, 0
        self._ends, self._random = np.reshape(ends, (2, 2)), random.Random(seed)
        self._now, self._was_away = 0.0, 0.0
        self._leave(-self._REST)

    def distance(self, point):
        return float(np.linalg.norm(point - self.position)) - self.RADIUS

    def advance(self, now, robot, speed, radius):
        elapsed, self._now = now - self._now, now
        away = np.linalg.norm(robot - self._ends.mean(0))
        nearing, self._was_away = away < min(self._was_away, self._cue) and speed > self._STANDING, away
        if self.position is not None:
            self._walk(self._speed * elapsed, robot, speed, radius)
        elif nearing and now >= self._rested_at:
            gaps = np.linalg.norm(self._ends - robot, axis=1) - self.RADIUS - radius
            if starts := np.flatnonzero(gaps >= BERTH).tolist():
                start = self._random.choice(starts)
                self.position, self._goal, self._moved_at = self._ends[start], 1 - start, now
                self.appearances += 1

    def _walk(self, stride, robot, speed, radius):
        ahead = self._ends[self._goal] - self.position
        if (left := np.linalg.norm(ahead)) <= stride:
            self._leave(self._now)
            return
        step = self.position + ahead * stride / left
        gap = np.linalg.norm(step - robot) - self.RADIUS - radius
        if speed > self._STANDING or gap > min(self._PERSONAL_SPACE, self.distance(robot) - radius):
            self.position, self._moved_at = step, self._now
        elif self._now - self._moved_at > self._PATIENCE:
            self._goal, self._moved_at = 1 - self._goal, self._now

    def _leave(self, now):
        self.position, self._rested_at = None, now + self._REST
        self._speed, self._cue = self._random.uniform(0.3, 0.5), self._random.uniform(0.8, 1.2)
