"""Coupled Q-learning with linear features (Carvalho, Melo and Santos, NeurIPS 2020).

Fast weights v regress on targets made from slow weights u, and u follows the mean of φ φ·v. As published that
mean is Σv, where Σ is the features' covariance. With one feature for each state and action, it so solves the
problem for the discount γ / (states × actions). Scaling it by the inverse of Σ removes the bias.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import eye

from ..planning.objectives.base import Plan
from ..task.schema import TrainingSettings
from .learner import Learned, TrainingCallbacks
from .tabular import first_table, iterate

FAST_STEP, SLOW_STEP = 1.0, 0.5  # For each state and action, in a pass. A mean target has no noise to average out.


@dataclass
class Coupled:
    fast: np.ndarray  # v
    slow: np.ndarray  # u
    fast_step: float
    slow_step: float
    inverse_covariance: Any = None  # A matrix; None for the published form.

    def update(self, features: Any, targets: np.ndarray) -> None:
        """One step on a batch: `features` is [transitions, weights], and `targets` is r + γ max Q_u(y, ·)."""
        values = features @ self.fast
        followed = features.T @ values / len(targets)
        if self.inverse_covariance is not None:
            followed = self.inverse_covariance @ followed
        self.fast = self.fast + self.fast_step * (features.T @ (targets - values)) / len(targets)
        self.slow = self.slow + self.slow_step * (followed - self.slow)


def learn(plan: Plan, settings: TrainingSettings, callbacks: TrainingCallbacks) -> Learned:
    """The form without the bias, with one feature for each state and action."""
    mdp = plan.objective.mdp
    size, first = mdp.allowed.size, first_table(mdp, callbacks).ravel()
    features = eye(size, format="csr")
    weights = Coupled(first, first, FAST_STEP * size, SLOW_STEP, inverse_covariance=size * features)

    def update(table: np.ndarray, targets: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        weights.update(features, targets(weights.slow.reshape(table.shape)).ravel())
        return weights.fast.reshape(table.shape)

    return iterate(plan.objective, settings, callbacks, update)
