"""A proposition that comes from a topic."""

import math

from ..task.schema import SignalSettings


class Signal:
    """It holds a change until a letter has carried it, so that a short pulse is never missed."""

    def __init__(self, name: str, settings: SignalSettings) -> None:
        self._name, self._settings = name, settings
        self._heard_at: float | None = None
        self._value = self._told = self.changed = False
        self._misreading = ""

    @property
    def known(self) -> bool:
        return self._heard_at is not None

    def set(self, value: bool, now: float) -> None:
        self._value, self._heard_at = value, now
        self.changed |= value != self._told

    def set_charge(self, percentage: float, now: float) -> None:
        """On below one threshold, and off again only above the other. A reading of NaN is no reading."""
        if math.isnan(percentage):
            return
        settings = self._settings
        charge, self._misreading = percentage / settings.full_scale, ""
        if 0 <= charge <= 1.1:
            self.set(charge < (settings.off_above if self._value else settings.on_below), now)
        else:
            self._misreading = f"the battery reads {percentage:g}, which is past signals.{self._name}.full_scale"

    def tell(self) -> bool:
        """The value for the next letter."""
        self._told ^= self.changed
        self.changed = self._value != self._told
        return self._told

    def fault(self, now: float) -> str:
        if self._misreading:
            return self._misreading
        if self._heard_at is None:
            return f"the signal '{self._name}' has not been heard"
        return f"the signal '{self._name}' is stale" if now - self._heard_at > self._settings.patience else ""
