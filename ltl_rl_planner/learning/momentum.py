"""Stochastic gradient descent with Polyak's momentum, on the same network and targets."""

from ..planning.objective import Plan
from ..task.schema import TrainingSettings
from .fitting import fit_network
from .learner import Learned, Monitor
from .sgd import Sgd


class Momentum(Sgd):
    momentum = 0.5


def learn(plan: Plan, settings: TrainingSettings, monitor: Monitor) -> Learned:
    return fit_network(plan.objective, settings, monitor, Momentum)
