"""How long the network's targets are, and when its training is over."""

import math

import numpy as np
import torch
from torch import Tensor

from .learner import SETTLED, State
from .targets import Target, Targets

_PRECISION = 3e-5  # The share of a cost that single precision blurs.
_SMALL = 400  # Rows up to which targets start as the paper's one step.
_LONG = 16  # Backups. Shorter targets double after this many refreshes, and longer ones after each.
_MOST_BACKUPS = 2000  # Past this it is quicker to start from the exact values of the greedy policy,
_AFTER_A_SOLVE = 256  # and make this many.
_PATIENCE = 40  # Long targets that bring no gain.


class Schedule:
    """Unless their length is fixed, targets lengthen for as long as the values have not settled."""

    def __init__(self, targets: Targets, rows: int, fixed: int | None) -> None:
        self._targets, self._fixed = targets, fixed
        self.most_backups = self._backups = fixed or (1 if rows <= _SMALL else 16 * math.isqrt(rows))
        self._target: Target | None = None
        self._residual = self._gap = self._least_gap = math.inf  # In tolerances.
        self._first_gap, self._refreshes, self._in_vain = 0.0, 0, 0
        self.solves, self.new_kind = 0, True

    @property
    def long(self) -> bool:
        return self._backups >= _LONG

    @property
    def converged(self) -> bool:
        return self._gap <= 1

    @property
    def over(self) -> bool:
        return self.converged or self._in_vain > _PATIENCE

    @property
    def progress(self) -> float:
        return max(0, 1 - math.log(max(self._gap, 1)) / math.log(self._first_gap))

    def state(self) -> State:
        return {"schedule": np.array([self._backups, self.most_backups, self.solves, self._first_gap])}

    def resume(self, state: State) -> None:
        self._backups, self.most_backups, self.solves = state["schedule"][:3].astype(int).tolist()
        self._first_gap = float(state["schedule"][3])

    def refresh(self, state_costs: Tensor, costs: Tensor) -> Tensor:
        """The outputs to fit next, given the network's present costs. A long target that has settled is kept."""
        self.new_kind = self._target is None
        if self._target is None or not (self.long and self._residual <= 1):
            if self._target and not (self._fixed or self.solves) and (self.long or self._refreshes % _LONG == 0):
                self._backups, self.new_kind = 2 * self._backups, True
            if not self._fixed and (self.solves or (self._target and self._backups > _MOST_BACKUPS)):
                state_costs = self._targets.of_greedy_policy(costs)
                self._backups, self.solves = _AFTER_A_SOLVE, self.solves + 1
            self._target = self._targets.build(state_costs, self._backups)
            self._refreshes, self.most_backups = self._refreshes + 1, max(self.most_backups, self._backups)
        self._judge(costs, self._target)
        return self._target.outputs

    def _judge(self, costs: Tensor, target: Target) -> None:
        best, taken = target.costs.amin(0), target.costs.gather(0, costs.argmin(0, keepdim=True))[0]
        tolerance = SETTLED + _PRECISION * best.abs().nan_to_num(posinf=0) / self._backups
        gaps = torch.stack([target.change, (taken - best).nan_to_num()]) / tolerance
        self._residual, loss = gaps.amax(1).tolist()
        self._gap = max(self._residual, loss)
        self._first_gap = self._first_gap or max(self._gap, 2.0)
        self._in_vain = 0 if self._gap < self._least_gap else self._in_vain + self.long
        self._least_gap = min(self._least_gap, self._gap)
