"""A runtime monitor: it follows a policy's automaton through a run, and counts. Mission decides what the robot does."""

from ..policy.table import Policy, Step
from .observation import Observation


def look_ahead(policy: Policy, automaton_state: int, observation: Observation) -> Step:
    """What reading an observation would do. The policy's own regions count too: it has the hazards grown."""
    world = policy.world.as_grid()
    labels = observation.labels | world.regions_at(world.cell_at(observation.place))
    return policy.observe(automaton_state, observation.place, labels)


class Monitor:
    """It is in doubt until `confirm`: at first, and after the pose has jumped.

    In doubt it reads violations, and credits no progress. Meanwhile it keeps the automaton's state that the doubted
    observations would give, to tell whether skipping them loses anything.
    """

    def __init__(self, policy: Policy, first: Observation) -> None:
        self.steps = self.violations = 0
        self.in_doubt = True
        self.begin(policy, first)

    @property
    def counts(self) -> str:
        return f"laps {self.laps}, " * self.policy.has_laps + f"violations {self.violations}"

    def begin(self, policy: Policy, here: Observation) -> None:
        """Begin a policy's automaton where the robot stands."""
        self.policy, self.laps = policy, 0
        self.automaton_state = self._if_true = policy.initial_memory
        self._unread: Observation | None = None
        self._read(here)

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
        if self.in_doubt:
            step = max(step, look_ahead(self.policy, self._if_true, observation), key=lambda each: each.violated)
            self.step, self._unread = step, None if step.violated else observation
        else:
            self.automaton_state = self._if_true = step.memory
            self.laps += step.accepted and not step.finished
            self._unread = None
        self.violations += step.violated
