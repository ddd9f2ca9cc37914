"""Why a robot stands. docs/architecture.md says how to add a cause."""

from enum import StrEnum
from typing import NamedTuple


class Cause(StrEnum):
    """The `code` of Status.msg."""

    # Nothing is wrong.
    NO_POLICY = "no_policy"
    NO_POSE = "no_pose"
    DISARMED = "disarmed"
    PAUSED = "paused"
    INTERRUPTED = "interrupted"
    TASK_MET = "task_met"
    ENDED_WITH_VIOLATIONS = "ended_with_violations"
    LAPS_DRIVEN = "laps_driven"
    # It waits, and goes on by itself.
    OBSTACLE = "obstacle"
    WAY_SHUT = "way_shut"
    REPLANNING = "replanning"
    # The task.
    ACTION_FAILED = "action_failed"
    ORDER_FAILED = "order_failed"
    SERVER_MISSING = "server_missing"
    VIOLATION = "violation"
    ALREADY_VIOLATED = "already_violated"
    DEAD_END = "dead_end"
    POLICY_REFUSED = "policy_refused"
    MOVES_UNSEEN = "moves_unseen"
    UNKNOWN_LABEL = "unknown_label"
    HISTORY_LOST = "history_lost"
    # The robot.
    POSE_STALE = "pose_stale"
    POSE_INVALID = "pose_invalid"
    POSE_NOT_FREE = "pose_not_free"
    POSE_JUMPED = "pose_jumped"
    MOTION_MISMATCH = "motion_mismatch"
    SCAN_LOST = "scan_lost"
    SCAN_INVALID = "scan_invalid"
    NO_PROGRESS = "no_progress"
    SIGNAL_LOST = "signal_lost"
    SIGNAL_INVALID = "signal_invalid"
    BASE_NOT_LISTENING = "base_not_listening"
    NAV2_UNAVAILABLE = "nav2_unavailable"
    # The nodes.
    NODE_SILENT = "node_silent"
    NODE_SUSPENDED = "node_suspended"
    NODE_DUPLICATED = "node_duplicated"
    NODE_FAULT = "node_fault"  # From a user's own labeller or driver, which gave no code.
    TASK_MISMATCH = "task_mismatch"
    LOGBOOK_FAILED = "logbook_failed"


WAITS = Cause.OBSTACLE, Cause.WAY_SHUT, Cause.REPLANNING  # No faults: the robot stands for as long as they last.


class Reason(NamedTuple):
    cause: Cause
    text: str

    def then(self, remedy: str) -> "Reason":
        return Reason(self.cause, f"{self.text}; {remedy}")


def task_mismatch(other: str) -> Reason:
    text = f"the planner and the {other} disagree about the task's map, regions or signals. Give them the same file"
    return Reason(Cause.TASK_MISMATCH, text)
