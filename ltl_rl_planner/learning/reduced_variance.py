"""Reduced-variance deep Q-learning: Algorithm 1 of Gao et al. (ICCPS 2019), lines 15 to 33.

It seeks the saddle point of (18), where f_i(θ, λ) = -λ·λ / 2 + λ · δ_i ∇Q_i, with SAGA's gradient estimates.
As printed the method does not learn. It differs here in three ways, besides the network (network.py):

- A data point i is a block of cells, so the table has a few entries and not one for each transition.
- The dual moves first, and the primal then uses the fresh dual.
- The step sizes come from the curvature, and halve if the error starts to grow.
"""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ..planning.objective import Plan
from ..task.schema import TrainingSettings
from .devices import choose_device, replayed, working_on
from .learner import Learned, Progress
from .network import QNetwork
from .schedule import Schedule
from .targets import Targets, lay_out

BLOCKS = 4
PRIMAL_STEP, DUAL_STEP = 0.7, 0.6  # For a whole pass. The primal's is relative to the squared curvature.
_DIVERGING = 5.0  # Times the first error.
_LONG_HOLD = 8  # Passes. Long targets are held for this many, and short ones for one.


class Saga:
    """The last gradient seen of each data point, and their mean."""

    def __init__(self, points: int, like: Tensor) -> None:
        self.table = like.new_zeros(points, len(like))
        self.mean = torch.zeros_like(like)

    def estimate(self, point: int, gradient: Tensor) -> Tensor:
        """Equations (20) and (21) with p_i = 1/n, then line 25. It overwrites `gradient` with the estimate."""
        change = gradient.sub_(self.table[point])
        self.table[point] += change
        self.mean.add_(change, alpha=1 / len(self.table))
        return torch.add(self.mean, change, alpha=1 - 1 / len(self.table), out=change)

    def refresh_mean(self) -> None:
        """A running mean drifts by rounding, and that would bias every estimate."""
        torch.mean(self.table, 0, out=self.mean)


class PrimalDual:
    """The updates (22) on a network, towards a target that the caller holds."""

    def __init__(self, network: QNetwork, mask: Tensor, seed: int) -> None:
        self.network, self._mask, self._random = network, mask, np.random.default_rng([seed, 2])
        borders = np.unique(np.linspace(0, len(mask), BLOCKS + 1).astype(int)).tolist()
        self.blocks = [slice(*ends) for ends in pairwise(borders)]
        self.dual, self._gradient = torch.zeros_like(network.weights), torch.zeros_like(network.weights)
        self._dual_layers, self._gradient_layers = network.split(self.dual), network.split(self._gradient)
        self.dual_step = DUAL_STEP / len(self.blocks)
        self.primal_step = PRIMAL_STEP / len(self.blocks) / self._top_curvature() ** 2
        self._target, self.passes = torch.zeros_like(mask), 0
        self.restart()

    def restart(self) -> None:
        """Line 15. A CUDA graph holds its tables and step sizes, so the steps are captured anew."""
        self._step = replayed(lambda block: self.step(block, self._target), self.dual.device)
        self.dual.zero_()
        self.dual_table, self.primal_table = (Saga(len(self.blocks), self.dual) for _ in range(2))

    def _top_curvature(self) -> float:
        """The Hessian's largest eigenvalue, by power iteration. Rows are alike, so a few stand for all."""
        rows = slice(0, 32)
        at = self.network.error_gradient(rows, torch.zeros_like(self._mask), self._mask, self._gradient_layers)
        self._dual_layers.embedding[rows] = at.first
        for _ in range(6):
            self.dual /= self.dual.norm()
            self.network.curvature(at, self._dual_layers, self._gradient_layers)
            self.dual.copy_(self._gradient)
        return float(self.dual.norm()) / len(self.blocks)

    def step(self, block: int, target: Tensor) -> None:
        """Lines 24 to 29."""
        gradient, layers = self._gradient, self._gradient_layers
        layers.embedding.zero_()
        at = self.network.error_gradient(self.blocks[block], target, self._mask, layers)
        self.dual.add_(self.dual_table.estimate(block, gradient.sub_(self.dual)), alpha=self.dual_step)  # (22b)
        layers.embedding.zero_()
        self.network.curvature(at, self._dual_layers, layers)
        self.network.weights.sub_(self.primal_table.estimate(block, gradient), alpha=self.primal_step)  # (22a)

    def run_pass(self, target: Tensor) -> None:
        """Line 17, without replacement."""
        self._target.copy_(target)
        for block in self._random.permutation(len(self.blocks)).tolist():
            self._step(block)
        self.passes += 1
        if self.passes % 16 == 0:
            self.dual_table.refresh_mean()
            self.primal_table.refresh_mean()


