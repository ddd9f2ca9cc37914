"""What every learner takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np

from ..planning.objective import Plan
from ..task.schema import TrainingSettings

# Called with a stage's name and its fraction done. It may raise, to cancel the training.
Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class Learned:
    costs: np.ndarray  # [actions, states of the process]: on the scale of Objective.costs.
    notes: dict[str, Any] = field(default_factory=dict)  # For summary.json.
    weights: dict[str, np.ndarray] = field(default_factory=dict)  # For the checkpoint.


Learner = Callable[[Plan, TrainingSettings, Progress], Learned]


def find_learner(name: str) -> Learner:
    """Each learner is the `learn` of a module of its name, imported late because torch is slow to load."""
    return import_module(f"{__package__}.{name}").learn
