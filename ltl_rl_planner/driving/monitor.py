"""A runtime monitor: it follows a policy's automaton through a run, and counts. Mission decides what the robot does."""

from ..policy.table import Policy, Step
from .observation import Observation


def look_ahead(policy: Policy, automaton_state: int, observation: Observation) -> Step:
    """What reading an observation would do. The policy's own regions count too: it has the hazards grown."""
    world = policy.world.as_grid()
    labels = observation.labels | world.regions_at(world.cell_at(observation.place))
    return policy.observe(automaton_state, observation.place, labels)


class Monitor:
    """It is in doubt until `confirm`, at first and after each jump. In doubt it reads violations, and no progress."""

    def __init__(self, policy: Policy, first: Observation) -> None:
        self.steps = self.violations = 0
        self.in_doubt = True
        self.begin(policy, first)

    @property
    def counts(self) -> str:
        return f"laps {self.laps}, " * self.policy.has_laps + f"violations {self.violations}"

    def begin(self, policy: Policy, here: Observation) -> None:
        """Begin a policy's automaton where the robot stands."""
        self.policy, self.automaton_state, self.laps = policy, policy.initial_memory, 0
        self._read(here)

    def follow(self, observation: Observation) -> None:
        self.steps += 1
        self.in_doubt |= observation.jumped
        self._read(observation)

    def confirm(self) -> None:
        """A person has accepted the pose, so the place where the robot stands counts."""
        self.in_doubt = False
        if self._unread:
            self._read(self._unread)

    def _read(self, observation: Observation) -> None:
        self.step = step = look_ahead(self.policy, self.automaton_state, observation)
        self._unread: Observation | None = observation if self.in_doubt and not step.violated else None
        if not self._unread:
            self.automaton_state = step.memory
            self.laps += step.accepted and not step.finished
            self.violations += step.violated