class Fitter:
    """Runs passes. When the error starts to diverge, it begins again with smaller steps."""

    def __init__(self, optimiser: PrimalDual, mask: Tensor) -> None:
        self._optimiser, self._network, self._mask = optimiser, optimiser.network, mask
        self._first_weights, self._error_limit = self._network.weights.clone(), 0.0
        self.outputs, self.back_offs = self._network.outputs(), 0

    def _error(self, target: Tensor) -> float:
        return float(((self.outputs - target) * self._mask).norm())

    def expect(self, target: Tensor) -> None:
        """Take the error of a new kind of target as normal. Later ones of that kind should only be nearer."""
        self._error_limit = max(self._error_limit, _DIVERGING * self._error(target))

    def fit(self, target: Tensor, passes: int) -> None:
        """It diverges if the error passes its limit, or if a target held for long does not come nearer."""
        before = self._error(target)
        for _ in range(passes):
            self._optimiser.run_pass(target)
        self.outputs = self._network.outputs()
        limit = max(0.9 * before, 1e-3 * self._error_limit) if passes >= _LONG_HOLD else self._error_limit
        if not self._error(target) <= limit:  # Also if it is NaN.
            self._network.weights.copy_(self._first_weights)
            self._optimiser.primal_step /= 2
            self._optimiser.dual_step *= 0.9
            self._optimiser.restart()
            self._error_limit *= 1.2  # A false alarm must not repeat for ever.
            self.outputs, self.back_offs = self._network.outputs(), self.back_offs + 1


def learn(plan: Plan, settings: TrainingSettings, progress: Progress) -> Learned:
    """Fit the network to targets made from its own values, until it agrees with them. The plan's solution is unused."""
    heads = lay_out(plan.objective, int(0.8 * min(settings.hidden_units)))
    rows, outputs = heads.shape
    device = choose_device(settings.device, rows)
    with working_on(device, rows):
        targets = Targets(plan.objective, heads, device)
        schedule = Schedule(targets, rows, settings.target_backups)
        network = QNetwork(rows, settings.hidden_units, outputs, settings.seed, device)
        optimiser = PrimalDual(network, targets.mask, settings.seed)
        fitter = Fitter(optimiser, targets.mask)
        while True:
            # Line 30. The target network is needed only for these outputs, so they stand in for its weights.
            state_costs, costs = targets.read(fitter.outputs)
            target = schedule.refresh(state_costs, costs)
            progress("learning", schedule.progress)
            if schedule.over or optimiser.passes >= settings.max_passes:
                break
            if schedule.new_kind:
                fitter.expect(target)
            fitter.fit(target, min(_LONG_HOLD if schedule.long else 1, settings.max_passes - optimiser.passes))

    notes = {
        "device": str(device),
        "passes": optimiser.passes,
        "target_backups": schedule.most_backups,
        "target_solves": schedule.solves,
        "back_offs": fitter.back_offs,
        "converged": schedule.converged,
    }
    weights = {**network.layers._asdict(), "first_output": network.first_output}
    arrays = {name: tensor.cpu().numpy() for name, tensor in weights.items()}
    return Learned(costs.cpu().numpy(), notes, arrays | {"slots": heads.slots})
