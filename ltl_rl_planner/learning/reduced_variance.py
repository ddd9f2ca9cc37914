"""Reduced-variance deep Q-learning: Algorithm 1 of Gao et al. (ICCPS 2019).

    Lines 1 to 14    Collect transitions. They arrive here as an MDP of merged counts, from the package `sampling`.
    Line 15          Fill SAGA's tables: PrimalDual._clear.
    Lines 16 to 33   The loop: fit_network.
    Line 17          Draw a data point: Optimiser.run_pass.
    Lines 18 to 23   Its target, y = r + γ max Q(s', ·), or r on a step into G: Targets.build.
    Lines 24 to 29   The gradients of (18), their estimates (20) and (21), and the updates (22): PrimalDual.step.
    Line 30          Refresh the target: fit_network.

It seeks the saddle point of (18), where f_i(θ, λ) = -λ·λ / 2 + λ · δ_i ∇Q_i, and δ_i = y_i - Q_i is the TD error.
As printed the method does not learn. It differs here in three ways, besides the network (network.py).
printed.py has it to the letter.

- A data point i is a block of cells, so the table has a few entries and not one for each transition.
- The dual moves first, and the primal then uses the fresh dual.
- The step sizes come from the curvature, and halve if the error starts to grow.
"""

import torch
from torch import Tensor

from ..planning.objectives.base import Objective, Plan
from ..task.schema import TrainingSettings
from .devices import working_on
from .fitting import LONG_HOLD, Fitter, Optimiser, build_network
from .learner import Curve, Learned, TrainingCallbacks
from .network import QNetwork
from .schedule import Schedule
from .targets import Targets

# For a whole pass. The primal's is relative to the squared curvature. Both must be under about 1 to converge.
PRIMAL_STEP, DUAL_STEP = 0.7, 0.6


def learn(plan: Plan, settings: TrainingSettings, callbacks: TrainingCallbacks) -> Learned:
    return fit_network(plan.objective, settings, callbacks, PrimalDual)


def fit_network(
    objective: Objective, settings: TrainingSettings, callbacks: TrainingCallbacks, kind: type[Optimiser]
) -> Learned:
    """Lines 15 to 33: fit the network to targets made from its own values, until it agrees with them.

    The baselines `sgd` and `momentum` run this loop with another kind of optimiser.
    """
    curve, (heads, network) = Curve(), build_network(objective, settings)
    device, rows = network.weights.device, heads.shape[0]
    with working_on(device, rows):
        targets = Targets(objective, heads, device)
        schedule = Schedule(targets, rows, settings.target_backups)
        optimiser = kind(network, targets.mask, settings.seed)  # Line 15
        fitter = Fitter(optimiser, targets.mask)
        if callbacks.resumed:
            fitter.resume(callbacks.resumed)
            schedule.resume(callbacks.resumed)
        while True:
            # Line 30. The target network is needed only for these outputs, so they stand in for its weights.
            state_costs, costs = targets.read(fitter.outputs)
            target = schedule.refresh(state_costs, costs)  # Lines 18 to 23
            callbacks.progress("learning", schedule.progress)
            over = schedule.over or optimiser.passes >= settings.max_passes
            if over or curve.due(optimiser.passes):
                curve.note(optimiser.passes, costs.argmin(0).cpu().numpy())
            if over:
                break
            if schedule.new_kind:
                fitter.expect(target)
            # Lines 17 and 24 to 29, once for each block in each pass.
            fitter.fit(target, min(LONG_HOLD if schedule.long else 1, settings.max_passes - optimiser.passes))
            callbacks.keep(lambda: fitter.state() | schedule.state())

    notes = {
        "device": str(device),
        "passes": optimiser.passes,
        "target_backups": schedule.most_backups,
        "target_solves": schedule.solves,
        "back_offs": fitter.back_offs,
        "converged": schedule.converged,
        **optimiser.notes(),
    }
    return Learned(costs.cpu().numpy(), notes, network.arrays() | {"slots": heads.slots}, curve)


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

    def notes(self) -> dict[str, float]:
        return {"stationarity_gap": stationarity_gap(self.primal_table, self.dual_table)}


class Saga:
    """SAGA (Defazio et al., NeurIPS 2014; Appendix A): the last gradient seen of each data point, and their mean."""

    def __init__(self, points: int, like: Tensor) -> None:
        self.table = like.new_zeros(points, len(like))
        self.mean = torch.zeros_like(like)

    def estimate(self, point: int, gradient: Tensor, weight: float = 1.0) -> Tensor:
        """Equations (20) and (21), where `weight` is 1 / (n p_i), and line 25. The estimate overwrites `gradient`."""
        change = gradient.sub_(self.table[point])
        self.table[point] += change
        self.mean.add_(change, alpha=1 / len(self.table))
        return torch.add(self.mean, change, alpha=weight - 1 / len(self.table), out=change)

    def refresh_mean(self) -> None:
        """A running mean drifts by rounding, and that would bias every estimate."""
        torch.mean(self.table, 0, out=self.mean)


def stationarity_gap(*tables: Saga) -> float:
    """Equation (23), the squared norm of the whole gradient, as the tables last saw it."""
    return sum(float(table.mean.square().sum()) for table in tables)
