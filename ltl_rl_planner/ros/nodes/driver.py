"""The driver: from the planner's routes and moves to velocities, or to Nav2 goals. It has watchdogs of its own."""

import time
from argparse import Namespace

from geometry_msgs.msg import PoseWithCovarianceStamped
from ltl_rl_msgs.msg import Action
from std_msgs.msg import UInt64

from ...driving.motion import JumpWatch, MotionWatch
from ...driving.navigation.pilot import Pilot
from ...driving.peers import Peers
from ...driving.reasons import Cause, Reason
from ...driving.route import Route
from ...driving.steering import Leg, Pose, ProgressWatch
from ...progress import Jobs
from ...task.site import Site
from ..adapters.health import HealthPublisher
from ..adapters.nav2 import Nav2Output
from ..adapters.poses import PINNED, pose_source, set_pose
from ..adapters.routes import PathPublisher, RouteSubscriber
from ..adapters.scans import ScanSource
from ..adapters.servers import GoalBrake
from ..adapters.velocity import VelocityOutput
from ..launch.lifetime import Lifetime
from ..task_node import HEARTBEAT, TaskNode


class Driver(TaskNode):
    def __init__(self, name: str, options: Namespace, lifetime: Lifetime) -> None:
        super().__init__(name, options, lifetime)
        lifetime.stay_awake()
        robot, self._jobs = self.settings.robot, Jobs()
        self._motion, self._jumps = MotionWatch(robot.max_motion_error), JumpWatch(robot)
        self._progress = ProgressWatch(robot.progress_timeout, self.grid.cell_size)
        self._planners = Peers("planner", robot.planner_timeout)
        self._pilot = Pilot(self.site, self._jobs.start)
        self._poses, self._health = pose_source(self, self._on_pose), HealthPublisher(self, "driver")
        self._scans = ScanSource(self, self._poses.tree, self._pilot.see)
        self._action, self._routes = Action(name=Action.HALT), dict[int, Route | None]()
        self._jump: Reason | None = None
        self._yielded = False
        # A fault stands until the planner has answered it with a halt. So a new driver never joins a move in progress.
        self._tripped: Reason | None = Reason(Cause.NODE_SILENT, "the driver has just started")
        blocked = self.create_publisher(UInt64, "blocked", 10)
        self._matched = self.create_publisher(PoseWithCovarianceStamped, "matched_pose", 10)
        self._output: VelocityOutput | Nav2Output
        if robot.drive == "nav2":
            self._output = Nav2Output(self, self._pilot, self._motion, lambda move: blocked.publish(UInt64(data=move)))
        else:
            self._output = VelocityOutput(self, self._pilot, self._motion)
        self.create_subscription(Action, "action", self._on_action, 10)
        self._route_subscriber, self._goals = RouteSubscriber(self, self._on_route), GoalBrake(self)
        if self.site.floor:
            PathPublisher(self, self._pilot.path)
        self.every(HEARTBEAT / self.pace, self._drive)

    def adopt(self, site: Site) -> None:
        super().adopt(site)
        self._pilot.adopt(site)
        self._jumps.allow(site.settings.robot.max_speed)
        self._route_subscriber.read()

    def _on_pose(self, pose: Pose, taken_at: float) -> None:
        driven = (
            isinstance(self._output, VelocityOutput) and self._action.name != Action.HALT and not self._action.yields
        )
        self._jump = self._jumps.observe(pose[:2], taken_at, driven)
        self._motion.observe(self._pilot.localiser.observe(pose, taken_at), taken_at)

    def _on_route(self, number: int, route: Route | None) -> None:
        self._routes = {number: route}

    def _on_action(self, action: Action) -> None:
        if self.is_ours(action):
            halting = action.name == Action.HALT and self._action.name != Action.HALT
            self._action = action
            self._planners.hear(action.planner, time.monotonic())
            if halting:
                self._drive()

    def _drive(self) -> None:
        action, pose = self._action, self._poses.pose
        leg = Leg(*((point.x, point.y) for point in (action.origin, action.target, action.horizon)))
        halted = action.name not in self.site.world.actions
        # A policy may also wait for a signal by aiming at a wall.
        waiting = action.name == "STAY" or (leg.origin == leg.target and bool(self.site.world.signals))
        fault = self._fault(None if halted or waiting or self._pilot.hold else leg)
        self._tripped = fault if halted else self._tripped or fault
        if halted or self._tripped or pose is None:
            self._output.stop(in_touch=not self._poses.fault)
            self._goals.cancel(action)
            self._motion.reset()
            self._pilot.stop()
        elif action.doing in self.settings.actions and self.settings.actions[action.doing].calls:
            if not (action.yields and self._yielded):  # The last word before a server has the base is a zero.
                self._output.stop(in_touch=True)
            self._motion.reset()
            self._pilot.stop()
        else:
            self._output.follow(action.move, leg, self._routes.get(action.route), pose)
            if (localiser := self._pilot.localiser).matched:
                message = self.stamp(PoseWithCovarianceStamped())
                set_pose(message.pose.pose, localiser.pose)
                message.pose.covariance[[0, 7]] = (
                    PINNED if localiser.pinned else self.settings.robot.max_motion_error
                ) ** 2
                self._matched.publish(message)
        self._yielded = action.yields
        self._health.report(self._tripped or self._pilot.hold)

    def _fault(self, leg: Leg | None) -> Reason | None:
        now = time.monotonic()
        stall = self._progress.fault(self._poses.pose, leg, now)
        return (
            self.suspension
            or self._planners.fault(now)
            or self._poses.fault
            or self._output.fault
            or self._scans.fault
            or self._jump
            or self._motion.fault
            or self._pilot.localiser.fault
            or stall
        )

    def close(self) -> None:
        self._output.stop(in_touch=True)
        self._goals.cancel(self._action)
        self._health.report(Reason(Cause.NODE_SILENT, "the driver was shut down"))
        self._output.close()
