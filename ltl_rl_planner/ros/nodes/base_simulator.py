"""A small differential-drive robot, with noisy wheels and pose, a lidar, a battery, and the task's signals."""

import array
import math
from argparse import Namespace
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import BatteryState, LaserScan
from std_msgs.msg import Bool

from ...driving import lidar
from ...driving.base import Base, Velocity
from ...driving.steering import Pose
from ...world.simulator import Simulator
from ..adapters.poses import set_pose
from ..adapters.scans import scan_topic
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
        self._base, self._advanced_at = Base(settings.base, Pose(x, y, 0.0), settings.training.seed), self.seconds()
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
        self.every(_PERIOD / self.pace, self._advance)
        self.every(self.grid.cell_size / robot.max_speed / self.pace, self._flip_signals)
        self.every(0.2, self._publish_signals)
        if topic := scan_topic(self):
            self._scans = self.create_publisher(LaserScan, topic, qos_profile_sensor_data)
            self._random = np.random.default_rng([settings.training.seed, 6])
            self.every(lidar.PERIOD / self.pace, self._scan)

    @property
    def _cell(self) -> int:
        return self.grid.number(*self.grid.place_at(*self._base.pose[:2]))

    def _scan(self) -> None:
        """A layout's walls are not drawn to scale, so there it sees only `base.obstacles`."""
        message = self.stamp(LaserScan(angle_increment=float(lidar.ANGLES[1])), self.settings.robot.base_frame)
        message.angle_max, (message.range_min, message.range_max) = float(lidar.ANGLES[-1]), lidar.LIMITS
        pixels, discs = (
            self.site.floor.pixels if self.site.floor else None,
            np.reshape(self.settings.base.obstacles, (-1, 3)),
        )
        message.ranges = array.array("f", lidar.ranges(pixels, discs, self._base.pose, self._random))
        self._scans.publish(message)

    def _on_velocity(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        if math.isfinite(twist.linear.x + twist.angular.z):
            self._base.command(Velocity(twist.linear.x, twist.angular.z), self.seconds())

    def _advance(self) -> None:
        now, cell = self.seconds(), self._cell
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
