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


class Check(NamedTuple):
    """A point of `deep_q`'s curve."""

    updates: int
    seconds: float
    samples: int
    discount: float
    satisfied: float  # The share of the check's episodes.
    violated: float


Curve = list[CurvePoint] | list[Check]


def to_csv(curve: Curve) -> str:
    names = Check._fields if curve and isinstance(curve[0], Check) else CurvePoint._fields[:3]
    return "".join(
        ",".join(row) + "\n" for row in [names, *([f"{value:.8g}" for value in each[: len(names)]] for each in curve)]
    )


class Plot(NamedTuple):
    x_label: str
    y_label: str
    points: list[tuple[float, float]]


def plot_of(curve: Curve) -> Plot:
    points = [(each.updates, each.satisfied) if isinstance(each, Check) else (each.passes, each.cost) for each in curve]
    if curve and isinstance(curve[0], Check):
        return Plot("Updates", "Share of episodes with the task done", points)
    return Plot("Passes over the samples", "Cost of the greedy policy", points)
