"""The learning curve."""

from typing import NamedTuple

import numpy as np

from ..learning.learner import Snapshot
from ..planning.objectives.base import Objective
from ..planning.solvers.policy_iteration import evaluate


class CurvePoint(NamedTuple):
    passes: float
    seconds: float
    cost: float  # Of the greedy policy from the start, on the samples: see Objective.costs.
    actions: np.ndarray  # [product states]


def learning_curve(objective: Objective, snapshots: list[Snapshot]) -> list[CurvePoint]:
    start, points = objective.mdp_state_of[objective.product.space.start], []
    for passes, seconds, actions in snapshots if start >= 0 else []:
        cost = objective.costs(evaluate(objective.mdp, actions.astype(np.intp)).values)[start]
        points.append(CurvePoint(passes, seconds, float(cost), objective.product_policy(actions)))
    return points


def to_csv(curve: list[CurvePoint]) -> str:
    return "passes,seconds,cost\n" + "".join(f"{each.passes:g},{each.seconds:.4f},{each.cost:.6g}\n" for each in curve)
