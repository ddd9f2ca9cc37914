"""Whole legs as goals of Nav2's controller server.

`FollowPath` leaves out Nav2's planner and behaviour tree. So the path is the one that keeps to the task, a new one
takes over within a control cycle, and no recovery reverses into a hazard.
"""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionClient
from rclpy.qos import qos_profile_sensor_data

from ...driving.motion import MotionWatch
from ...driving.navigation.pilot import Pilot
from ...driving.reasons import Cause, Reason
from ...driving.route import KEEP_OUT, Route
from ...driving.steering import Leg, Pose
from ...driving.tracking import margin
from ...errors import InputError
from ..task_node import LATCHED, TaskNode
from .routes import occupancy_grid, path_message
from .velocity import TWISTS

_SETTLING = 0.5  # Seconds, after a goal ends, for the labeller to see the robot arrive.
_REFRESH = 1.0  # Seconds between paths round obstacles, as in Nav2's stock tree.
_STATION_TOLERANCE = 0.05  # Metres, and radians.
_SPACING = 0.05  # Metres between a path's poses.


class Nav2Output:
    def __init__(self, node: TaskNode, pilot: Pilot, motion: MotionWatch, on_blocked: Callable[[int], None]) -> None:
        # Nav2 stops its tolerance short of a goal. Aiming past the centre still brings the robot into the cell.
        robot, size = node.settings.robot, node.grid.cell_size
        self._overshoot = max(0, robot.goal_tolerance / size + margin(robot.hysteresis, size) - 0.4)
        if self._overshoot >= 0.5 and not node.site.floor:
            raise InputError(
                f"robot.goal_tolerance: Nav2 would stop before it enters a cell of {size:g} m. "
                f"Set this key and Nav2's xy_goal_tolerance to {size / 2:g}, or use a larger world.cell_size"
            )
        if node.site.stations and robot.goal_tolerance > _STATION_TOLERANCE:
            raise InputError(
                f"regions.{min(node.site.stations)}.yaw: Nav2 would stop too far off. Set robot.goal_tolerance, and "
                f"Nav2's xy_goal_tolerance and yaw_goal_tolerance, to {_STATION_TOLERANCE:g}"
            )
        try:
            from nav2_msgs.action import FollowPath
            from nav2_msgs.msg import CostmapFilterInfo, SpeedLimit
        except ImportError:
            raise InputError(
                "robot.drive: `nav2` needs the ROS package nav2_msgs. Install it, or use cmd_vel"
            ) from None
        self._node, self._pilot, self._on_blocked, self._type = node, pilot, on_blocked, FollowPath
        self._client = ActionClient(node, FollowPath, "follow_path")
        self._masks = node.create_publisher(OccupancyGrid, "task_keepout_mask", LATCHED)
        keepout = CostmapFilterInfo(type=0, filter_mask_topic=self._masks.topic_name, base=0.0, multiplier=1.0)
        node.create_publisher(CostmapFilterInfo, "task_keepout_info", LATCHED).publish(node.stamp(keepout))
        self._limits, self._limit = node.create_publisher(SpeedLimit, "speed_limit", 10), SpeedLimit()
        self._wanted: tuple[object, ...] | None = None  # What the newest goal is for.
        self._masked: Route | None = None
        self._handle: Any = None
        self._sent_at, self._ended_at = -math.inf, math.inf
        self._unanswered, self._rejected = 0, False
        self._motion, self._velocities = motion, None

    @property
    def fault(self) -> Reason | None:
        if not self._client.server_is_ready():
            return Reason(Cause.NAV2_UNAVAILABLE, "Nav2's follow_path is not available")
        if self._rejected:
            text = "Nav2 rejected the goal, as it does while it is inactive. Check its lifecycle manager"
            return Reason(Cause.NAV2_UNAVAILABLE, text)
        return None

    def follow(self, move: int, leg: Leg, route: Route | None, pose: Pose) -> None:
        """Call it on every heartbeat. A new goal replaces the last, as Nav2 does it."""
        self._listen_to_velocities()
        pilot, now = self._pilot, time.monotonic()
        pilot.look(leg, route, self._node.seconds())
        self._limit_speed(pilot.speed_limit(leg))
        ended = now - self._ended_at > _SETTLING
        if leg.origin == leg.target or pilot.hold or (self._node.site.floor and not pilot.plan):
            self.stop()
        elif route:
            if route is not self._masked:
                self._masked = route
                self._masks.publish(occupancy_grid(self._node, route.cells == KEEP_OUT))
            wanted = self._wanted or (None, None)
            if ended or wanted[0] is not route or (wanted[1] is not pilot.plan and now - self._sent_at > _REFRESH):
                point, yaw = self._node.site.stations.get(route.station, (None, None))
                path = pilot.path_past_the_goal(self._node.settings.robot.goal_tolerance * (point is None))[::2]
                self._send((route, pilot.plan), path if point is None else np.append(path, point), yaw)
        elif (move, leg) != self._wanted:
            begin, past = complex(*leg.origin), complex(*leg.beyond_target(self._overshoot)) - complex(*leg.target)
            end = complex(*leg.horizon) + past
            self._send((move, leg), np.linspace(begin, end, 1 + math.ceil(abs(end - begin) / _SPACING)))
        elif ended:  # Whatever the goal's status, the robot is still in its cell.
            self._ended_at = math.inf
            self._on_blocked(move)

    def _limit_speed(self, limit: float) -> None:
        """Only for a slow region or an edit. Otherwise Nav2 has its own limit, which 0 restores."""
        limit = round(limit, 2) if limit < self._node.file_site.settings.robot.max_speed else 0.0
        if limit != self._limit.speed_limit:
            self._limit.speed_limit = limit
            self._limits.publish(self._node.stamp(self._limit))

    def _send(self, wanted: tuple[object, ...], path: np.ndarray, yaw: float | None = None) -> None:
        if len(path) < 2:
            return self.stop()
        self._wanted, self._sent_at, self._ended_at = wanted, time.monotonic(), math.inf
        goal = self._type.Goal(path=path_message(self._node, path, yaw))
        self._ask(self._client.send_goal_async(goal), lambda handle: self._on_accepted(wanted, handle))

    def stop(self, in_touch: bool = True) -> None:
        handle, self._handle, self._wanted, self._rejected = self._handle, None, None, False
        if handle:
            self._ask(handle.cancel_goal_async(), lambda _: None)

    def close(self) -> None:
        """Cancel, and wait for Nav2 to hear it. A goal still on its way is cancelled when it is accepted."""
        self.stop()
        deadline = time.monotonic() + 1
        while self._unanswered and time.monotonic() < deadline:
            self._node.executor.spin_once(0.02)
        self._client.destroy()

    def _listen_to_velocities(self) -> None:
        """What Nav2 commands is held against the pose, as the driver's own commands would be. Either type serves."""
        node, topic = self._node, self._node.settings.robot.cmd_vel_topic
        for publisher in [] if self._velocities else node.get_publishers_info_by_topic(node.resolve_topic_name(topic)):
            if kind := TWISTS.get(publisher.topic_type):
                self._velocities = node.create_subscription(kind, topic, self._on_velocity, qos_profile_sensor_data)
                return

    def _on_velocity(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        if math.isfinite(twist.linear.x + twist.linear.y + twist.angular.z):
            self._motion.command(complex(twist.linear.x, twist.linear.y), twist.angular.z, self._node.seconds())
            self._pilot.localiser.speed = twist.linear.x

    def _ask(self, future: Any, on_answer: Callable[..., None]) -> None:
        def answered(done: Any) -> None:
            on_answer(done.result())
            self._unanswered -= 1

        self._unanswered += 1
        future.add_done_callback(answered)

    def _on_accepted(self, wanted: tuple[object, ...], handle: Any) -> None:
        if not handle.accepted:
            self._rejected |= wanted is self._wanted
        elif wanted is not self._wanted:
            self._ask(handle.cancel_goal_async(), lambda _: None)
        else:
            self._handle = handle
            handle.get_result_async().add_done_callback(lambda _: self._on_ended(wanted))

    def _on_ended(self, wanted: tuple[object, ...]) -> None:
        if wanted is self._wanted:
            self._ended_at = time.monotonic()
