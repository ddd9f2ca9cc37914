"""Reduced-variance deep Q-learning: Algorithm 1 of Gao et al. (ICCPS 2019), lines 15 to 33.

It seeks the saddle point of (18), where f_i(θ, λ) = -λ·λ / 2 + λ · δ_i ∇Q_i, with SAGA's gradient estimates.
As printed the method does not learn. It differs here in three ways, besides the network (network.py).
printed.py has it to the letter.

- A data point i is a block of cells, so the table has a few entries and not one for each transition.
- The dual moves first, and the primal then uses the fresh dual.
- The step sizes come from the curvature, and halve if the error starts to grow.
"""

import torch
from torch import Tensor

from ..planning.objective import Plan
from ..task.schema import TrainingSettings
from .fitting import Optimiser, fit_network
from .learner import Learned, Monitor
from .network import QNetwork
from .printed import learn_as_printed
from .saga import Saga, stationarity_gap

PRIMAL_STEP, DUAL_STEP = 0.7, 0.6  # For a whole pass. The primal's is relative to the squared curvature.


class PrimalDual(Optimiser):
    """The updates (22) on a network, towards a target that the caller holds."""

    def __init__(self, network: QNetwork, mask: Tensor, seed: int) -> None:
        super().__init__(network, mask, seed)
        self.dual = torch.zeros_like(network.weights)
        self._dual_layers = network.split(self.dual)
        self.dual_step = DUAL_STEP / len(self.blocks)
        self.primal_step = PRIMAL_STEP * len(self.blocks) / self.top_curvature() ** 2
        self._clear()

    def _clear(self) -> None:
        """Line 15."""
        self.dual.zero_()
        self.dual_table, self.primal_table = (Saga(len(self.blocks), self.dual) for _ in range(2))

    def back_off(self) -> None:
        super().back_off()
        self.primal_step /= 2
        self.dual_step *= 0.9
        self._clear()

    def step(self, block: int, target: Tensor) -> None:
        """Lines 24 to 29."""
        gradient, at = self.gradient, self.error_gradient(block, target)
        self.dual.add_(self.dual_table.estimate(block, gradient.sub_(self.dual)), alpha=self.dual_step)  # (22b)
        self.gradient_layers.embedding.zero_()
        self.network.curvature(at, self._dual_layers, self.gradient_layers)
        self.network.weights.sub_(self.primal_table.estimate(block, gradient), alpha=self.primal_step)  # (22a)

    def run_pass(self, target: Tensor) -> None:
        super().run_pass(target)
        if self.passes % 16 == 0:
            self.dual_table.refresh_mean()
            self.primal_table.refresh_mean()

    def figures(self) -> dict[str, float]:
        return {"stationarity_gap": stationarity_gap(self.primal_table, self.dual_table)}


def learn(plan: Plan, settings: TrainingSettings, monitor: Monitor) -> Learned:
    if settings.printed.enabled:
        return learn_as_printed(plan.objective, settings, monitor)
    return fit_network(plan.objective, settings, monitor, PrimalDual)
