"""A proposition that comes from a topic."""

import math

from ..task.schema import SignalSettings
from .reasons import Cause, Reason

_OVERFULL = 1.5  # Of the full scale. A TurtleBot3 does not clamp its percentage, and a full pack reads 116.7.


class Signal:
    """It holds a change until an observation has carried it, so that a short pulse is never missed."""

    def __init__(self, name: str, settings: SignalSettings) -> None:
        self._name, self._settings = name, settings
        self._heard_at: float | None = None
        self._value = self._told = self.changed = False
        self._full_scale = settings.full_scale or 1.0
        self._misreading: Reason | None = None
        self.publisher_gone = False  # Of a latched topic, whose silence says nothing.

    @property
    def known(self) -> bool:
        return self._heard_at is not None

    @property
    def next_value(self) -> bool:
        return self._told ^ self.changed

    def set(self, value: bool, now: float) -> None:
        self._value, self._heard_at = value, now
        self.changed |= value != self._told

    def set_charge(self, percentage: float, now: float) -> None:
        """On below one threshold, and off again only above the other. A reading of NaN is no reading."""
        if math.isnan(percentage):
            return
        settings = self._settings
        if settings.full_scale is None and _OVERFULL < percentage <= 100 * _OVERFULL:
            self._full_scale = 100.0  # For good, so that its last 1% is not taken for full.
        charge, self._misreading = percentage / self._full_scale, None
        if charge <= _OVERFULL:
            self.set(charge < (settings.off_above if self._value else settings.on_below), now)
        else:
            text = f"the battery reads {percentage:g}, which is past signals.{self._name}.full_scale"
            self._misreading = Reason(Cause.SIGNAL_INVALID, text)

    def tell(self) -> bool:
        """The value for the next observation."""
        self._told = self.next_value
        self.changed = self._value != self._told
        return self._told

    def fault(self, now: float) -> Reason | None:
        if self._misreading:
            return self._misreading
        if self._heard_at is None:
            return Reason(Cause.SIGNAL_LOST, f"the signal '{self._name}' has not been heard")
        if self.publisher_gone:
            return Reason(Cause.SIGNAL_LOST, f"the publisher of the signal '{self._name}' has gone")
        stale = now - self._heard_at > self._settings.patience
        return Reason(Cause.SIGNAL_LOST, f"the signal '{self._name}' is stale") if stale else None
