"""From a heading to the velocities of a differential-drive base."""

import math
from typing import NamedTuple

from ..task.schema import RobotSettings
from .reasons import Cause, Reason

Point = tuple[float, float]
_TURN_GAIN = 3.0  # Per second.
_DRIVING_ANGLE = 0.7  # Radians. With a larger error of heading the base turns on the spot.
_BRAKING_SHARE = 0.6  # Of the limits, to leave room for latency.


class Pose(NamedTuple):
    x: float
    y: float
    yaw: float


class Leg(NamedTuple):
    """A move, by the centres of its cells. See Action.msg."""

    origin: Point
    target: Point
    horizon: Point

    def beyond_target(self, share: float) -> Point:
        """The point that share of a cell past the target's centre."""
        (from_x, from_y), (x, y) = self.origin, self.target
        return x + share * (x - from_x), y + share * (y - from_y)


def stopping_speed(robot: RobotSettings, distance: float, delay: float = 0.0) -> float:
    """The most from which the base stops within this distance, if it begins to brake so many seconds late."""
    braking = _BRAKING_SHARE * robot.max_acceleration
    return math.sqrt((braking * delay) ** 2 + 2 * braking * distance) - braking * delay


class Steering:
    """It turns towards a heading, and slows as it is further from it."""

    def __init__(self, settings: RobotSettings) -> None:
        self.limits = settings
        self.speed = self.turn_rate = 0.0

    def stop(self) -> None:
        """At once: a stop is not ramped."""
        self.speed = self.turn_rate = 0.0

    def steer(self, error: float, fastest: float, safe: float, seconds: float) -> None:
        """`error` is the heading's. It ramps to the speed `fastest`, and drops to the speed `safe` at once."""
        limits = self.limits
        can_stop_turning = math.sqrt(2 * _BRAKING_SHARE * limits.max_turn_acceleration * abs(error))
        turn_rate = math.copysign(min(_TURN_GAIN * abs(error), can_stop_turning, limits.max_turn_rate), error)
        speed = min(limits.max_speed, fastest) * max(0, 1 - (error / _DRIVING_ANGLE) ** 2)
        self.speed = min(safe, self.speed + _within(speed - self.speed, limits.max_acceleration * seconds))
        self.turn_rate += _within(turn_rate - self.turn_rate, limits.max_turn_acceleration * seconds)


def _within(value: float, bound: float) -> float:
    return max(-bound, min(bound, value))


class ProgressWatch:
    """Progress is another cell, or a quarter of a cell gained towards the target. Waiting on purpose needs none."""

    def __init__(self, timeout: float, cell_size: float) -> None:
        self._timeout, self._gain = timeout, cell_size / 4
        self._origin: Point | None = None
        self._nearest = self._since = 0.0

    def fault(self, pose: Pose | None, leg: Leg | None, now: float) -> Reason | None:
        """`leg` is None while the robot is meant to stand."""
        if pose is None or leg is None:
            self._origin = None
            return None
        distance = math.dist(pose[:2], leg.target)
        if leg.origin != self._origin or distance < self._nearest - self._gain:
            self._origin, self._nearest, self._since = leg.origin, distance, now
        stalled = now - self._since > self._timeout
        return Reason(Cause.NO_PROGRESS, f"the robot made no progress for {self._timeout:g} s") if stalled else None
