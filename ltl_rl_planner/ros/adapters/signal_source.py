"""The topic behind a signal."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Bool

from ...driving.signals import Signal
from ...errors import blame
from ...storage.validation import validate
from ...task.schema import SignalSettings
from ..task_node import LATCHED, TaskNode

PROBE_TIMEOUT = 5.0  # Seconds. DDS may take 3 to repeat a packet that was lost.
_PROBE_PERIOD = 1.0


def signal_topic(node: TaskNode, name: str) -> str:
    """A simulated base never speaks on a real sensor's topic."""
    if node.simulated:
        return f"simulated_signal_{node.site.world.signals.index(name)}"
    with blame(f"{node.site.source}: signals.{name}"):
        return validate(SignalSettings, {"topic": node.settings.signals[name].topic or name}).topic


class SignalSource:
    """A latched topic may be silent for ever, so its publisher is watched instead.

    One that ends cleanly leaves the graph at once. One that is killed or cut off stays there for 20 s or more. But a
    living one sends its value again to each new subscription, so a new one is made each second, as a probe.
    """

    def __init__(self, node: TaskNode, name: str, signal: Signal, on_value: Callable[[], None]) -> None:
        self._node, self._signal, self._on_value = node, signal, on_value
        settings = node.settings.signals[name]
        self._latched, self._topic = settings.latched, signal_topic(node, name)
        self._type = BatteryState if settings.type == "battery" else Bool
        quality = LATCHED if settings.latched else qos_profile_sensor_data
        self._subscription = node.create_subscription(self._type, self._topic, self._on_message, quality)
        self._probe: Any = None
        self._probed_at = self._answered_at = 0.0

    def watch(self) -> None:
        """Call it on every heartbeat."""
        if not self._latched or not self._signal.known:
            return
        now = time.monotonic()
        if self._answered_at >= self._probed_at and now - self._probed_at > _PROBE_PERIOD:
            if self._probe:
                self._node.destroy_subscription(self._probe)
            self._probe = self._node.create_subscription(self._type, self._topic, self._on_answer, LATCHED)
            self._probed_at = now
        unanswered = now - self._answered_at > PROBE_TIMEOUT
        self._signal.publisher_gone = unanswered or not self._subscription.get_publisher_count()

    def _on_answer(self, _: Any) -> None:
        self._answered_at = time.monotonic()

    def _on_message(self, message: Any) -> None:
        self._answered_at = now = time.monotonic()
        if isinstance(message, Bool):
            self._signal.set(message.data, now)
        else:
            self._signal.set_charge(message.percentage, now)
        self._on_value()
