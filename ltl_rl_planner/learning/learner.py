"""What every learner takes and gives."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..planning.objectives.base import Plan
from ..progress import Progress
from ..registry import LEARNERS, Entry
from ..task.schema import LearningSettings, TrainingSettings

# In steps: the largest Bellman residual, and loss by a greedy action, that ends training. A lap then loses 1% at most.
SETTLED = 0.01

State = dict[str, np.ndarray]  # What a learner needs to go on from where it was.


class TrainingCallbacks(NamedTuple):
    """How a learner is followed, and resumed."""

    progress: Progress
    resumed: State  # Of an interrupted training on the same samples. Empty at a fresh start.
    keep: Callable[[Callable[[], State]], None]  # Call it often. It asks for the state only when a save is due.


class Snapshot(NamedTuple):
    passes: float  # Over the recorded transitions.
    seconds: float
    actions: np.ndarray  # [states of the MDP]: the greedy ones.


class Curve(list[Snapshot]):
    """A learner's greedy policy at widening intervals."""

    def __init__(self) -> None:
        self._started = time.perf_counter()

    def due(self, passes: float) -> bool:
        return not self or passes > 1.2 * self[-1].passes

    def note(self, passes: float, actions: np.ndarray) -> None:
        self.append(Snapshot(passes, time.perf_counter() - self._started, actions.astype(np.int16)))


@dataclass(frozen=True)
class Learned:
    costs: np.ndarray  # [actions, states of the MDP]: on the scale of Objective.costs.
    notes: dict[str, Any] = field(default_factory=dict)  # For summary.json.
    weights: State = field(default_factory=dict)  # For the checkpoint.
    curve: list[Snapshot] = field(default_factory=list)


Learner = Callable[[Plan, TrainingSettings, TrainingCallbacks], Learned]


def find_learner(settings: LearningSettings) -> Learner:
    """To add a learner, write such a function and name it in registry.py."""
    return (
        Entry("learning.printed", "learn") if settings.training.printed.enabled else LEARNERS[settings.chosen_learner]
    ).load()
