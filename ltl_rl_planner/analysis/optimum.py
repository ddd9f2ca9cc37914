"""What a policy is judged against. It needs no policy, so another core can work it out while one is learned."""

from typing import NamedTuple

import numpy as np

from ..planning.end_components import accepting_components
from ..planning.objectives import plan
from ..planning.product import Product
from ..planning.reachability import CERTAIN, best_chance
from ..task.decomposition import restrictions
from ..task.feasibility import why_impossible
from ..task.task import Task
from ..world.dynamics import Dynamics
from .metrics import Metrics, first_pass_edges, measure

_SAME_COST = 0.01  # A bound on all orders that is this near the best one found proves it.


class Optimum(NamedTuple):
    metrics: Metrics  # Of the policy that is optimal for the objective, with the goals in the best order.
    chances: dict[str, float]  # The best that any policy makes of each probability, in the task's own order.
    finishes: bool  # Which sense of a first pass those have.
    impossible: str | None  # Why no run at all satisfies the formula.
    doubts: list[str]  # What is not proved about it.


def find_optimum(task: Task, product: Product, actions: np.ndarray, truth: Dynamics | None) -> Optimum:
    """With the true dynamics it tries other orders too. An estimate has already chosen the best that it knows."""
    metrics = measure(product, actions, task.prices)
    in_the_best_order, doubts = _in_the_best_order(task, metrics, truth)
    chances = best_chances(product, actions, metrics)
    impossible = None if chances["satisfaction_probability"] else why_impossible(product)
    return Optimum(in_the_best_order, chances, metrics.finishes, impossible, doubts)


def best_chances(product: Product, actions: np.ndarray, metrics: Metrics) -> dict[str, float]:
    """It starts from a policy, and its metrics."""

    def best_of(known: float, arrived: np.ndarray) -> float:
        return known if known > CERTAIN else max(known, best_chance(product, arrived, actions))

    first_pass = first_lap = best_of(metrics.first_lap_probability, product.accepted)
    if not np.array_equal(passes := first_pass_edges(product, metrics.finishes), product.accepted):
        first_pass = best_of(metrics.first_pass_probability, passes)
    winning = np.logical_or.reduce([mecs.states for mecs in accepting_components(product)])
    return {
        "satisfaction_probability": best_of(metrics.satisfaction_probability, product.enters(winning)),
        "first_pass_probability": first_pass,
        "first_lap_probability": first_lap,
    }


def _in_the_best_order(task: Task, optimum: Metrics, truth: Dynamics | None) -> tuple[Metrics, list[str]]:
    """The optimum over all orders of the goals, and what is not proved about it."""
    doubts = [
        f"The task is planned more strictly than its formula asks: {restriction}. The policy's figures are exact. The "
        "best possible are those of the stricter task, and some other policy may do better."
        for restriction in restrictions(task.conjuncts)
    ]
    if truth is None or len(task.order[1]) < 3 or not task.conjuncts or len(task.conjuncts.patrols) < 2:
        return optimum, doubts
    reordered, ordering = task.best_order(truth, keep_ties=True)
    if reordered is not task:
        product = reordered.true_product
        rival = measure(product, plan(product, task.settings.objective, task.prices).actions, task.prices)
        optimum = min(optimum, rival, key=lambda each: each.lap_cost or np.inf)
    if ordering.bound is None:
        doubts.append("The order of the goals is the best that a search found. It is not proved to be the best.")
    elif optimum.lap_cost and ordering.bound < (1 - _SAME_COST) * optimum.lap_cost and not optimum.laps_before_stuck:
        doubts.append(
            f"Not every order of the goals was solved. In none does a lap cost less than {ordering.bound:.5g}."
        )
    return optimum, doubts
