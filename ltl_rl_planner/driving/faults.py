"""What each node says is wrong, and whether that is a hold or a stop."""

from collections.abc import Callable

from .reasons import WAITS, Cause, Reason

# Unlike a pose, these do not come right by waiting.
MISCONFIGURED = Cause.NODE_DUPLICATED, Cause.TASK_MISMATCH
_PASSING = Cause.POSE_STALE, Cause.POSE_JUMPED


class Faults:
    """A gap in the pose, or a jump, is a hold for a while. Both together are a stop: nobody saw the robot move."""

    def __init__(self, hold_timeout: float, clock: Callable[[], float]) -> None:
        self._hold_timeout, self._clock = hold_timeout, clock
        self._reported: dict[str, Reason] = {}  # By their source.
        self._since: dict[Cause, float] = {}  # Since the last moment with no fault.

    def report(self, source: str, reason: Reason | None) -> None:
        if reason:
            self._reported[source] = reason
        else:
            self._reported.pop(source, None)
        if not self.fault:
            self._since.clear()
        elif reason and reason.cause not in WAITS:
            self._since.setdefault(reason.cause, self._clock())

    def has(self, source: str) -> bool:
        return source in self._reported

    @property
    def fault(self) -> Reason | None:
        """All of them in one. The cause is the first that needs a person."""
        faults = [each for each in self._reported.values() if each.cause not in WAITS]
        faults.sort(key=lambda fault: fault.cause not in MISCONFIGURED)
        return Reason(faults[0].cause, "; ".join(dict.fromkeys(each.text for each in faults))) if faults else None

    @property
    def wait(self) -> Reason | None:
        return next((each for each in self._reported.values() if each.cause in WAITS), None)

    @property
    def replanning(self) -> bool:
        """The driver knows nothing of this wait, so the planner must halt it."""
        return any(each.cause is Cause.REPLANNING for each in self._reported.values())

    @property
    def may_pass(self) -> bool:
        now = self._clock()
        return len(self._since) < 2 and all(
            cause in _PASSING and now - since < self._hold_timeout for cause, since in self._since.items()
        )
