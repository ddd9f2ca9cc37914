"""The learners and the objectives that a task file can name. Each name stands here alone.

This imports nothing slow, so `--help` and a robot with no torch can read it. A module loads when it is first used.
"""

from importlib import import_module
from typing import Any, NamedTuple


class Entry(NamedTuple):
    module: str
    attribute: str
    accepts_violations: bool = False  # Of an objective: a real robot refuses its policies unless told otherwise.
    counts_rounds: bool = False  # Of an objective: its automaton is composed so that a lap is a round, and not Spot's.

    def load(self) -> Any:
        return getattr(import_module(f"{__package__}.{self.module}"), self.attribute)


# Each is a function of the type learning.learner.Learner.
LEARNERS = {
    "reduced_variance": Entry("learning.reduced_variance", "learn"),
    "sgd": Entry("learning.sgd", "learn"),
    "momentum": Entry("learning.momentum", "learn"),
    "tabular": Entry("learning.tabular", "learn"),
    "model_based": Entry("learning.model_based", "learn"),
    "coupled": Entry("learning.coupled", "learn"),
}
MODEL_FREE = "deep_q"  # It has a route of its own, which builds no model: see training/model_free.py.
# Each is a subclass of planning.objectives.base.Objective.
OBJECTIVES = {
    "safest": Entry("planning.objectives.safest", "Safest", counts_rounds=True),
    "paper": Entry("planning.objectives.paper", "Paper", accepts_violations=True),
}
