"""The labeller: from a real robot's pose and sensors to one pose and one set of labels for each move."""

import time
from argparse import Namespace
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ltl_rl_msgs.msg import Action
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Bool, UInt64

from ..documents import validate
from ..driving.labelling import Labelling
from ..driving.mission import Letter
from ..driving.steering import Pose
from ..errors import InputError, blame
from ..files import require_folder
from ..task.schema import SignalSettings
from ..task.site import Site
from ..world.experience import Experience
from .health import Health
from .letters import LetterPublisher
from .poses import PoseSource
from .task_node import HEARTBEAT, LATCHED, TaskNode

_SAVE_PERIOD = 10.0  # Seconds.


def signal_topic(node: TaskNode, name: str) -> str:
    """A simulated base never speaks on a real sensor's topic."""
    if node.simulated:
        return f"simulated_signal_{node.site.world.signals.index(name)}"
    with blame(f"{node.site.source}: signals.{name}"):
        return validate(SignalSettings, {"topic": node.settings.signals[name].topic or name}).topic


class Labeller(TaskNode):
    def __init__(self, name: str, site: Site, options: Namespace) -> None:
        super().__init__(name, site, options)
        self._labelling, self._letters, self._health = Labelling(site), LetterPublisher(self), Health(self, "labeller")
        self._poses = PoseSource(self, self._on_pose)
        for signal in self.settings.signals:
            self._subscribe(signal)
        self.create_subscription(Action, "action", self._on_action, 10)
        self.create_subscription(UInt64, "blocked", lambda move: self._publish(self._labelling.blocked(move.data)), 10)
        self.every(HEARTBEAT, self._beat)
        self._record, self._recorded = self.settings.robot.record, Experience()
        self._saver = ThreadPoolExecutor(1)  # A slow disk must not hold up the pose.
        if self._record:
            require_folder(Path(self._record).parent)
            if Path(self._record).exists():
                self._recorded = Experience.load(self._record, site.world)
        self.every(_SAVE_PERIOD, self._save)

    def _subscribe(self, name: str) -> None:
        signal, topic = self._labelling.signals[name], signal_topic(self, name)
        quality = LATCHED if self.settings.signals[name].latched else qos_profile_sensor_data
        if self.settings.signals[name].type == "battery":
            self.create_subscription(
                BatteryState, topic, lambda state: signal.set_charge(state.percentage, time.monotonic()), quality
            )
        else:
            self.create_subscription(Bool, topic, lambda value: signal.set(value.data, time.monotonic()), quality)

    def _on_pose(self, pose: Pose) -> None:
        letters = self._labelling.see(pose.x, pose.y)
        if fault := self._labelling.fault(time.monotonic()):
            self._health.report(fault)
        self._publish(letters)

    def _on_action(self, action: Action) -> None:
        if self.is_ours(action) and action.run == self._labelling.run:
            self._labelling.command(action.move, action.name, action.guarded, action.begun, time.monotonic())

    def _beat(self) -> None:
        self._health.report(self._poses.fault or self._labelling.fault(time.monotonic()))
        if not self._poses.fault:
            self._publish(self._labelling.tick(time.monotonic()))

    def _publish(self, letters: Iterable[Letter]) -> None:
        for letter in letters:
            self._letters.publish(letter)

    def _save(self) -> None:
        new = self._labelling.take_experience()
        if self._record and new.samples:
            self._recorded += new
            self._saver.submit(self._write, self._recorded)

    def _write(self, experience: Experience) -> None:
        try:
            experience.save(self._record, self.site.world)
        except InputError as error:
            self.log.error(f"The robot's moves are not saved: {error}")

    def close(self) -> None:
        self._health.report("the labeller was shut down")
        self._save()
        self._saver.shutdown()
