"""Plain stochastic gradient descent on the squared error (2), with the same network and targets."""

import torch
from torch import Tensor

from ..planning.objectives.base import Plan
from ..task.schema import TrainingSettings
from .fitting import Optimiser
from .learner import Learned, TrainingCallbacks
from .network import QNetwork
from .reduced_variance import fit_network

STEP = 1.0  # Relative to the curvature. Gradient descent diverges from 2.


class Sgd(Optimiser):
    momentum = 0.0

    def __init__(self, network: QNetwork, mask: Tensor, seed: int) -> None:
        super().__init__(network, mask, seed)
        self._rate, self._velocity = STEP * (1 - self.momentum) / self.top_curvature(), torch.zeros_like(self.gradient)

    def back_off(self) -> None:
        super().back_off()
        self._rate /= 2
        self._velocity.zero_()

    def step(self, block: int, target: Tensor) -> None:
        self.error_gradient(block, target)
        direction = self._velocity.mul_(self.momentum).add_(self.gradient) if self.momentum else self.gradient
        self.network.weights.add_(direction, alpha=self._rate)


def learn(plan: Plan, settings: TrainingSettings, callbacks: TrainingCallbacks) -> Learned:
    return fit_network(plan.objective, settings, callbacks, Sgd)
