"""A steadier and truer pose than localisation gives: smoothed by dead reckoning, and matched to the map by the scan."""

import cmath
import math
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from ..reasons import Cause, Reason
from ..steering import Pose
from .scans import Scan

if TYPE_CHECKING:
    from .costmap import Costmap

_SMOOTHING = 0.4  # Seconds over which the pose's noise is averaged.
_TRUST = 5.0  # Seconds over which a match gives way to the pose, in a direction that no wall fixes.
_MATCH_LASTS = 1.0  # Seconds.
_POINTS = 120  # Of a scan, that are matched.
_ON_A_WALL = 0.07  # Metres.
_FEWEST_ON_WALLS = 0.35  # Of the points. With fewer, the map and the room differ too much to match.
_SCALES = (0.15, 0.1, 0.06, 0.04)  # Metres: of the robust loss, in each iteration.
_PRIOR = np.diag([2.0, 2.0, 2.0])  # In points: the weight of the guess.


class Localiser:
    """The position is a complementary filter's: commanded motion over short times, and the pose over long ones."""

    def __init__(self, bound: float, costmap: "Costmap | None") -> None:
        self._bound, self._costmap, self.speed = bound, costmap, 0.0
        self._history: deque[tuple[float, complex, float]] = deque(maxlen=100)  # The time, odometer and yaw.
        self._smooth = 0j
        self.forget_match()

    def forget_match(self) -> None:
        self._offset, self._yaw_offset, self._matched_at = 0j, 0.0, -math.inf
        self.fault: Reason | None = None

    @property
    def pose(self) -> Pose:
        position = self._smooth + self._offset
        return Pose(position.real, position.imag, self._history[-1][2] + self._yaw_offset)

    @property
    def matched(self) -> bool:
        return bool(self._history) and self._history[-1][0] - self._matched_at < _MATCH_LASTS

    def observe(self, pose: Pose, taken_at: float) -> None:
        measured = complex(pose.x, pose.y)
        if not self._history or abs(measured - self._smooth) > self._bound or taken_at < self._history[-1][0] - 1:
            self._history.clear()
            self._history.append((taken_at, 0j, pose.yaw))
            self._smooth = measured
            self.forget_match()
            return
        since, odometer, yaw = self._history[-1]
        seconds, yaw = max(taken_at - since, 0.0), yaw + math.remainder(pose.yaw - yaw, math.tau)
        step = cmath.rect(self.speed * min(seconds, _SMOOTHING), yaw + self._yaw_offset)
        pull = (measured - self._smooth - step) * -math.expm1(-seconds / _SMOOTHING)
        self._history.append((since + seconds, odometer + step, yaw))
        self._smooth += step + pull
        fade = math.exp(-seconds / (_TRUST if self.matched else _SMOOTHING))
        self._offset, self._yaw_offset = (self._offset - pull * self.matched) * fade, self._yaw_offset * fade

    def place(self, scan: Scan) -> Scan:
        """The scan in the map's frame. If it fits the map nearby, the pose moves to there."""
        times, odometer, yaws = (np.array(each) for each in zip(*self._history, strict=True))
        guess = (
            self._smooth + self._offset - odometer[-1] + np.interp(scan.times[len(scan.times) // 2], times, odometer)
        )
        turned = scan.placed(0j, yaws := np.interp(scan.times, times, yaws) + self._yaw_offset)
        points = turned.points[:: 1 + np.count_nonzero(scan.hit) // _POINTS]
        if self._costmap is None or len(points) < _POINTS // 10:
            return scan.placed(guess, yaws)
        position, turn, share = _match(self._costmap, points, guess)
        if abs(position - guess + self._offset) > self._bound and share >= _FEWEST_ON_WALLS:
            again = _match(self._costmap, points, guess - self._offset)
            if again[2] > 0.9 * share:
                position, turn, share = again
            else:
                text = (
                    f"the scan puts the robot more than robot.max_motion_error, {self._bound:g} m, from its pose: "
                    "its wheels slip, or localisation is lost"
                )
                self.fault = Reason(Cause.MOTION_MISMATCH, text)
        if share < _FEWEST_ON_WALLS:
            return scan.placed(guess, yaws)
        self._offset, self._matched_at = self._offset + position - guess, times[-1]
        self._yaw_offset += turn / 4  # Most of it is the noise of one yaw.
        return scan.placed(position, yaws + turn)


def _match(costmap: "Costmap", points: np.ndarray, guess: complex) -> tuple[complex, float, float]:
    """The position and the turn that put the most points on walls, and that share.

    It is Gauss-Newton on the distance field (Fitzgibbon, Image and Vision Computing 2003), with Geman-McClure weights.
    """
    change = np.zeros(3)
    for scale in _SCALES:
        arms = points * cmath.rect(1, change[2])
        distance, normal = costmap.wall_distances(guess + complex(*change[:2]) + arms)
        lever = normal * arms.conj()
        weight = (lever.real < 0) / (1 + (distance / scale) ** 2) ** 2  # The lidar cannot see the back of a wall.
        slopes = np.array([normal.real, normal.imag, lever.imag])
        change -= np.linalg.solve(slopes * weight @ slopes.T + _PRIOR, slopes @ (weight * distance) + _PRIOR @ change)
    return guess + complex(*change[:2]), float(change[2]), float(np.mean(np.abs(distance) < _ON_A_WALL))
