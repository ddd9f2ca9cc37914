"""A letter on the wire: a pose, and labels with the same stamp."""

import time
from collections import deque
from collections.abc import Callable

from geometry_msgs.msg import PoseStamped
from ltl_rl_msgs.msg import Labels
from rclpy.time import Time

from ..driving.mission import Letter
from .task_node import LETTERS, TaskNode


class LetterPublisher:
    def __init__(self, node: TaskNode) -> None:
        self._node, self._nanoseconds = node, 0
        self._poses = node.create_publisher(PoseStamped, "pose", LETTERS)
        self._labels = node.create_publisher(Labels, "labels", LETTERS)

    def publish(self, letter: Letter) -> None:
        """The pose is the centre of the letter's cell. Stamps never repeat, even if the clock stands."""
        node, pose = self._node, PoseStamped()
        self._nanoseconds = max(self._nanoseconds + 1, node.get_clock().now().nanoseconds)
        pose.header.stamp = Time(nanoseconds=self._nanoseconds).to_msg()
        pose.header.frame_id = node.settings.robot.map_frame
        pose.pose.position.x, pose.pose.position.y = node.grid.centre(*letter.place)
        labels = Labels(header=pose.header, run=letter.run, move=letter.move, names=sorted(letter.labels))
        labels.underway, labels.simulated = letter.underway, node.simulated
        self._poses.publish(pose)
        self._labels.publish(labels)


class LetterSubscriber:
    """Pairs labels with their pose, whichever comes first. A letter with no pose on a free cell is lost."""

    def __init__(self, node: TaskNode, hear: Callable[[Letter], None]) -> None:
        self._node, self._hear = node, hear
        self._places: dict[tuple[int, int], tuple[int, int]] = {}
        self._waiting: deque[Labels] = deque(maxlen=LETTERS.depth)
        self._waiting_since = 0.0
        self._newest: Labels | None = None  # Of those paired. The pose of a repeat may be long forgotten.
        node.create_subscription(PoseStamped, "pose", self._on_pose, LETTERS)
        node.create_subscription(Labels, "labels", self._on_labels, LETTERS)

    @property
    def fault(self) -> str:
        if self._waiting and time.monotonic() - self._waiting_since > self._node.settings.robot.planner_timeout:
            return f"the labels of move {self._waiting[0].move} have no pose with their stamp on a free cell"
        return ""

    def _on_pose(self, pose: PoseStamped) -> None:
        grid, point = self._node.grid, pose.pose.position
        if abs(point.x) + abs(point.y) < 1e9 and grid.number(*(place := grid.place_at(point.x, point.y))) >= 0:
            self._places[_stamp(pose)] = place
            if len(self._places) > 2 * LETTERS.depth:
                del self._places[next(iter(self._places))]
            self._pair()
        else:
            self._node.log.warning(
                f"Ignoring the pose ({point.x}, {point.y}), which is on no free cell", throttle_duration_sec=5
            )

    def _on_labels(self, labels: Labels) -> None:
        is_news = self._newest is None or labels.run != self._newest.run or labels.move > self._newest.move
        if self._node.is_ours(labels) and is_news:
            if not self._waiting:
                self._waiting_since = time.monotonic()
            self._waiting.append(labels)
            self._pair()

    def _pair(self) -> None:
        for labels in [each for each in self._waiting if _stamp(each) in self._places]:
            while self._waiting.popleft() is not labels:
                pass
            self._newest, self._waiting_since = labels, time.monotonic()
            self._hear(
                Letter(labels.run, labels.move, self._places[_stamp(labels)], frozenset(labels.names), labels.underway)
            )


def _stamp(message: PoseStamped | Labels) -> tuple[int, int]:
    return message.header.stamp.sec, message.header.stamp.nanosec
