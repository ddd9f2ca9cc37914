"""The task in hand, any order that interrupts it, and the act under way. Mission says whether the robot may move."""

import math
import re
from collections.abc import Callable, Collection

from ..logic.bounds import INSTANT
from ..logic.history import state_after
from ..policy.table import Policy, Step
from ..task.schema import Settings
from ..world.acts import failure_of
from .acting import Outcome, Performance, Servers
from .monitor import Monitor, look_ahead
from .observation import Observation
from .reasons import Cause, Reason
from .restarts import Anchor, Progress, RestartRecord, interruption

_DOCKING = 2.0  # Metres that a server which was cut off is taken to have driven the robot, at most.


def acts_of(policy: Policy) -> list[str]:
    """Those that it may choose."""
    return [act.name for act in policy.world.acts if act.cells.any()]


class Job:
    """With `servers`, it does the acts and keeps time itself. A gridworld does both, and has none.

    A server may drive the robot off its place, as into a dock. The task then holds it to be at that place still, its
    anchor, until the policy moves on or someone carries the robot away. So the next act can be to undock.
    """

    def __init__(
        self, policy: Policy, first: Observation, settings: Settings, servers: Servers | None, resumed: Progress | None
    ) -> None:
        self._settings, self._servers, self._actual = settings, servers, first
        self.order: Monitor | None = None
        self.performance: Performance | None = None
        self.failure: Reason | None = None  # Of an act, if the formula has no answer to it.
        self._failed = ""  # That act's name, until the robot goes on.
        self._anchor, self._matter = resumed and resumed.anchor, set(policy.automaton.propositions)
        self.fences = settings.forbidden  # After an edit, the policy may not know of them all.
        if self._anchor and not self._anchor.rests_at:
            near = math.dist(first.place, self._anchor.place) * policy.world.as_grid().grid.cell_size < _DOCKING
            self._anchor = self._anchor._replace(rests_at=first.place) if near else None
        self.monitor = Monitor(policy, self.as_seen(first), resumed.history if resumed else ())
        if resumed:
            self.monitor.laps, self.monitor.violations = resumed.laps, self.monitor.violations + resumed.violations

    @property
    def monitors(self) -> list[Monitor]:
        """The task's own follows the robot throughout an order, and so keeps its rules and its progress."""
        return [self.monitor, self.order] if self.order else [self.monitor]

    @property
    def guide(self) -> Monitor:
        return self.order or self.monitor

    @property
    def here(self) -> Observation:
        return self.as_seen(self._actual)

    @property
    def step(self) -> Step:
        """The guide's, and a violation if it is one of the task."""
        return self.guide.step._replace(violated=self.monitor.step.violated)

    @property
    def action(self) -> int | None:
        """An act that has begun is seen through."""
        if self.performance:
            return self.guide.policy.world.choices.index(self.performance.name)
        return self.guide.step.action.value if self.guide.step.action else None

    def record(self, task_formula: str) -> RestartRecord:
        """What the next planner needs, to resume. `task_formula` is the task file's."""
        monitor, act = self.monitor, self.performance.name if self.performance else self._failed
        driven = self.performance and self.performance.settings.action and self._anchor
        anchor = driven._replace(rests_at=None) if driven else self._anchor
        labels = tuple(sorted(self.here.labels - {INSTANT})) if act else ()
        counts = monitor.laps, monitor.violations
        progress = Progress(monitor.policy.typed_formula, monitor.history, *counts, act, anchor, labels)
        task = f"{monitor.policy.formula[:500]} ({monitor.counts})"  # The logbook has little room.
        return interruption(
            progress, task, self.order.policy.formula[:500] if self.order else "", progress.formula == task_formula
        )

    @property
    def in_doubt(self) -> bool:
        return self.monitor.in_doubt

    @property
    def doubt_matters(self) -> bool:
        return any(each.doubt_matters for each in self.monitors)

    def doubt(self) -> None:
        for monitor in self.monitors:
            monitor.in_doubt = True

    def confirm(self) -> bool:
        confirmed = [each.confirm() for each in self.monitors]
        return all(confirmed)

    def as_seen(self, observation: Observation) -> Observation:
        """At the anchor, if that holds. On a robot it takes no time: the clock has letters of its own."""
        if self._servers:
            observation = observation._replace(labels=observation.labels | {INSTANT})
        if (anchor := self._anchor) and self._holds(anchor, observation):
            return observation._replace(place=anchor.place, labels=observation.labels.union(anchor.regions))
        return observation

    def would_violate(self, observation: Observation, but: Collection[str] = ()) -> bool:
        seen, fenced = self.as_seen(observation), observation.labels.intersection(self.fences).difference(but)
        return bool(fenced) or look_ahead(self.monitor.policy, self.monitor.automaton_state, seen, but).violated

    def follow(self, observation: Observation) -> None:
        self._actual = observation
        if self._anchor and not self._holds(self._anchor, observation):
            self._anchor = None
        failed = (act.name for act in self.guide.policy.world.acts if failure_of(act.name) in observation.labels)
        if (name := next(failed, "")) and not self._answers(name):
            self.failure = Reason(Cause.ACTION_FAILED, f"the action '{name}' failed")
        for monitor in self.monitors:
            monitor.follow(self.here)

    def can_continue(self, policy: Policy) -> bool:
        """Not while the robot is in a cell that the new policy takes for a hazard's."""
        state = state_after(policy.automaton, self.monitor.history, policy.world.step_seconds)
        return not look_ahead(policy, state, self.here).violated

    def begin(self, policy: Policy, continues: bool) -> None:
        """Take another policy. One that `continues` is for the same formula, and keeps the progress."""
        if not continues:
            self.monitor.laps = 0
            self.cancel()
        self._matter |= set(policy.automaton.propositions)
        self.monitor.begin(policy, self.here, self.monitor.history * continues)

    def begin_order(self, policy: Policy, entry: int) -> None:
        self.cancel()
        self._matter |= set(policy.automaton.propositions)
        self.order = Monitor(policy, self.here, entry=entry)
        self.order.confirm()

    def end_order(self) -> None:
        if self.order:
            self.order = None
            self.cancel()

    def cancel(self) -> None:
        if self.performance:
            self.performance.cancel()

    def keep_time(self, now: float) -> bool:
        """Whether a tick was read."""
        ticked = [each.keep_time(self.here, now) for each in self.monitors if self._servers]
        return any(ticked)

    def attend(self, now: float) -> bool:
        """See to the act under way. Whether it has ended."""
        act = self.performance
        if not act or self.in_doubt or not (outcome := act.poll(now, self._actual.labels)):
            return False
        if act.settings.calls and self._anchor:
            self._anchor = self._anchor._replace(rests_at=self._actual.place)
        self.performance = None
        if outcome is Outcome.FAILED and not self._answers(act.name):
            self._failed, tries = act.name, f" {act.attempt} times" * (act.attempt > 1)
            self.failure = Reason(Cause.ACTION_FAILED, f"the action '{act.name}' failed{tries} ({act.message})")
        elif outcome is not Outcome.CANCELLED:
            self.note(act.name if outcome is Outcome.SUCCEEDED else failure_of(act.name))
        return True

    def skip(self) -> bool:
        """Count the act that failed as done, if there is one."""
        if name := self._failed * (not self.in_doubt):
            self._failed = ""
            self.note(name)
        return bool(name)

    def note(self, event: str) -> None:
        for monitor in self.monitors:
            monitor.note(event, self.here)

    def go_on(self, now: float, write_ahead: Callable[[], bool]) -> bool:
        """Begin the act that the policy has chosen, or weigh anchor for its move. Whether a letter was read."""
        action, world = self.guide.step.action, self.guide.policy.world
        if self.performance or not action or not self._servers or action.value == world.stay:
            return False
        here, self._failed = self.here, ""
        if action.name in world.actions:
            self._anchor = None
            if moved := self.here != here:
                self.follow(self._actual)
            return moved
        self.performance = Performance(action.name, self._settings.actions[action.name], self._servers, now)
        if self.performance.settings.calls:
            regions = tuple(sorted(here.labels.difference(self._settings.signals, [INSTANT])))
            self._anchor = Anchor(here.place, regions, self._actual.place)
        if not write_ahead():
            self.performance = None
        return False

    def _answers(self, name: str) -> bool:
        """An order's automaton also has the task's propositions, but none of its answers."""
        policy = self.guide.policy
        return failure_of(name) in (re.findall(r"\w+", policy.formula) if self.order else policy.automaton.propositions)

    def _holds(self, anchor: Anchor, observation: Observation) -> bool:
        others = observation.labels.difference(anchor.regions, self._settings.signals, [INSTANT])
        near = all(
            abs(now - then) <= 1
            for now, then in zip(observation.place, anchor.rests_at or observation.place, strict=True)
        )
        return not others & self._matter and (near or bool(self.performance and self.performance.settings.calls))
