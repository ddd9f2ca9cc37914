"""A lidar's scan: what it hit, what it saw through, and how far the robot can go. A point is x + iy."""

import math
from typing import NamedTuple, Self

import numpy as np

_SEEN_PAST = 0.12  # Metres that a beam must go beyond a point to show it empty: the noise, and the pose's error.


class Scan(NamedTuple):
    """Its points are in the base's frame, or in the map's once it is `placed`."""

    origin: complex
    directions: np.ndarray  # [beams]: unit vectors, evenly spaced.
    ranges: np.ndarray  # [beams]: how far each is clear. 0 where that is unknown.
    hit: np.ndarray  # [beams]: whether something is there.
    times: np.ndarray  # [beams]: when each was taken.

    @staticmethod
    def read(
        ranges: np.ndarray, limits: tuple[float, float], angles: np.ndarray, times: np.ndarray, mount: np.ndarray
    ) -> "Scan":
        """By REP 117: +inf is no return, -inf is too near to measure, and NaN or a range out of limits is an error.

        `mount` is the lidar's homogeneous transform in the base's frame. It may be upside down, or tilted.
        """
        nearest, furthest = limits
        valid = (ranges >= nearest) & (ranges <= furthest) & (ranges > 0) & np.isfinite(ranges)
        clear = np.select(
            [valid, ranges == np.inf, ranges == -np.inf], [ranges, min(furthest, 1e3), max(nearest, 1e-3)]
        )
        along = complex(*mount[:2, 0]) * np.cos(angles) + complex(*mount[:2, 1]) * np.sin(angles)
        level = np.maximum(np.abs(along), 1e-9)
        return Scan(complex(*mount[:2, 3]), along / level, clear * level, valid | (ranges == -np.inf), times)

    @property
    def points(self) -> np.ndarray:
        return self.origin + (self.directions * self.ranges)[self.hit]

    def placed(self, position: complex, yaws: np.ndarray) -> Self:
        """`yaws` is the base's at each beam, since a lidar sweeps while the robot turns."""
        turns = np.exp(1j * yaws)
        return self._replace(origin=position + self.origin * turns[len(turns) // 2], directions=self.directions * turns)

    def sees_through(self, points: np.ndarray, width: float = 0.0) -> np.ndarray:
        """Which points the beams on both sides have passed, and all others within this many radians."""
        if len(self.ranges) < 2 or not len(points):
            return np.zeros(len(points), bool)
        bearings, offsets = np.angle(self.directions), points - self.origin
        spacing, order = max(abs(np.angle(self.directions[1] / self.directions[0])), 1e-3), np.argsort(bearings)
        side, after = 2 + int(width / spacing), bearings[order].searchsorted(np.angle(offsets))
        beams = order[(after[:, None] + np.arange(-side, side)) % len(order)]
        astray = np.abs(np.angle(self.directions[beams] * offsets.conj()[:, None])).max(axis=1)
        return (astray < (side + 2) * spacing) & (self.ranges[beams].min(axis=1) > np.abs(offsets) + _SEEN_PAST)


def clear_ahead(offsets: np.ndarray, headings: np.ndarray, radius: float) -> np.ndarray:
    """[headings]: how far a disc at 0 can go before it touches one of these points, or nears one that it does."""
    seen = offsets * np.exp(-1j * headings)[:, None]
    depth = radius**2 - seen.imag**2
    travel = np.maximum(seen.real - np.sqrt(np.abs(depth)), 0)
    return np.where((depth > 0) & (seen.real > 0), travel, math.inf).min(axis=1, initial=math.inf)
