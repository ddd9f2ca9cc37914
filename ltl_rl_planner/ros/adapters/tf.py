"""TF's topics, read into a TransformTree."""

import time
from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from ...driving.transforms import Link, TransformTree
from ..task_node import TaskNode, nanoseconds

_MOST_AHEAD = 2.0  # Seconds by which a transform may be dated ahead. AMCL's default is 1.
# A best-effort subscription hears publishers of either reliability.
_TF = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
_TF_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def listen_to_tf(node: TaskNode) -> TransformTree | None:
    """The robot's own `tf`, as Nav2 remaps it, and the global one, as a TurtleBot3 uses it. None with no tf2_msgs."""
    if find_spec("tf2_msgs") is None:
        return None
    from tf2_msgs.msg import TFMessage

    tree = TransformTree(node.get_namespace(), node.settings.robot.map_frame, node.settings.robot.base_frame)
    for name, quality in ("tf", _TF), ("tf_static", _TF_STATIC):
        for topic, links in {f"/{name}": tree.shared, name: tree.own}.items():
            if topic == name or node.resolve_topic_name(topic) != node.resolve_topic_name(name):
                node.create_subscription(TFMessage, topic, partial(_on_message, node, links, name != "tf"), quality)
    return tree


def _on_message(node: TaskNode, links: dict[str, Link], static: bool, message: Any) -> None:
    """The last to arrive is kept, whatever its stamp, so a clock that begins again needs no special care."""
    for each in message.transforms:
        child, stamp = each.child_frame_id.lstrip("/"), nanoseconds(each.header)
        if static or not stamp or child not in links or links[child].stamp != stamp:
            true_at = None if static else time.monotonic() - max(node.age(stamp), -_MOST_AHEAD)
            transform = numbers(each.transform.translation, each.transform.rotation)
            links[child] = Link(each.header.frame_id.lstrip("/"), *transform, stamp, true_at)


def numbers(point: Any, turn: Any) -> tuple[tuple[float, float, float], tuple[float, float, float, float]]:
    return (point.x, point.y, point.z), (turn.x, turn.y, turn.z, turn.w)
