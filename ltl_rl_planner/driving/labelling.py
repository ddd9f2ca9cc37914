"""From a real robot's positions and signals to exactly one letter for each move."""

import secrets
from collections import Counter
from collections.abc import Collection

import numpy as np

from ..task.site import Site
from ..world.experience import Experience
from .mission import Letter
from .signals import Signal
from .tracking import CellTracker

_SHORTEST_JUMP = 0.3  # Metres. Smaller corrections of the pose are normal.


class Labelling:
    """A move ends on entering another cell, on being reported blocked, or after a set time of standing."""

    def __init__(self, site: Site) -> None:
        self._world, robot = site.world, site.settings.robot
        assert site.world.grid is not None
        self._grid, self._stay_seconds = site.world.grid, robot.stay_seconds
        longest_step = max(self._grid.cell_size, _SHORTEST_JUMP) + robot.max_speed * robot.pose_timeout
        self._tracker = CellTracker(self._grid, robot.hysteresis, longest_step)
        self.signals = {name: Signal(name, settings) for name, settings in site.settings.signals.items()}
        self.run = secrets.randbits(64)
        self._last: Letter | None = None
        self._guarded: Collection[int] = ()
        self._action: int | None = None  # Of the move in progress.
        self._since, self._begun, self._underway = 0.0, False, False
        self._moves = Counter[tuple[int, int]]()

    def fault(self, now: float) -> str:
        return next(filter(None, [self._tracker.fault, *(signal.fault(now) for signal in self.signals.values())]), "")

    def command(self, move: int, name: str, guarded: Collection[int], begun: bool, now: float) -> None:
        """Hear the planner's answer to a letter. A name that is no action means that the robot is halted."""
        if self._last is None or move != self._last.move:
            return
        action = self._world.actions.index(name) if name in self._world.actions else None
        if action != self._action:
            self._action, self._since = action, now
        self._guarded, self._begun = guarded, begun
        self._underway |= begun

    def see(self, x: float, y: float) -> list[Letter]:
        entered = self._tracker.update(x, y, self._guarded)
        if self._tracker.fault:
            self._action = None  # A jump says nothing about the move.
        return [self._end_move(place) for place in entered] if self._last else []

    def blocked(self, move: int) -> list[Letter]:
        return [self._end_move(self._last.place)] if self._last and move == self._last.move else []

    def tick(self, now: float) -> list[Letter]:
        """The letters that time brings: the first, the end of a wait, and a signal's change before the start."""
        if self._last is None:
            ready = not self._tracker.fault and all(signal.known for signal in self.signals.values())
            return [self._end_move(self._tracker.place)] if ready and self._tracker.place else []
        cell, aims = self._grid.number(*self._last.place), self._world.aims
        standing = self._action is not None and aims is not None and aims[cell, self._action] == cell
        waited = standing and now - self._since >= self._stay_seconds
        if waited or (not self._begun and any(signal.changed for signal in self.signals.values())):
            return [self._end_move(self._last.place)]
        return []

    def take_experience(self) -> Experience:
        """The commanded moves that ended since the last call."""
        moves, self._moves = self._moves, Counter()
        move, next_cell = np.array(list(moves), np.int64).reshape(-1, 2).T
        return Experience.of(move, next_cell, np.array(list(moves.values())))

    def _end_move(self, place: tuple[int, int]) -> Letter:
        world, last, cell = self._world, self._last, self._grid.number(*place)
        if last and self._action is not None:
            self._moves[self._grid.number(*last.place) * len(world.actions) + self._action, cell] += 1
        labels = world.labels(cell * world.valuations) | {name for name, each in self.signals.items() if each.tell()}
        self._action, self._last = None, Letter(self.run, last.move + 1 if last else 0, place, labels, self._underway)
        return self._last
