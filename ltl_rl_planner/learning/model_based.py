"""Estimate the transitions from the samples, then plan (Sadigh, Kim, Coogan, Sastry and Seshia, CDC 2014)."""

from ..planning.objective import Plan
from ..task.schema import TrainingSettings
from .learner import Learned, Monitor


def learn(plan: Plan, settings: TrainingSettings, monitor: Monitor) -> Learned:
    """Exploration has already solved the estimated process, to see where to sample."""
    objective, solution = plan
    return Learned(objective.costs(objective.process.backup(solution.values)))
