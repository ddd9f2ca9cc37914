"""A runtime monitor: it follows a policy's automaton through a run, and counts. Mission decides what the robot does."""

import math
from collections.abc import Collection

from ..logic.bounds import INSTANT
from ..logic.history import History, Letter, replay
from ..policy.table import Policy, Step
from .observation import Observation


def _labels(policy: Policy, observation: Observation) -> frozenset[str]:
    """The policy's own regions count too: it has the hazards grown."""
    world = policy.world.as_grid()
    return observation.labels | world.regions_at(world.cell_at(observation.place))


def look_ahead(policy: Policy, automaton_state: int, observation: Observation, but: Collection[str] = ()) -> Step:
    """What reading an observation would do, but for some labels."""
    return policy.observe(automaton_state, observation.place, _labels(policy, observation).difference(but))


class Monitor:
    """It is in doubt until `confirm`: at first, and after the pose has jumped.

    In doubt it reads violations, and credits no progress. Meanwhile it keeps the automaton's state that the doubted
    observations would give, to tell whether skipping them loses anything.
    """

    def __init__(self, policy: Policy, first: Observation, history: History = (), entry: int | None = None) -> None:
        self.steps = self.laps = self.violations = 0
        self.step: Step  # The last that was read.
        self.in_doubt, self._tick_due = True, math.inf
        self._trusted: frozenset[str] | None = None  # The labels of the last letter that counted.
        self.begin(policy, first, history, entry)

    @property
    def counts(self) -> str:
        return f"laps {self.laps}, " * self.policy.has_laps + f"violations {self.violations}"

    @property
    def history(self) -> tuple[Letter, ...]:
        """A word that leads to the present state, and passes none twice."""
        return tuple(self._way.values())

    def begin(self, policy: Policy, here: Observation, history: History = (), entry: int | None = None) -> None:
        """Begin a policy's automaton where the robot stands: after a history, or else in a state."""
        self.policy, self._way = policy, dict[int, Letter]()
        self.automaton_state = policy.initial_memory if entry is None else entry
        for letter, state in replay(policy.automaton, history, policy.world.step_seconds):
            self._enter(state, letter)
        self._if_true = self.automaton_state
        self._unread: Observation | None = None
        laps = self.laps
        self._read(here)
        self.laps = laps if history else self.laps  # It has been read before.

    def note(self, event: str, here: Observation) -> None:
        """Read the end of an act, and the ordinary letter that follows it."""
        self._read(here._replace(labels=here.labels | {event}))
        if not self.step.violated:
            self._read(here)

    def keep_time(self, here: Observation, now: float) -> bool:
        """Read a tick for each step of time that has passed, and say if any had. The clock runs while it matters.

        In doubt, a tick has only the labels that held before the doubt too.
        """
        policy, ticked = self.policy, False
        while policy.automaton.timed and self._trusted is not None and not (ticked and self.step.violated):
            labels = _labels(policy, here) - {INSTANT}
            labels &= self._trusted if self.in_doubt else labels
            tick, instant = (policy.outcome(policy.automaton.letter(each)) for each in (labels, labels | {INSTANT}))
            state, following = self.automaton_state, now + policy.world.step_seconds
            idle = all(one[state] == other[state] for one, other in zip(tick, instant, strict=True))
            self._tick_due = following if idle else min(self._tick_due, following)
            if now < self._tick_due:
                break
            self._tick_due, ticked = self._tick_due + policy.world.step_seconds, True
            if self.in_doubt:
                self.step = self.step._replace(violated=bool(tick.violated[state]))
                self._if_true, self.violations = (
                    int(tick.automaton_state[self._if_true]),
                    self.violations + self.step.violated,
                )
                self._enter(int(tick.automaton_state[state]), self._letter(labels))
            else:
                self._read(here._replace(labels=here.labels - {INSTANT}, jumped=False))
            self.late = self.step.violated
        return ticked

    def follow(self, observation: Observation) -> None:
        self.steps += 1
        self.in_doubt |= observation.jumped
        if self._unread and not (self._unread.jumped and observation.jumped):  # A pose that jumps on was never there.
            self._if_true = look_ahead(self.policy, self._if_true, self._unread).memory
        self._read(observation)

    @property
    def doubt_matters(self) -> bool:
        """Whether the task would be any further on if the doubted observations were true."""
        landed = self._unread and look_ahead(self.policy, self.automaton_state, self._unread)
        gains = landed and (landed.accepted or landed.memory != self.automaton_state)
        return bool(gains) or self._if_true != self.automaton_state

    def confirm(self) -> bool:
        """The pose is accepted, so the place where the robot stands counts.

        False if what was seen on the way there matters to the task, since nobody has vouched for that.
        """
        self.in_doubt, if_true = False, self._if_true
        if here := self._unread:
            if_true = look_ahead(self.policy, if_true, here).memory
            if if_true != look_ahead(self.policy, self.automaton_state, here).memory:
                self.in_doubt = True
                return False
            self._read(here)
        return if_true == self.automaton_state

    def _read(self, observation: Observation) -> None:
        self.step = step = look_ahead(self.policy, self.automaton_state, observation)
        self.late = False  # Whether the clock alone made that step a violation.
        if self.in_doubt:
            step = max(step, look_ahead(self.policy, self._if_true, observation), key=lambda each: each.violated)
            self.step, self._unread = step, None if step.violated else observation
        else:
            self._trusted = _labels(self.policy, observation)
            if step.memory != self.automaton_state:
                self._enter(step.memory, self._letter(self._trusted))
            self._if_true = step.memory
            self.laps += step.accepted and not step.finished
            self._unread = None
        self.violations += step.violated

    def _letter(self, labels: frozenset[str]) -> Letter:
        automaton = self.policy.automaton
        seconds = self.policy.world.step_seconds * (automaton.timed and INSTANT not in labels)
        return Letter(tuple(sorted(labels.intersection(automaton.propositions) - {INSTANT})), seconds)

    def _enter(self, state: int, letter: Letter) -> None:
        self.automaton_state = state
        if state not in self._way and state != self.policy.initial_memory:
            self._way[state] = letter
        while self._way and next(reversed(self._way)) != state:
            self._way.popitem()
