"""The driver: from the planner's moves to velocities, or to Nav2 goals. It has watchdogs of its own."""

import math
import time
from argparse import Namespace

from ltl_rl_msgs.msg import Action
from std_msgs.msg import UInt64

from ..driving.steering import Leg, ProgressWatch, Steering
from ..task.site import Site
from .health import Health
from .nav2 import Nav2Output
from .poses import PoseSource
from .task_node import HEARTBEAT, TaskNode
from .velocity import VelocityOutput


class Driver(TaskNode):
    def __init__(self, name: str, site: Site, options: Namespace) -> None:
        super().__init__(name, site, options)
        self._robot = robot = self.settings.robot
        self._poses, self._health = PoseSource(self), Health(self, "driver")
        self._steering, self._progress = Steering(robot), ProgressWatch(robot.progress_timeout, self.grid.cell_size)
        self._action, self._heard_at, self._steered_at = Action(name=Action.HALT), -math.inf, time.monotonic()
        self._tripped = ""  # A fault stands until the planner has answered it with a halt.
        self._closing = False
        blocked = self.create_publisher(UInt64, "blocked", 10)
        self._output: VelocityOutput | Nav2Output
        if robot.drive == "nav2":
            self._output = Nav2Output(self, lambda move: blocked.publish(UInt64(data=move)))
        else:
            self._output = VelocityOutput(self)
            self._output.arm()  # A driver that was killed may have left the base moving.
        self.create_subscription(Action, "action", self._on_action, 1)
        self.every(HEARTBEAT, self._drive)

    def _on_action(self, action: Action) -> None:
        if self.is_ours(action):
            halting = action.name == Action.HALT and self._action.name != Action.HALT
            self._action, self._heard_at = action, time.monotonic()
            if halting:
                self._drive()

    def _drive(self) -> None:
        now, action, pose, output = time.monotonic(), self._action, self._poses.pose, self._output
        seconds, self._steered_at = min(now - self._steered_at, 2 * HEARTBEAT), now
        leg = Leg(*((point.x, point.y) for point in (action.origin, action.target, action.horizon)))
        halted = action.name not in self.site.world.actions
        fault = self._fault(now, None if halted or action.name == "STAY" else leg)
        self._tripped = fault if halted else self._tripped or fault
        if halted or self._tripped or pose is None:
            self._steering.stop()
            if isinstance(output, Nav2Output):
                output.stop()
            else:
                output.stop(in_touch=not self._poses.fault)
        elif isinstance(output, Nav2Output):
            output.follow(action.move, leg)
        else:
            self._steering.steer(pose, leg, seconds)
            output.send(self._steering.speed, self._steering.turn_rate)
        self._health.report(self._tripped)

    def _fault(self, now: float, leg: Leg | None) -> str:
        stalled = self._progress.stalled(self._poses.pose, leg, now)
        if self._closing:
            return "the driver was shut down"
        if now - self._heard_at > self._robot.planner_timeout:
            return "the planner is silent"
        if stalled:
            return f"the robot made no progress for {self._robot.progress_timeout:g} s"
        return self._poses.fault or (self._output.fault if isinstance(self._output, Nav2Output) else "")

    def close(self) -> None:
        self._closing = True
        self._drive()
        self._output.close()
