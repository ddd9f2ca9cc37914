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
_MATCH_LASTS = 1.0  # Seconds.
_KEPT = 0.95  # Of the correction, at each scan, in a direction that no wall fixes.
_POINTS = 120  # Of a scan, that are matched.
_ON_A_WALL = 0.07  # Metres.
_FEWEST_ON_WALLS = 0.35  # Of the points. With fewer, the map and the room differ too much to match.
_EACH_SIDE, _ONE_SIDE = 0.4, 4.0  # Metres of wall that fix the position: on both sides of the robot, or on one.
_SCALES = (0.15, 0.1, 0.06, 0.04)  # Metres: of the robust loss, in each iteration.
_TURNS = np.linspace(-0.2, 0.2, 17)  # Radians. It starts from the best, since a turn moves far points a long way.
_DOUBTS = 3  # Scans in a row that must contradict the pose.
_PRIOR = np.diag([2.0, 2.0, 2.0])  # In points: the weight of the guess.


class Localiser:
    """The position is a complementary filter's: commanded motion over short times, and the pose over long ones."""

    def __init__(self, bound: float, costmap: "Costmap | None") -> None:
        self._bound, self._costmap, self.speed = bound, costmap, 0.0
        self._history: deque[tuple[float, complex, float]] = deque(maxlen=100)  # The time, odometer and yaw.
        self._smooth, self._axes = 0j, 0
        self.forget_match()

    def forget_match(self) -> None:
        self._offset, self._yaw_offset, self._matched_at, self._doubts = 0j, 0.0, -math.inf, 0
        self.fault: Reason | None = None

    @property
    def pose(self) -> Pose:
        position = self._smooth + self._offset
        return Pose(position.real, position.imag, self._history[-1][2] + self._yaw_offset)

    @property
    def matched(self) -> bool:
        return bool(self._history) and self._history[-1][0] - self._matched_at < _MATCH_LASTS

    @property
    def pinned(self) -> bool:
        """Whether the match holds in every direction, as it does not along a corridor."""
        return self.matched and self._axes == 2

    def observe(self, pose: Pose, taken_at: float) -> Pose:
        """It gives the pose back, with the matched position if there is one."""
        measured = complex(pose.x, pose.y)
        if not self._history or abs(measured - self._smooth) > self._bound or taken_at < self._history[-1][0] - 1:
            self._history.clear()
            self._history.append((taken_at, 0j, pose.yaw))
            self._smooth = measured
            self.forget_match()
            return pose
        since, odometer, yaw = self._history[-1]
        seconds, yaw = max(taken_at - since, 0.0), yaw + math.remainder(pose.yaw - yaw, math.tau)
        step = cmath.rect(self.speed * min(seconds, _SMOOTHING), yaw + self._yaw_offset)
        pull = (measured - self._smooth - step) * -math.expm1(-seconds / _SMOOTHING)
        self._history.append((since + seconds, odometer + step, yaw))
        self._smooth += step + pull
        if self.matched:
            self._offset -= pull
        else:
            fade = math.exp(-seconds / _SMOOTHING)
            self._offset, self._yaw_offset = self._offset * fade, self._yaw_offset * fade
        return self.pose._replace(yaw=pose.yaw) if self.matched else pose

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
        if abs(position - guess + self._offset) > self._bound / 2:  # It may have slid into a wrong fit.
            again = _match(self._costmap, points, guess - self._offset)
            position, turn, share = again if again[2] > share - 0.03 else (position, turn, share)
        axes = _fixed_axes(self._costmap, turned, position, turn) if share >= _FEWEST_ON_WALLS else []
        kept = _KEPT * self._offset
        change = position - guess + self._offset - kept
        offset = kept + sum((axis * (change * axis.conjugate()).real for axis in axes), 0j)
        contradicts = abs(offset) > self._bound
        self._doubts = (self._doubts + 1) * contradicts
        if self._doubts >= _DOUBTS:
            text = (
                f"the scan puts the robot more than robot.max_motion_error, {self._bound:g} m, from its pose: "
                "its wheels slip, or localisation is lost"
            )
            self.fault = Reason(Cause.MOTION_MISMATCH, text)
        if not axes:
            return scan.placed(guess, yaws)
        position, self._offset = guess - self._offset + offset, offset
        self._matched_at, self._axes = times[-1], len(axes)
        self._yaw_offset += turn / 4  # Most of it is the noise of one yaw.
        return scan.placed(position, yaws + turn)


def _fixed_axes(costmap: "Costmap", scan: Scan, position: complex, turn: float) -> list[complex]:
    """The directions in which the walls fix the position. One short face may be furniture that has moved."""
    arms = scan.points * cmath.rect(1, turn)
    distance, normal = costmap.wall_distances(position + arms)
    normal /= np.maximum(np.abs(normal), 1e-9)
    facing = -(normal * arms.conj()).real / np.maximum(np.abs(arms), 1e-9)
    spacing = abs(np.angle(scan.directions[1] / scan.directions[0]))
    length = spacing * np.abs(arms) / np.maximum(facing, 0.3) * (np.abs(distance) < _ON_A_WALL) * (facing > 0)
    principal, axes = cmath.rect(1, np.angle(length @ normal**2) / 2), []
    for axis in principal, 1j * principal:
        along = (normal * axis.conjugate()).real
        sides = length @ (along > 0.7), length @ (along < -0.7)
        axes += [axis] * bool(min(sides) > _EACH_SIDE or max(sides) > _ONE_SIDE)
    return axes


def _match(costmap: "Costmap", points: np.ndarray, guess: complex) -> tuple[complex, float, float]:
    """The position and the turn that put the most points on walls, and that share.

    It is Gauss-Newton on the distance field (Fitzgibbon, Image and Vision Computing 2003), with Geman-McClure weights.
    """
    tried = costmap.at(costmap.walls, guess + np.exp(1j * _TURNS)[:, None] * points)
    change = np.array([0, 0, _TURNS[np.minimum(np.abs(tried), _SCALES[0]).sum(axis=1).argmin()]])
    for scale in _SCALES:
        arms = points * cmath.rect(1, change[2])
        distance, normal = costmap.wall_distances(guess + complex(*change[:2]) + arms)
        lever = normal * arms.conj()
        weight = (lever.real < 0) / (1 + (distance / scale) ** 2) ** 2  # The lidar cannot see the back of a wall.
        slopes = np.array([normal.real, normal.imag, lever.imag])
        change -= np.linalg.solve(slopes * weight @ slopes.T + _PRIOR, slopes @ (weight * distance) + _PRIOR @ change)
    return guess + complex(*change[:2]), float(change[2]), float(np.mean(np.abs(distance) < _ON_A_WALL))
