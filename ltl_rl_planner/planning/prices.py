"""What a task file says that steps, violations and traps are worth."""

from typing import NamedTuple

import numpy as np

from .space import Entry


class Rewards(NamedTuple):
    accepting: float
    rejecting: float
    deadlock: float
    other: float
    discount: float

    def of(self, step: Entry) -> np.ndarray:
        """Equation (9), for what CheckRabin found."""
        kinds = [step.violated, step.accepted, step.rejected]
        return np.select(kinds, [self.deadlock, self.accepting, self.rejecting], self.other)


class Prices(NamedTuple):
    rewards: Rewards  # For `paper`.
    violation: float  # For `safest`, in steps.
    trap: float  # The same, for ending up where no lap can be completed.
