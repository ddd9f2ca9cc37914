"""A small differential-drive robot, with noise on its wheels and its pose, a battery, and the task's signals."""

import math
import time
from argparse import Namespace
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from sensor_msgs.msg import BatteryState
from std_msgs.msg import Bool

from ...driving.base import Base, Velocity
from ...driving.steering import Pose
from ...world.simulator import Simulator
from ..adapters.poses import set_pose
from ..adapters.signal_source import signal_topic
from ..launch.lifetime import Lifetime
from ..task_node import LATCHED, TaskNode

_PERIOD = 0.025


class BaseSimulator(TaskNode):
    def __init__(self, name: str, options: Namespace, lifetime: Lifetime) -> None:
        super().__init__(name, options, lifetime)
        site = self.site
        settings, robot = self.settings, self.settings.robot
        x, y = settings.world.start_position or self.grid.centre(*self.grid.places[site.world.start])
        self._base, self._advanced_at = Base(settings.base, Pose(x, y, 0.0), settings.training.seed), time.monotonic()
        self._simulator = Simulator(site.world, site.dynamics, np.random.default_rng([settings.training.seed, 5]))
        self._valuation = 0
        self._poses = self.create_publisher(PoseStamped, robot.pose_topic, 10)
        self._truth = self.create_publisher(PoseStamped, "true_pose", 100)
        self._signals = {
            name: self.create_publisher(
                BatteryState if signal.type == "battery" else Bool, signal_topic(self, name), LATCHED
            )
            for name, signal in settings.signals.items()
        }
        kind = TwistStamped if robot.enable_stamped_cmd_vel else Twist
        self.create_subscription(kind, robot.cmd_vel_topic, self._on_velocity, 10)
        self.every(_PERIOD, self._advance)
        self.every(self.grid.cell_size / robot.max_speed, self._flip_signals)
        self.every(0.2, self._publish_signals)

    @property
    def _cell(self) -> int:
        return self.grid.number(*self.grid.place_at(*self._base.pose[:2]))

    def _on_velocity(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        if math.isfinite(twist.linear.x + twist.angular.z):
            self._base.command(Velocity(twist.linear.x, twist.angular.z), time.monotonic())

    def _advance(self) -> None:
        now, cell = time.monotonic(), self._cell
        chargers = [
            each.clears_at for each in self.settings.signals.values() if each.type == "battery" and each.clears_at
        ]
        charging = cell >= 0 and any(self.site.world.regions[name][cell] for name in chargers)
        self._base.advance(now, min(now - self._advanced_at, 4 * _PERIOD), charging)
        self._advanced_at = now
        for publisher, pose in (self._poses, self._base.measured_pose()), (self._truth, self._base.pose):
            message = self.stamp(PoseStamped())
            set_pose(message.pose, pose)
            publisher.publish(message)

    def _flip_signals(self) -> None:
        """Once in the time of a move, by the chances that training used. A battery follows its charge instead."""
        self._valuation = self._simulator.flip_signals(max(self._cell, 0), self._valuation)

    def _publish_signals(self) -> None:
        on = self.site.world.encoding.signals_on(self._valuation)
        for name, signal in self.settings.signals.items():
            charge = self.stamp(BatteryState(percentage=self._base.charge * (signal.full_scale or 1)))
            self._signals[name].publish(charge if signal.type == "battery" else Bool(data=name in on))
