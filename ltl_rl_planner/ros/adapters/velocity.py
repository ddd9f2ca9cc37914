"""The base's velocity topic, as `Twist` or `TwistStamped`."""

import time

from geometry_msgs.msg import Twist, TwistStamped

from ...driving.motion import MotionWatch
from ...driving.navigation.pilot import Pilot
from ...driving.reasons import Cause, Reason
from ...driving.route import Route
from ...driving.steering import Leg, Pose
from ...task.schema import RobotSettings
from ..task_node import HEARTBEAT, TaskNode

TWISTS = {"geometry_msgs/msg/Twist": Twist, "geometry_msgs/msg/TwistStamped": TwistStamped}
_STOPS = 20  # Zeros to send, one for each heartbeat. After them the topic is left free, for a joystick.


class VelocityPublisher:
    """It sends velocities, and goes on sending zeros until the base must have heard one."""

    def __init__(self, node: TaskNode, robot: RobotSettings) -> None:
        self._node, self._robot, self._stops_due = node, robot, 0
        self._has_driven, self._listeners = False, 0
        self._type = TwistStamped if robot.enable_stamped_cmd_vel else Twist
        self._publisher = node.create_publisher(self._type, robot.cmd_vel_topic, 10)

    @property
    def fault(self) -> Reason | None:
        if self._publisher.get_subscription_count():
            return None
        topic = self._publisher.topic_name
        for listener in self._node.get_subscriptions_info_by_topic(topic):
            if (wanted := TWISTS.get(listener.topic_type, self._type)) is not self._type:
                text = (
                    f"the subscriber of {topic} takes {wanted.__name__}, not {self._type.__name__}. "
                    f"Set `robot.enable_stamped_cmd_vel: {str(wanted is TwistStamped).lower()}`"
                )
                return Reason(Cause.BASE_NOT_LISTENING, text)
        return Reason(
            Cause.BASE_NOT_LISTENING, f"nothing listens on {topic}. Start the base, or set robot.cmd_vel_topic"
        )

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
        if self._type is TwistStamped:
            twist = self._node.stamp(TwistStamped(twist=twist), self._robot.base_frame)
        self._publisher.publish(twist)


class VelocityOutput(VelocityPublisher):
    """The driver's output with `drive: cmd_vel`. Nav2Output has the same `fault`, `follow`, `stop` and `close`."""

    def __init__(self, node: TaskNode, pilot: Pilot, motion: MotionWatch) -> None:
        super().__init__(node, node.settings.robot)
        self._pilot, self._motion, self._steered_at = pilot, motion, node.seconds()
        self.arm()  # A driver that was killed may have left the base moving.

    def follow(self, move: int, leg: Leg, route: Route | None, pose: Pose) -> None:
        """Call it on every heartbeat."""
        now, steering = self._node.seconds(), self._pilot.steering
        self._pilot.drive(leg, route, pose, now, min(max(now - self._steered_at, 0), 2 * HEARTBEAT) or HEARTBEAT)
        self._steered_at = now
        self.send(steering.speed, steering.turn_rate)
        self._motion.command(steering.speed, steering.turn_rate, now)
