"""An observation on the wire: a pose, and labels with the same stamp."""

import time
from collections import deque
from collections.abc import Callable

from geometry_msgs.msg import PoseStamped
from ltl_rl_msgs.msg import Labels
from rclpy.time import Time

from ...driving.observation import Observation
from ...driving.reasons import Cause, Reason
from ...driving.transforms import MAX_COORDINATE
from ..task_node import OBSERVATIONS, TaskNode


class ObservationPublisher:
    def __init__(self, node: TaskNode) -> None:
        self._node, self._nanoseconds = node, 0
        self._poses = node.create_publisher(PoseStamped, "pose", OBSERVATIONS)
        self._labels = node.create_publisher(Labels, "labels", OBSERVATIONS)

    def publish(self, observation: Observation) -> None:
        """The pose is the centre of the observation's cell. Stamps never repeat, even if the clock stands."""
        node, pose = self._node, PoseStamped()
        self._nanoseconds = max(self._nanoseconds + 1, node.get_clock().now().nanoseconds)
        pose.header.stamp = Time(nanoseconds=self._nanoseconds).to_msg()
        pose.header.frame_id = node.settings.robot.map_frame
        pose.pose.position.x, pose.pose.position.y = node.grid.centre(*observation.place)
        labels = Labels(
            header=pose.header, run=observation.run, move=observation.sequence, names=sorted(observation.labels)
        )
        labels.underway, labels.simulated = observation.underway, node.simulated
        labels.jumped, labels.site = observation.jumped, observation.site
        self._poses.publish(pose)
        self._labels.publish(labels)


class ObservationSubscriber:
    """Pairs labels with their pose, whichever comes first. An observation with no pose on a free cell is lost."""

    def __init__(self, node: TaskNode, hear: Callable[[Observation], None]) -> None:
        self._node, self._hear = node, hear
        self._places: dict[tuple[int, int], tuple[int, int]] = {}
        self._waiting: deque[Labels] = deque(maxlen=OBSERVATIONS.depth)
        self._waiting_since = 0.0
        self._newest: Labels | None = None  # Of those paired. The pose of a repeat may be long forgotten.
        node.create_subscription(PoseStamped, "pose", self._on_pose, OBSERVATIONS)
        node.create_subscription(Labels, "labels", self._on_labels, OBSERVATIONS)

    @property
    def fault(self) -> Reason | None:
        if self._waiting and time.monotonic() - self._waiting_since > self._node.settings.robot.planner_timeout:
            text = f"the labels of move {self._waiting[0].move} have no pose with their stamp on a free cell"
            return Reason(Cause.POSE_INVALID, text)
        return None

    def _on_pose(self, pose: PoseStamped) -> None:
        grid, point = self._node.grid, pose.pose.position
        if (
            abs(point.x) + abs(point.y) < MAX_COORDINATE
            and grid.number(*(place := grid.place_at(point.x, point.y))) >= 0
        ):
            self._places[_stamp(pose)] = place
            if len(self._places) > 2 * OBSERVATIONS.depth:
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
            place, names = self._places[_stamp(labels)], frozenset(labels.names)
            self._hear(Observation(labels.run, labels.move, place, names, labels.underway, labels.jumped, labels.site))


def _stamp(message: PoseStamped | Labels) -> tuple[int, int]:
    return message.header.stamp.sec, message.header.stamp.nanosec
