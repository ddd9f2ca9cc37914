"""How a node tells the planner, and /diagnostics, why the robot must stand."""

import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from .task_node import TaskNode


class Diagnostics:
    """Publishes on a change, and once a second besides."""

    def __init__(self, node: TaskNode) -> None:
        self._node, self._publisher = node, node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._last, self._due = (b"", ""), 0.0

    def publish(self, level: bytes, message: str, **values: object) -> None:
        if (level, message) != self._last or time.monotonic() > self._due:
            self._last, self._due = (level, message), time.monotonic() + 1
            pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
            status = DiagnosticStatus(
                level=level, name=self._node.get_fully_qualified_name(), message=message, values=pairs
            )
            self._publisher.publish(self._node.stamp(DiagnosticArray(status=[status])))


class Health:
    """The planner stops the robot on a fault, and also when these reports cease."""

    def __init__(self, node: TaskNode, role: str) -> None:
        self._role, self._diagnostics = role, Diagnostics(node)
        self._publisher = node.create_publisher(DiagnosticStatus, "health", 20)

    def report(self, fault: str) -> None:
        level = DiagnosticStatus.ERROR if fault else DiagnosticStatus.OK
        self._publisher.publish(DiagnosticStatus(level=level, name=self._role, message=fault))
        self._diagnostics.publish(level, fault or "OK")
