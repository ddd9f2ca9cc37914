"""What every learner takes and gives."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ..planning.objective import Plan
from ..task.schema import TrainingSettings

SETTLED = 0.01  # In steps: the largest Bellman residual, and loss by a greedy action, that ends training.

# Called with a stage's name and its fraction done. It may raise, to cancel the training.
Progress = Callable[[str, float], None]
State = dict[str, np.ndarray]  # What a learner needs to go on from where it was.


class Monitor(NamedTuple):
    """How a learner is followed, and resumed."""

    progress: Progress
    resumed: State  # Of an interrupted training on the same samples. Empty at a fresh start.
    keep: Callable[[Callable[[], State]], None]  # Call it often. It asks for the state only when a save is due.


class Snapshot(NamedTuple):
    passes: float  # Over the recorded transitions.
    seconds: float
    actions: np.ndarray  # [states of the process]: the greedy ones.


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
    costs: np.ndarray  # [actions, states of the process]: on the scale of Objective.costs.
    notes: dict[str, Any] = field(default_factory=dict)  # For summary.json.
    weights: State = field(default_factory=dict)  # For the checkpoint.
    curve: list[Snapshot] = field(default_factory=list)


Learner = Callable[[Plan, TrainingSettings, Monitor], Learned]


def find_learner(name: str) -> Learner:
    """Each learner is the `learn` of a module of its name, imported late because torch is slow to load."""
    return import_module(f"{__package__}.{name}").learn
