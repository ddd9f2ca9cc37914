"""Watchdogs on how the pose moves. Their times are the robot's own, so they follow a simulator's clock."""

import cmath
import math
from collections import deque

from ..task.schema import RobotSettings
from .reasons import Cause, Reason
from .steering import Pose

_LEVER = 0.2  # Metres from the centre at which a turn is measured: about the rim of a small robot.
_MEMORY = 4.0  # In bounds of travel. So a base may be a quarter slower or faster than commanded for any distance.
_WINDOW = 1.0  # Seconds. A filter that spreads a correction over longer than this is left to MotionWatch.
_SPEED_MARGIN = 1.25  # Of the commanded speed, to match _MEMORY.
_BRISK_WALK = 2.0  # m/s: the most that a person, a joystick or Nav2 is taken to move the robot.


class MotionWatch:
    """Dead reckoning against localisation: the difference between commanded and observed motion, in metres.

    The difference is a leaky integral that fades with the distance commanded, and not with time. So a frozen pose
    passes the bound after 1.15 bounds of travel at any speed, while noise and wheel slip never add up to it.
    """

    def __init__(self, bound: float) -> None:
        self._bound = bound
        self.reset()

    def reset(self) -> None:
        self._commands: deque[tuple[float, complex, float]] = deque(maxlen=1000)
        self._last: tuple[Pose, float] | None = None
        self._offset, self._rotation = 0j, 0.0

    def command(self, velocity: complex, turn_rate: float, now: float) -> None:
        """`velocity` is forwards and to the left. It holds until the next command."""
        self._commands.append((now, velocity, turn_rate))

    def observe(self, pose: Pose, taken_at: float) -> None:
        last, self._last = self._last, (pose, taken_at)
        if last is None or not self._commands:
            return
        before, since = last
        if taken_at < since - _WINDOW:  # The clock began again.
            self.reset()
            return
        step, turn = self._commanded(since, taken_at)
        turned = math.remainder(pose.yaw - before.yaw, math.tau)
        moved = complex(pose.x - before.x, pose.y - before.y)
        fade = math.exp(-(abs(step) + _LEVER * abs(turn)) / (_MEMORY * self._bound))
        self._offset = fade * self._offset + moved - step * cmath.rect(1, before.yaw + turned / 2)
        self._rotation = fade * self._rotation + turned - turn

    @property
    def fault(self) -> Reason | None:
        if math.hypot(abs(self._offset), _LEVER * self._rotation) <= self._bound:
            return None
        text = (
            f"the pose and the commanded motion differ by more than robot.max_motion_error, {self._bound:g} m: "
            "the pose is frozen or has jumped, or the base does not obey"
        )
        return Reason(Cause.MOTION_MISMATCH, text)

    def _commanded(self, begin: float, end: float) -> tuple[complex, float]:
        """The step, in the robot's frame, and the turn. Commands that were over by `end` are dropped."""
        step, turn, commands = 0j, 0.0, self._commands
        while True:
            since, velocity, turn_rate = commands[0]
            until = commands[1][0] if len(commands) > 1 else math.inf
            seconds = max(0.0, min(until, end) - max(since, begin))
            step, turn = step + velocity * seconds, turn + turn_rate * seconds
            if until > end:
                return step, turn
            commands.popleft()


class JumpWatch:
    """A pose has jumped if it is further from one of the last second than the robot could travel, by the bound."""

    def __init__(self, robot: RobotSettings) -> None:
        self._robot, self._max_speed = robot, robot.max_speed
        self._taken_at: float | None = None
        self._elapsed = self._reach = 0.0  # Since the first pose: the time, and the furthest that it could have gone.
        self._recent: deque[tuple[float, float, tuple[float, float]]] = deque(maxlen=200)

    def allow(self, speed: float) -> None:
        """A lower limit is not taken, since the robot needs time to slow down."""
        self._max_speed = max(self._max_speed, speed)

    def observe(self, position: tuple[float, float], taken_at: float, driven: bool) -> Reason | None:
        """`driven` says that the driver commands the velocity, so that its limit holds."""
        robot = self._robot
        seconds = 0.0 if self._taken_at is None else max(0.0, taken_at - self._taken_at)
        speed = _SPEED_MARGIN * self._max_speed
        if not driven and seconds <= robot.pose_timeout:
            speed = max(speed, _BRISK_WALK)
        seconds, self._taken_at = min(seconds, robot.pose_timeout), taken_at  # Nobody saw it move during a longer gap.
        self._elapsed, self._reach = self._elapsed + seconds, self._reach + speed * seconds
        while len(self._recent) > 1 and self._elapsed - self._recent[0][0] > _WINDOW:
            self._recent.popleft()
        gaps = [(math.dist(earlier, position), self._reach - reach) for _, reach, earlier in self._recent]
        self._recent.append((self._elapsed, self._reach, position))
        length = max((gap for gap, reach in gaps if gap > reach + robot.max_motion_error), default=0)
        return Reason(Cause.POSE_JUMPED, f"the pose jumped by {length:.1f} m") if length else None
