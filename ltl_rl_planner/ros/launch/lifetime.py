"""When a node's process must end, and when it must stop the robot: signals, and the fate of its launcher."""

import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

LAUNCHER_VARIABLE = "LTL_RL_LAUNCHER_PID"  # It tells of a launcher that died before the node could look.
# Every signal that can be caught, and that would otherwise end the process with no stop sent.
ENDINGS = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGXCPU,
    signal.SIGPWR,
)
_JOB_CONTROL = signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGCONT
_LOOK_PERIOD = 0.02  # Seconds between looks at the launcher.
_SUSPENSION = 0.3  # Seconds for which a signal of job control is a fault: several heartbeats.


def on_endings(handler: Callable[[int, Any], None]) -> None:
    for number in ENDINGS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Under nohup it stays ignored.
            signal.signal(number, handler)


class Lifetime:
    """rclpy's own handlers would shut the context down before a stop could be published, so this takes their place."""

    def __init__(self) -> None:
        self._parent, self._declared = os.getppid(), os.environ.get(LAUNCHER_VARIABLE, "")
        self._signalled, self._suspended_until = False, 0.0
        self._looked_at, self._state = 0.0, ""
        on_endings(self._end)

    def stay_awake(self) -> None:
        """On Ctrl-Z, go on running and be `suspended`. A sleeping process could neither stop nor watch the robot."""
        for number in _JOB_CONTROL:
            signal.signal(number, self._suspend)

    @property
    def over(self) -> bool:
        """`ros2 launch` passes neither SIGTERM nor SIGHUP on, and nothing can pass SIGKILL on."""
        launcher_died = bool(self._declared) and self._launcher_state() in ("", "Z", "X")
        return self._signalled or launcher_died or os.getppid() != self._parent

    @property
    def suspended(self) -> bool:
        return time.monotonic() < self._suspended_until or self._launcher_state() == "T"

    def ignore_signals(self) -> None:
        """Python drops its handlers as it exits, and launch repeats a Ctrl-C."""
        for number in ENDINGS:
            signal.signal(number, signal.SIG_IGN)

    def _end(self, *_: object) -> None:
        self._signalled = True

    def _suspend(self, *_: object) -> None:
        self._suspended_until = time.monotonic() + _SUSPENSION

    def _launcher_state(self) -> str:
        """Its letter in proc(5), or nothing if there is no such process to be seen."""
        if time.monotonic() - self._looked_at > _LOOK_PERIOD:
            self._looked_at = time.monotonic()
            try:
                fields = Path(f"/proc/{self._declared or self._parent}/stat").read_bytes().rpartition(b")")[2]
                self._state = fields.split()[0].decode()
            except (FileNotFoundError, ProcessLookupError, PermissionError):
                self._state = ""
        return self._state
