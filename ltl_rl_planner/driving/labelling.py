"""From a real robot's positions and signals to exactly one observation for each move."""

import math
import secrets
from collections import Counter

import numpy as np

from ..task.schema import RobotSettings
from ..task.site import Site
from ..world.experience import Experience
from .lookahead import Guard
from .motion import JumpWatch
from .observation import Observation, Place
from .reasons import Reason
from .region_tracking import RegionTracker
from .route import Route
from .signals import Signal
from .steering import Pose
from .tracking import CellTracker

_MATCH_LASTS = 0.3  # Seconds without a matched pose, after which the pose itself is used.


class Labelling:
    """A move ends in another cell, when it is blocked, after a set time of standing, or on a guarded signal."""

    def __init__(self, site: Site, driver: RobotSettings) -> None:
        """`driver` has the settings as the driver reads them, since its speed tells travel from a jump."""
        self._site, self._world, robot = site, site.world, site.settings.robot
        self._grid, self._stay_seconds = site.world.grid, robot.stay_seconds
        self._tracker: CellTracker | RegionTracker = (
            RegionTracker(site) if site.floor else CellTracker(self._grid, robot.hysteresis)
        )
        self._jumps, self._matched_at = JumpWatch(driver), -math.inf
        # On a map a move can be held up for long, and a signal must not wait for its end.
        self._longest_move = (
            robot.stay_seconds + 2 * self._grid.cell_size / driver.max_speed if site.floor else math.inf
        )
        self._commands_velocity = driver.drive == "cmd_vel"
        self.signals = {name: Signal(name, settings) for name, settings in site.settings.signals.items()}
        self.run = secrets.randbits(64)
        self._last: Observation | None = None
        self._jump: Reason | None = None
        self._guard = Guard([], [])
        self._action: int | None = None  # Of the move in progress.
        self._since, self._begun, self._underway = 0.0, False, False
        self._edited = False
        self.yields = False  # A server is at work, so any motion is not the driver's.
        self._moves = Counter[tuple[int, int]]()

    def adopt(self, site: Site) -> None:
        """Take an edit. The next observation comes at once, and shows the planner that it has been heard."""
        self._site, self._world, self._edited = site, site.world, True
        self._jumps.allow(site.settings.robot.max_speed)
        if isinstance(self._tracker, RegionTracker):
            self._tracker.adopt(site)

    def fault(self, now: float) -> Reason | None:
        faults = self._jump, self._tracker.fault, *(signal.fault(now) for signal in self.signals.values())
        return next(filter(None, faults), None)

    def command(self, sequence: int, name: str, guard: Guard, begun: bool, now: float) -> None:
        """Hear the planner's answer to an observation. A name that is no action means that the robot is halted."""
        if self._last is None or sequence != self._last.sequence:
            return
        action = self._world.actions.index(name) if name in self._world.actions else None
        if action != self._action:
            self._action, self._since = action, now
        self._guard, self._begun = guard, begun
        self._underway |= begun

    def see(self, x: float, y: float, taken_at: float, yaw: float = 0.0) -> list[Observation]:
        """While the pose jumps there are none. Then there is one, for the cell where it landed."""
        driven = self._commands_velocity and self._action is not None and not self.yields
        self._jump = self._jumps.observe((x, y), taken_at, driven)
        if self._jump:
            self._tracker.forget()
            self._matched_at = -math.inf
            return []
        return [] if -1 < taken_at - self._matched_at < _MATCH_LASTS else self._track(Pose(x, y, yaw), False, taken_at)

    def see_matched(self, pose: Pose, precise: bool, taken_at: float) -> list[Observation]:
        """The driver's position, as its scan fits the map. While these come, they stand for the pose."""
        self._matched_at = taken_at
        return [] if self._jump or self._tracker.place is None else self._track(pose, precise, taken_at)

    def follow(self, route: Route | None) -> None:
        if isinstance(self._tracker, RegionTracker):
            self._tracker.route = route

    def _track(self, pose: Pose, precise: bool, taken_at: float) -> list[Observation]:
        landing, tracker = self._tracker.place is None, self._tracker
        if isinstance(tracker, CellTracker):
            entered = tracker.update(pose.x, pose.y, self._guard.cells)
        else:
            tracker.face(*pose, taken_at)
            entered = tracker.update(pose.x, pose.y, precise)
        if self._tracker.fault or landing:
            self._action = None  # It says nothing about the move.
        if self._last is None:
            return []
        if self._edited and not (entered or landing or tracker.fault):
            self._action, entered = None, [self._last.place]
        return [self._end_move(place, landing) for place in entered if not (landing and place == self._last.place)]

    def blocked(self, sequence: int) -> list[Observation]:
        return [self._end_move(self._last.place)] if self._last and sequence == self._last.sequence else []

    def tick(self, now: float) -> list[Observation]:
        """Those that time and signals bring: the first, the end of a wait, and a change that cannot wait."""
        if self._last is None:
            ready = not self._tracker.fault and all(signal.known for signal in self.signals.values())
            return [self._end_move(self._tracker.place)] if ready and self._tracker.place else []
        if any(signal.changed for signal in self.signals.values()):
            valuation = self._world.encoding.valuation_of(
                [name for name, signal in self.signals.items() if signal.next_value]
            )
            if not self._begun or valuation in self._guard.valuations or now - self._since > self._longest_move:
                self._action = None  # The move was cut short, and did not slip.
                return [self._end_move(self._last.place)]
        cell, aims = self._grid.number(*self._last.place), self._world.aims
        standing = self._action is not None and aims[cell, self._action] == cell
        waited = standing and now - self._since >= self._stay_seconds and not self._jump
        return [self._end_move(self._last.place)] if waited else []

    def take_experience(self) -> Experience:
        """The commanded moves that ended since the last call."""
        moves, self._moves = self._moves, Counter()
        state_action, next_cell = np.array(list(moves), np.int64).reshape(-1, 2).T
        return Experience.of(state_action, next_cell, np.array(list(moves.values())))

    def _end_move(self, place: Place, jumped: bool = False) -> Observation:
        world, last, cell = self._world, self._last, self._grid.number(*place)
        if last and self._action is not None and not self.yields:
            self._moves[self._grid.number(*last.place) * len(world.actions) + self._action, cell] += 1
        regions = self._tracker.regions if isinstance(self._tracker, RegionTracker) else world.regions_at(cell)
        labels = regions.intersection(world.regions) | {name for name, each in self.signals.items() if each.tell()}
        sequence = last.sequence + 1 if last else 0
        self._action, self._guard, self._edited = None, self._guard._replace(valuations=[]), False
        self._last = Observation(self.run, sequence, place, labels, self._underway, jumped, self._site.fingerprint)
        return self._last
