"""A watchdog on the processes that play one role, such as the driver's."""

from .reasons import Cause, Reason


class Peers:
    """Exactly one process must have been heard within the timeout. Each names itself with a random `instance`."""

    def __init__(self, role: str, timeout: float) -> None:
        self._role, self._timeout = role, timeout
        self._heard_at: dict[object, float] = {}

    def hear(self, instance: object, now: float) -> None:
        self._heard_at[instance] = now

    def fault(self, now: float) -> Reason | None:
        self._heard_at = {instance: at for instance, at in self._heard_at.items() if now - at <= self._timeout}
        if len(self._heard_at) > 1:
            return Reason(Cause.NODE_DUPLICATED, f"a second {self._role} is running for this robot. End one")
        return None if self._heard_at else Reason(Cause.NODE_SILENT, f"the {self._role} is silent")
