"""Estimate the transitions from the samples, then plan (Sadigh, Kim, Coogan, Sastry and Seshia, CDC 2014)."""

from ..planning.objectives.base import Plan
from ..task.schema import TrainingSettings
from .learner import Learned, TrainingCallbacks


def learn(plan: Plan, settings: TrainingSettings, callbacks: TrainingCallbacks) -> Learned:
    """Exploration has already solved the estimated MDP, to see where to sample."""
    objective, solution = plan
    return Learned(objective.costs(objective.mdp.backup(solution.values)))
