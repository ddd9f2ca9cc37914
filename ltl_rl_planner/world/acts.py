"""A task's own actions, such as taking a photo. The code calls them acts, since an action of the MDP may be a move."""

from typing import NamedTuple

import numpy as np


class Act(NamedTuple):
    """How an act goes in training, apart from its chance of success."""

    name: str
    cells: np.ndarray  # [cells]: where it can be done.
    steps: int  # That one attempt takes. 0 for a wait that only its signal ends.
    attempts: int
    until: str  # A signal that ends it at once with success, or "".
    can_fail: bool
    at: str  # The name of its place, or "".

    @property
    def events(self) -> tuple[str, ...]:
        """The propositions that hold for one step when it ends."""
        return (self.name, failure_of(self.name))[: 1 + self.can_fail]


def failure_of(name: str) -> str:
    return f"{name}_failed"
