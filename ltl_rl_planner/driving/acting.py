"""Doing one of the task's actions: standing, waiting for a signal, or calling a server, with timeouts and retries."""

import math
from collections.abc import Callable, Collection
from enum import Enum, auto
from typing import Protocol

import numpy as np

from ..task.schema import ActionSettings, Settings
from .reasons import Cause, Reason

_SETTLING = 0.4  # Seconds for the base to come to rest before a call, and for a cancelled goal to end before a retry.


class Call(Protocol):
    message: str

    @property
    def succeeded(self) -> bool | None:
        """None until it has ended."""

    def cancel(self) -> None: ...


class Servers(Protocol):
    def missing(self, names: Collection[str]) -> Reason | None:
        """Why one of these acts cannot be done."""

    def call(self, name: str) -> Call | None:
        """Begin an attempt. None for an act that only the clock or a signal ends."""


class Outcome(Enum):
    SUCCEEDED = auto()
    FAILED = auto()
    CANCELLED = auto()


class Performance:
    """One act, from its first attempt to its end. A success counts whenever it comes, so that it is not done twice."""

    def __init__(self, name: str, settings: ActionSettings, servers: Servers, now: float) -> None:
        self.name, self.settings, self._servers = name, settings, servers
        self.attempt, self.message, self._calls = 0, "", list[Call]()
        self._begins_at, self._ends_at = now + _SETTLING * settings.calls, math.inf
        self._cancelled = False

    @property
    def call(self) -> Call | None:
        """That of the attempt under way."""
        return self._calls[-1] if self._calls and self._begins_at == math.inf else None

    @property
    def yields(self) -> bool:
        """Whether a server is at work, which may drive the base itself."""
        return self.settings.calls and self.call is not None

    @property
    def unanswered(self) -> Reason:
        return Reason(Cause.SERVER_MISSING, f"the server of '{self.name}' has not yet answered the last call")

    def cancel(self) -> None:
        if not self._cancelled and self.call:
            self.call.cancel()
        self._cancelled = True

    def poll(self, now: float, labels: Collection[str]) -> Outcome | None:
        settings = self.settings
        if any(call.succeeded for call in self._calls) or (settings.until in labels and not self._cancelled):
            return self._end(Outcome.SUCCEEDED)
        if self._cancelled:  # A server's answer is awaited, since it may have finished all the same.
            awaited = self.yields and self._calls[-1].succeeded is None and now < self._ends_at
            return None if awaited else Outcome.CANCELLED
        if now >= self._begins_at:
            self.attempt, self._begins_at, self._ends_at = self.attempt + 1, math.inf, now + settings.longest
            self._calls += filter(None, [self._servers.call(self.name)])
        if now >= self._ends_at and settings.seconds:
            return self._end(Outcome.SUCCEEDED)
        if now >= self._ends_at or (self.call and self.call.succeeded is False):
            refused = self.call and self.call.succeeded is False
            self.message = self._calls[-1].message if refused else f"it timed out after {settings.longest:g} s"
            if self.attempt >= settings.attempts:
                return self._end(Outcome.FAILED)
            self._calls[-1].cancel()
            self._begins_at, self._ends_at = now + _SETTLING, math.inf
        return None

    def _end(self, outcome: Outcome) -> Outcome:
        self.cancel()
        return outcome


class _Played:
    message = "it failed by chance, in this simulation"

    def __init__(self, clock: Callable[[], float], seconds: float, success: bool) -> None:
        self._clock, self._ends_at, self._success, self._cancelled = clock, clock() + seconds, success, False

    @property
    def succeeded(self) -> bool | None:
        return False if self._cancelled else self._success if self._clock() >= self._ends_at else None

    def cancel(self) -> None:
        self._cancelled = not self.succeeded


class PlayedServers:
    """For a simulation. An attempt takes its `duration`, and succeeds with its `success_probability`."""

    def __init__(self, settings: Settings, clock: Callable[[], float]) -> None:
        self._settings, self._clock = settings, clock
        self._random = np.random.default_rng([settings.training.seed, 7])

    def missing(self, names: Collection[str]) -> Reason | None:
        return None

    def call(self, name: str) -> Call | None:
        action = self._settings.actions[name]
        if not action.calls and action.until in ("", *self._settings.signals):
            return None
        return _Played(self._clock, action.expected_seconds, self._random.random() < action.success_probability)
