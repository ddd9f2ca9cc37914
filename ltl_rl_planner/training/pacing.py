"""How `deep_q` answers its checks: with a longer horizon, more steps, or an end to training."""

import math
from dataclasses import dataclass, field

from ..analysis.rollouts import Rollouts
from ..report.curve import Check

FIRST_DISCOUNT = 0.94
_RECKLESS_DISCOUNT = 0.998  # For a policy that mostly violates. Below it, one rushed lap can be worth two safe ones.
_CLEAN = 0.997  # Of a check's episodes. If so many do the task, it stops.
_PATIENCE = 4  # Checks that gain nothing, after which it stops.
_UNDISCOVERED = 30_000  # Updates for which it goes on with no success at all.


@dataclass
class Pacing:
    """What training adapts to the checks, so that users tune nothing.

    A low discount learns quickest, but takes risks. So the horizon grows while violations are the commoner failure, and
    shrinks if most episodes get stuck. A risk can be too rare for a check to see, so clean checks end no training
    below `sure_discount`. Failures also raise the new steps for each update.
    """

    steps_per_update: float
    last_discount: float
    sure_discount: float = 0.0
    advantage: float = 0.97  # α
    discount: float = FIRST_DISCOUNT
    updates: int = 0
    idle_checks: int = 0
    best_score: float = -1.0
    check_steps: int = 0
    over: bool = False
    curve: list[Check] = field(default_factory=list)

    def adapt(self, runs: Rollouts) -> bool:
        """Whether this policy is the one to keep. Of two that the episodes cannot tell apart, that is the later."""
        risk, stuck, score = runs.reckless.mean(), (runs.stuck & ~runs.relapsed).mean(), score_of(runs)
        error = math.sqrt(max(runs.satisfied.var(), 0.002) / len(runs.steps))
        keep, gains = score >= self.best_score - error, score > self.best_score + error
        self.best_score = max(score, self.best_score)
        searching = self.best_score < 0.001 and self.updates < _UNDISCOVERED
        clean, sure = bool(runs.satisfied.mean() >= _CLEAN), self.discount >= self.sure_discount
        self.idle_checks = 0 if gains or searching else self.idle_checks + 1
        if risk > stuck or (not sure and stuck <= 0.5):
            growth, last = (2.5, max(self.last_discount, _RECKLESS_DISCOUNT)) if risk > 0.5 else (2, self.last_discount)
            self.discount = max(min(1 - (1 - self.discount) / growth, last), self.discount)
        elif stuck > 0.5 and not searching:
            self.discount = max(1 - (1 - self.discount) * 1.5, FIRST_DISCOUNT)
        more = 4 if risk + stuck > 0.03 else 1.25
        self.steps_per_update = min(more * self.steps_per_update, max(self.steps_per_update, 32))
        patience = _PATIENCE * (2 if self.best_score < 0.5 and self.last_discount > FIRST_DISCOUNT else 1)
        self.over = (clean and sure) or self.idle_checks >= patience
        return keep


def score_of(runs: Rollouts) -> float:
    """A patrol that is certain to fail in so long an episode still does better the longer it lasts."""
    return float(0.98 * runs.satisfied.mean() + 0.019 * (runs.laps / (1 + runs.laps)).mean())
