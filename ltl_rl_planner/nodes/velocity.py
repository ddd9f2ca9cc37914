"""The base's velocity topic, as `Twist` or `TwistStamped`."""

import time

from geometry_msgs.msg import Twist, TwistStamped

from .task_node import TaskNode

_STOPS = 20  # Zeros to send, one for each heartbeat. After them the topic is left free, for a joystick.


class VelocityOutput:
    def __init__(self, node: TaskNode) -> None:
        robot = node.settings.robot
        self._node, self._stamped, self._stops_due = node, robot.enable_stamped_cmd_vel, 0
        self._has_driven, self._listeners = False, 0
        self._publisher = node.create_publisher(TwistStamped if self._stamped else Twist, robot.cmd_vel_topic, 10)

    def send(self, speed: float, turn_rate: float) -> None:
        self.arm()
        self._has_driven = True
        self._publish(speed, turn_rate)

    def arm(self) -> None:
        """Note that the base may be moving."""
        self._stops_due = _STOPS

    def stop(self, in_touch: bool = True) -> None:
        """Call it on every heartbeat while the robot must stand.

        A zero that the base cannot hear stops nothing. So they go on while the robot is out of touch, and
        begin again for a subscriber that is new.
        """
        before, self._listeners = self._listeners, self._publisher.get_subscription_count()
        if self._has_driven and self._listeners > before:
            self.arm()
        if self._stops_due:
            self._stops_due -= self._listeners > 0 and (in_touch or not self._has_driven)
            self._publish(0.0, 0.0)

    def close(self) -> None:
        """A last stop, repeated for a best-effort subscriber."""
        for _ in range(3 if self._stops_due else 0):
            self._publish(0.0, 0.0)
            time.sleep(0.02)

    def _publish(self, speed: float, turn_rate: float) -> None:
        twist = Twist()
        twist.linear.x, twist.angular.z = float(speed), float(turn_rate)
        frame = self._node.settings.robot.base_frame
        self._publisher.publish(self._node.stamp(TwistStamped(twist=twist), frame) if self._stamped else twist)
