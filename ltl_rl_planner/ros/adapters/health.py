"""How a node tells the planner, and /diagnostics, why the robot must stand."""

import secrets
import time
from collections.abc import Callable, Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from ...driving.peers import Peers
from ...driving.reasons import WAITS, Cause, Reason, task_mismatch
from ...driving.revisions import EDIT_UNDER_WAY, Revisions
from ..task_node import TaskNode

_CAUSES = {cause.value: cause for cause in Cause}


def _pairs(**values: object) -> list[KeyValue]:
    return [KeyValue(key=key, value=str(value)) for key, value in values.items()]


class Diagnostics:
    """Publishes on a change, and once a second besides."""

    def __init__(self, node: TaskNode) -> None:
        self._node, self._publisher = node, node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._last, self._due = (b"", ""), 0.0

    def publish(self, level: bytes, message: str, **values: object) -> None:
        if (level, message) != self._last or time.monotonic() > self._due:
            self._last, self._due = (level, message), time.monotonic() + 1
            name = self._node.get_fully_qualified_name()
            status = DiagnosticStatus(level=level, name=name, message=message, values=_pairs(**values))
            self._publisher.publish(self._node.stamp(DiagnosticArray(status=[status])))


class HealthPublisher:
    """The planner stops the robot on a fault, and also when these reports cease."""

    def __init__(self, node: TaskNode, role: str) -> None:
        self._node, self._role, self._instance = node, role, secrets.token_hex(8)
        self._diagnostics, self._publisher = Diagnostics(node), node.create_publisher(DiagnosticStatus, "health", 20)

    def report(self, fault: Reason | None) -> None:
        level = DiagnosticStatus.WARN if fault and fault.cause in WAITS else DiagnosticStatus.ERROR
        level = level if fault else DiagnosticStatus.OK
        code, text = (fault.cause.value, fault.text) if fault else ("", "")
        values = _pairs(code=code, site=self._node.site.fingerprint, simulated=self._node.simulated)
        self._publisher.publish(
            DiagnosticStatus(level=level, name=self._role, message=text, hardware_id=self._instance, values=values)
        )
        self._diagnostics.publish(level, text or "OK", code=code)


class HealthSubscriber:
    """The fault of each role: what its node reports, or that it is silent, duplicated or on another task."""

    def __init__(
        self, node: TaskNode, roles: Iterable[str], revisions: Revisions, on_report: Callable[[str], None]
    ) -> None:
        self._node, self._revisions, self._on_report = node, revisions, on_report
        self.roles = {role: Peers(role, node.settings.robot.planner_timeout) for role in roles}
        self._reported: dict[str, Reason | None] = {}
        node.create_subscription(DiagnosticStatus, "health", self._on_health, 50)

    def fault(self, role: str) -> Reason | None:
        return self.roles[role].fault(time.monotonic()) or self._reported[role]

    def _on_health(self, health: DiagnosticStatus) -> None:
        """A user's own labeller or driver need give no values."""
        role, values = health.name, {pair.key: pair.value for pair in health.values}
        simulated, site = str(self._node.simulated), self._node.site.fingerprint
        if role not in self.roles or values.get("simulated", simulated) != simulated:
            return
        self.roles[role].hear(health.hardware_id, time.monotonic())
        theirs, cause = values.get("site", site), _CAUSES.get(values.get("code", ""), Cause.NODE_FAULT)
        if not self._revisions.knows(theirs):
            self._reported[role] = task_mismatch(role)
        elif theirs != site and (cause in WAITS or not health.message):
            self._reported[role] = EDIT_UNDER_WAY
        else:
            self._reported[role] = Reason(cause, health.message) if health.message else None
        self._on_report(role)
