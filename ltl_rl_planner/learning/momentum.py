"""Stochastic gradient descent with Polyak's momentum, on the same network and targets."""

from ..planning.objectives.base import Plan
from ..task.schema import TrainingSettings
from .learner import Learned, TrainingCallbacks
from .reduced_variance import fit_network
from .sgd import Sgd


class Momentum(Sgd):
    momentum = 0.5  # The targets move in every pass, so a long memory would lag behind them.


def learn(plan: Plan, settings: TrainingSettings, callbacks: TrainingCallbacks) -> Learned:
    return fit_network(plan.objective, settings, callbacks, Momentum)
