"""What one planner leaves for the next."""

from typing import NamedTuple, Self

from ..logic.history import Letter
from .observation import Place

# As in Status.msg.
WAITING, RUNNING, HOLDING, DONE, VIOLATED, FAULT = "waiting", "running", "holding", "done", "violated", "fault"


class Anchor(NamedTuple):
    """Where the robot called a server, which may have driven it elsewhere. See Job."""

    place: Place
    regions: tuple[str, ...]
    rests_at: Place | None  # Where it left the robot. None if nobody saw that.


class Progress(NamedTuple):
    formula: str  # As typed.
    history: tuple[Letter, ...]
    laps: int
    violations: int
    act: str  # The one under way, or "".
    anchor: Anchor | None
    labels: tuple[str, ...]  # Those that hold during that act.

    def with_act_done(self) -> Self:
        done = Letter((*self.labels, self.act), 0.0), Letter(self.labels, 0.0)
        return self._replace(
            history=(*self.history, *done), act="", anchor=self.anchor and self.anchor._replace(rests_at=None)
        )


class RestartRecord(NamedTuple):
    """The state that the next planner is to be in, and why."""

    state: str
    text: str
    progress: Progress | None = None


# An error, unlike a kill, may have come of the very letter that was a violation.
CRASHED = RestartRecord(FAULT, "the last planner died of an error, and may have missed a violation; call `reset`")


def interruption(progress: Progress, task: str, order: str, own_formula: bool) -> RestartRecord:
    """For a run that ends in the middle of a task, which is given in words."""
    if not own_formula:
        return RestartRecord(
            FAULT, f"the last run followed {task}, not the task file's formula; check which is in force, and `reset`"
        )
    parts = [f"it is disarmed, and the last run ended in the middle of {task}"]
    if order:
        parts.append(f"the order {order} was cut off, and is dropped")
    if progress.act:
        parts.append(
            f"the action '{progress.act}' was cut off or failed, and will be done again unless you call `skip`"
        )
    return RestartRecord(WAITING, "; ".join([*parts, "call `start` to resume, or `reset` to begin afresh"]), progress)
