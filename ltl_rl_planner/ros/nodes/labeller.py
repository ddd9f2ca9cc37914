"""The labeller: from a real robot's pose and sensors to one pose and one set of labels for each move."""

import math
import time
from argparse import Namespace
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from geometry_msgs.msg import PoseWithCovarianceStamped
from ltl_rl_msgs.msg import Action
from std_msgs.msg import UInt64

from ...driving.labelling import Labelling
from ...driving.lookahead import Guard
from ...driving.observation import Observation
from ...driving.reasons import Cause, Reason
from ...driving.steering import Pose
from ...errors import InputError
from ...storage.files import require_folder
from ...storage.locks import turn_at
from ...task.site import Site
from ...world.experience import Experience
from ..adapters.health import HealthPublisher
from ..adapters.observations import ObservationPublisher
from ..adapters.poses import PINNED, pose_source
from ..adapters.routes import RouteSubscriber
from ..adapters.signal_source import SignalSource
from ..launch.lifetime import Lifetime
from ..task_node import HEARTBEAT, TaskNode

_SAVE_PERIOD = 10.0  # Seconds.


class Labeller(TaskNode):
    def __init__(self, name: str, options: Namespace, lifetime: Lifetime) -> None:
        super().__init__(name, options, lifetime)
        lifetime.stay_awake()
        self._labelling = Labelling(self.site, self.settings_of("driver").robot)
        self._observations, self._health = ObservationPublisher(self), HealthPublisher(self, "labeller")
        self._poses = pose_source(self, self._on_pose)
        self._signals = [SignalSource(self, *each, self._tick) for each in self._labelling.signals.items()]
        self.create_subscription(Action, "action", self._on_action, 10)
        self.create_subscription(UInt64, "blocked", lambda move: self._publish(self._labelling.blocked(move.data)), 10)
        if self.site.floor:
            self.create_subscription(PoseWithCovarianceStamped, "matched_pose", self._on_matched, 10)
        self._routes = RouteSubscriber(self, lambda _, route: self._labelling.follow(route))
        self.every(HEARTBEAT, self._beat)
        self._record, self._unsaved = self.settings.robot.record, Experience()
        self._saver = ThreadPoolExecutor(1)  # A slow disk must not hold up the pose.
        if self._record:
            require_folder(Path(self._record).parent)
            self._recorded()
        self.every(_SAVE_PERIOD, self._save)

    def adopt(self, site: Site) -> None:
        super().adopt(site)
        self._labelling.adopt(site)
        self._routes.read()

    @property
    def _fault(self) -> Reason | None:
        return self.suspension or self._poses.fault or self._labelling.fault(time.monotonic())

    def _on_pose(self, pose: Pose, taken_at: float) -> None:
        observations = self._labelling.see(pose.x, pose.y, taken_at, pose.yaw)
        if fault := self._fault:
            self._health.report(fault)
        self._publish(observations)

    def _on_matched(self, message: PoseWithCovarianceStamped) -> None:
        (point, turn), pose = (message.pose.pose.position, message.pose.pose.orientation), self._poses.pose
        if pose and math.dist((point.x, point.y), pose[:2]) < 2 * self.settings.robot.max_motion_error:
            matched, precise = (
                Pose(point.x, point.y, 2 * math.atan2(turn.z, turn.w)),
                message.pose.covariance[0] <= PINNED**2,
            )
            self._publish(self._labelling.see_matched(matched, precise, self.seconds()))

    def _on_action(self, action: Action) -> None:
        if self.is_ours(action) and action.run == self._labelling.run:
            guard = Guard(list(action.guarded), list(action.guarded_signals))
            self._labelling.command(action.move, action.name, guard, action.begun, self.seconds())
            self._labelling.yields = action.yields

    def _beat(self) -> None:
        for signal in self._signals:
            signal.watch()
        self._health.report(self._fault)
        self._tick()

    def _tick(self) -> None:
        if not self._poses.fault:
            self._publish(self._labelling.tick(self.seconds()))

    def _publish(self, observations: Iterable[Observation]) -> None:
        for observation in observations:
            self._observations.publish(observation)

    def _save(self) -> None:
        new = self._labelling.take_experience()
        if self._record and (new.samples or self._unsaved.samples):
            self._saver.submit(self._write, new)

    def _recorded(self) -> Experience:
        return Experience.load(self._record, self.site.world) if Path(self._record).exists() else Experience()

    def _write(self, new: Experience) -> None:
        """Add to the file as it is now, since another robot may record there too. A failure is made up for later."""
        self._unsaved += new
        try:
            with turn_at(Path(self._record)):
                (self._recorded() + self._unsaved).save(self._record, self.site.world)
            self._unsaved = Experience()
        except InputError as error:
            self.log.error(f"The robot's moves are not saved yet: {error}")

    def close(self) -> None:
        self._health.report(Reason(Cause.NODE_SILENT, "the labeller was shut down"))
        self._save()
        self._saver.shutdown()
