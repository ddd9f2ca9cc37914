"""Gazebo's transport as lines of JSON on standard input and output, until the input ends.

Gazebo's own Python runs this file, since its bindings need not fit ROS's. So it imports nothing of this package.
"""

import json
import os
import sys
import threading
from typing import Any

from gz.msgs.boolean_pb2 import Boolean
from gz.msgs.laserscan_pb2 import LaserScan
from gz.msgs.odometry_pb2 import Odometry
from gz.msgs.pose_pb2 import Pose
from gz.msgs.twist_pb2 import Twist
from gz.transport import Node

_REPLY_MILLISECONDS = 5000


class Relay:
    def __init__(self, world: str) -> None:
        self._world, self._node, self._lock = world, Node(), threading.Lock()
        self._velocities = self._node.advertise("/cmd_vel", Twist)
        self._output = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # Whatever Gazebo's libraries print stays out of the stream.

    def listen(self) -> None:
        self._node.subscribe(Odometry, "/true_pose", self._on_pose)
        self._node.subscribe(LaserScan, "/scan", self._on_scan)

    def drive(self, speed: float, turn_rate: float) -> None:
        self._velocities.publish(Twist(linear={"x": speed}, angular={"z": turn_rate}))

    def move(self, name: str, x: float, y: float, z: float) -> None:
        pose = Pose(name=name, position={"x": x, "y": y, "z": z}, orientation={"w": 1})
        answered, reply = self._node.request(f"/world/{self._world}/set_pose", pose, Pose, Boolean, _REPLY_MILLISECONDS)
        if not (answered and reply.data):
            raise TimeoutError(f"Gazebo did not move '{name}'. The world needs the UserCommands system")

    def _on_pose(self, message: Any) -> None:
        point, turn = message.pose.position, message.pose.orientation
        self._write("pose", message, point.x, point.y, [turn.x, turn.y, turn.z, turn.w])

    def _on_scan(self, message: Any) -> None:
        limits = message.angle_min, message.angle_max, message.range_min, message.range_max
        self._write("scan", message, *limits, list(message.ranges))

    def _write(self, kind: str, message: Any, *values: object) -> None:
        stamp = message.header.stamp
        with self._lock:
            try:
                print(json.dumps([kind, stamp.sec * 10**9 + stamp.nsec, *values]), file=self._output, flush=True)
            except BrokenPipeError:
                os._exit(0)


if __name__ == "__main__":
    relay = Relay(sys.argv[1])
    try:
        for command, *arguments in map(json.loads, sys.stdin):
            getattr(relay, command)(*arguments)
    except TimeoutError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # Gazebo's threads would go on calling into an interpreter that is shutting down.
