"""The labeller's, the planner's and the driver's classes round the simulated base, in one process and with no clock."""

from collections import Counter
from concurrent.futures import Future

import numpy as np

from ltl_rl_planner import train
from ltl_rl_planner.driving import lidar
from ltl_rl_planner.driving.acting import PlayedServers
from ltl_rl_planner.driving.base import Base, Velocity
from ltl_rl_planner.driving.labelling import Labelling
from ltl_rl_planner.driving.lookahead import guard, straight_run
from ltl_rl_planner.driving.mission import Mission
from ltl_rl_planner.driving.motion import MotionWatch
from ltl_rl_planner.driving.navigation.pilot import Pilot
from ltl_rl_planner.driving.navigation.scans import Scan
from ltl_rl_planner.driving.reasons import Cause
from ltl_rl_planner.driving.routing import Routes
from ltl_rl_planner.driving.steering import Leg, Pose, ProgressWatch
from ltl_rl_planner.task.site import load_site
from ltl_rl_planner.task.task import task_at

TICK = 0.05


def at_once(function, *arguments):
    future = Future()
    future.set_result(function(*arguments))
    return future


class Rehearsal:
    """Change `discs` to move obstacles. `track` has the time, true x and y, speed and laps of each tick."""

    def __init__(self, file, changes=(), seed=0, yaw=0.0, servers=None):
        self.site = site = load_site([file], dict(changes))
        settings, robot = site.settings, site.settings.robot
        start = settings.world.start_position or site.world.grid.centre(*site.world.grid.places[site.world.start])
        self.base, self.random = Base(settings.base, Pose(*start, yaw), seed), np.random.default_rng(seed)
        self.labelling, self.routes, self.pilot = Labelling(site, robot), Routes(), Pilot(site, at_once)
        self.motion = MotionWatch(robot.max_motion_error)
        self.progress = ProgressWatch(robot.progress_timeout, site.world.grid.cell_size)
        self.mission = Mission(
            site, 0, False, clock=lambda: self.now, servers=servers or PlayedServers(settings, lambda: self.now)
        )
        self.ticks, self.discs, self.pinned = 0, [], None
        self.track, self.labels, self.holds, self.gaps = [], [], Counter(), [np.inf]
        self.signals = dict.fromkeys(settings.signals, False)
        self.mission.offer(train(task_at(site)).policy)

    @property
    def now(self):
        return self.ticks * TICK

    @property
    def laps(self):
        return self.mission.monitor.laps if self.mission.monitor else 0

    @property
    def positions(self):
        return np.array(self.track)[:, 1:3]

    def run(self, until, seconds=600):
        """Until the condition holds, the robot needs a person or is done, or the time is up. It gives the status."""
        end = self.now + seconds
        while (
            self.now < end and not until() and (not self.ticks or self.mission.status.state in ("running", "holding"))
        ):
            self.tick()
        return self.mission.status

    def edit(self, site):
        self.site = site
        self.mission.edit(site)
        self.labelling.adopt(site)
        self.pilot.adopt(site)

    def tick(self):
        self.ticks += 1
        now, base, pilot, mission = self.now, self.base, self.pilot, self.mission
        base.advance(now, TICK, charging=False)
        truth, pose, discs = self.pinned or base.pose, base.measured_pose(), np.reshape(self.discs, (-1, 3))
        self.motion.observe(pilot.localiser.observe(pose, now), now)
        if self.site.settings.robot.scan_topic and self.ticks % 4 == 1:
            ranges = lidar.ranges(self.site.floor and self.site.floor.pixels, discs, truth, self.random)
            pilot.see(Scan.read(ranges, lidar.LIMITS, lidar.ANGLES, np.full(len(ranges), now), np.eye(4)))
        for name, value in self.signals.items():
            self.labelling.signals[name].set(value, now)
        observations = self.labelling.see(pose.x, pose.y, now, pose.yaw) + self.labelling.tick(now)
        if pilot.localiser.matched:
            observations += self.labelling.see_matched(pilot.localiser.pose, pilot.localiser.pinned, now)
        for observation in observations:
            mission.observe(observation)
            self.labels.append((observation.labels, truth[:2]))
        mission.report("labeller", self.labelling.fault(now))
        mission.beat()
        self._drive(pose)
        base.command(Velocity(pilot.steering.speed, pilot.steering.turn_rate), now)
        self.track.append((now, truth.x, truth.y, pilot.steering.speed, self.laps))
        if len(discs) and pilot.steering.speed:
            self.gaps.append((np.hypot(*(discs[:, :2] - truth[:2]).T) - discs[:, 2]).min())
        if mission.status.state == "holding":
            self.holds[mission.status.cause.value] += TICK

    def _drive(self, pose):
        mission, pilot, world = self.mission, self.pilot, self.site.world
        job, action = mission.job, mission.action
        shut = mission.status.cause is Cause.WAY_SHUT
        self.labelling.follow(
            route := self.site.floor and self.routes.current(self.site, job, action is not None, shut)
        )
        if action is None:
            self.motion.reset()
            return pilot.stop()
        monitor, here, name = job.guide, job.here, world.actions[min(action, len(world.actions) - 1)]
        guarded = guard(monitor.policy, monitor.automaton_state, here, action, world.encoding)
        self.labelling.command(here.sequence, name, guarded, True, self.now)
        self.labelling.yields = bool(job.performance and job.performance.yields)
        if job.performance and job.performance.settings.calls:
            self.motion.reset()
            return pilot.stop()
        run = straight_run(monitor.policy, monitor.automaton_state, here, action)
        leg = Leg(*(world.grid.centre(*place) for place in (*run[:2], run[-1])))
        pilot.drive(leg, route, pose, self.now, TICK)
        self.motion.command(pilot.steering.speed, pilot.steering.turn_rate, self.now)
        stall = self.progress.fault(pose, None if pilot.hold or leg.origin == leg.target else leg, self.now)
        mission.report("driver", self.motion.fault or pilot.localiser.fault or stall or pilot.hold)
