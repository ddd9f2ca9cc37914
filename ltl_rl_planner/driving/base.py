"""A simulated differential-drive base. Like a TurtleBot3, it keeps its last velocity until told otherwise."""

import cmath
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from ..task.schema import BaseSettings
from .steering import Pose

_CORRECTION_PERIOD = 1.25  # Seconds: AMCL updates after 0.25 m, at the default speed.


class Velocity(NamedTuple):
    speed: float
    turn_rate: float


class Base:
    def __init__(self, settings: BaseSettings, pose: Pose, seed: int) -> None:
        self._settings, self._random = settings, np.random.default_rng(seed)
        self.pose, self.charge = pose, settings.initial_charge
        self._commands: deque[tuple[float, Velocity]] = deque()
        self._wanted, self._velocity = np.zeros(2), np.zeros(2)
        self._error, self._corrected_at = 0j, -math.inf

    def command(self, velocity: Velocity, now: float) -> None:
        self._commands.append((now + self._settings.latency, velocity))

    def advance(self, now: float, seconds: float, charging: bool) -> None:
        settings = self._settings
        if settings.correction and now - self._corrected_at > _CORRECTION_PERIOD:
            error = self._error + cmath.rect(
                *self._random.uniform([1 / 3, 0], [1, math.tau]) * [settings.correction, 1]
            )
            self._error, self._corrected_at = error * min(1, settings.correction / abs(error)), now
        while self._commands and self._commands[0][0] <= now:
            self._wanted = np.array(self._commands.popleft()[1])
        most = seconds * np.array([settings.max_acceleration, settings.max_turn_acceleration])
        self._velocity += np.clip(self._wanted - self._velocity, -most, most)
        half_track = settings.track_width / 2
        wheels = self._velocity[0] + half_track * self._velocity[1] * np.array([-1, 1])
        left, right = wheels * seconds * self._random.normal(1, settings.wheel_noise, 2)
        forward, turn = (left + right) / 2, (right - left) / settings.track_width
        x, y, yaw = self.pose
        heading = yaw + turn / 2
        self.pose = Pose(
            x + forward * math.cos(heading), y + forward * math.sin(heading), math.remainder(yaw + turn, math.tau)
        )
        change = seconds / settings.charging_seconds if charging else -abs(forward) / settings.battery_range
        self.charge = min(1.0, max(0.0, self.charge + change))

    def measured_pose(self) -> Pose:
        settings = self._settings
        noise = self._random.normal(0, [settings.pose_noise, settings.pose_noise, settings.yaw_noise])
        return Pose(*(self.pose + noise + [self._error.real, self._error.imag, 0]).tolist())
