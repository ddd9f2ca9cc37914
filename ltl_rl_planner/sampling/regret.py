"""How far the samples support a policy: what their noise may cost it, and which moves that depends on."""

from typing import NamedTuple

import numpy as np

from ..planning.mdp import GIVE_UP, Edges
from ..planning.objectives.base import Objective
from ..planning.solvers.policy_iteration import Solution
from ..world.motion import NOWHERE, WAYS
from .pooling import Estimate

_USED = 1e-9  # Visits. A state with fewer adds nothing to the regret.
_OFTEN = 1e-6  # The same, for the error of a value.
_NEAR_TIE = 0.4  # Standard errors: the expected loss from choosing between two equals.


class Runs(NamedTuple):
    """A policy's first two laps, which stand for all."""

    starts: np.ndarray  # [states]: how many laps begin in each.
    visits: np.ndarray  # [states]
    tolerance: float  # The loss of value over them that does not matter.


class RegretEstimate(NamedTuple):
    runs: Runs
    ratio: float  # The expected loss to noise in the cells' own frequencies, over its tolerance.
    variance: np.ndarray  # [state-actions]: each one's share in the uncertainty of the choices in doubt.
    pool_ratio: float  # The same ratio, for the noise in the pool's.


def runs(objective: Objective, solution: Solution) -> Runs:
    mdp, product = objective.mdp, objective.product
    starts = np.zeros(mdp.size)
    start = objective.mdp_state_of[product.space.start]
    if start < 0:
        return Runs(starts, starts, 1.0)
    starts[start] = 1
    edges = mdp.edges(_chosen(solution) & product.graph.rows_with(product.accepted)[:, mdp.product_state])
    reached = product.target[edges.edge]
    again = objective.mdp_state_of[reached]
    ends_lap = (edges.discount == 0) & product.accepted[edges.edge] & ~product.space.finished[reached]
    ends_lap &= (again >= 0) & ((again < objective.chances) == (start < objective.chances))
    first_lap = solution.chain.visits(starts)
    np.add.at(starts, again[ends_lap], (first_lap[edges.row % mdp.size] * edges.probability)[ends_lap])
    visits = solution.chain.visits(starts).clip(0) if ends_lap.any() else first_lap.clip(0)

    tolerance = objective.tolerance(start, abs(starts @ solution.values), visits.sum())
    return Runs(starts, np.where(solution.actions == GIVE_UP, 0, visits), max(tolerance, 1e-9))


def _chosen(solution: Solution) -> np.ndarray:
    return np.arange(len(solution.mdp.allowed))[:, None] == solution.actions


def estimate_regret(
    objective: Objective, optimum: Solution, estimate: Estimate, random: np.random.Generator
) -> RegretEstimate:
    """The expected regret that sampling error causes.

    The delta method (Mannor, Simester, Sun and Tsitsiklis, Management Science 2007) gives the error's effect on each
    Q-value, to first order.
    """
    mdp, pool, found = objective.mdp, estimate.pool, runs(objective, optimum)
    ratio, variance, pool_ratio = 0.0, np.zeros(len(estimate.tries)), 0.0
    if found.visits.any():
        pooled = pool.cells[objective.product.space.base_cell[mdp.product_state]] if pool else np.zeros(mdp.size, bool)
        if (mdp.allowed & ~pooled).any():
            ratio, variance = _own_regret(objective, optimum, estimate, found, mdp.edges(~pooled), random)
        if pool:
            route = mdp.edges(_chosen(optimum) & pooled & (found.visits > _OFTEN))
            pool_ratio = _NEAR_TIE * _pool_error(objective, optimum, estimate, found, route) / found.tolerance
    return RegretEstimate(found, ratio, variance, pool_ratio)


def _td_errors(edges: Edges, values: np.ndarray, choices: np.ndarray) -> np.ndarray:
    return edges.reward + edges.discount * values[edges.target] - choices.ravel()[edges.row]


def _pool_error(objective: Objective, optimum: Solution, estimate: Estimate, found: Runs, route: Edges) -> float:
    """The standard error of the policy's value. The pool's error is the same in every cell, so it adds up in full."""
    assert estimate.pool is not None
    mdp, world, origin = (
        objective.mdp,
        objective.product.space.world.base.as_grid(),
        objective.product.origin[route.edge],
    )
    cell, action = np.divmod(estimate.dynamics.state_action[origin], len(world.actions))
    next_cell = estimate.dynamics.next_cell[origin]
    way = np.where(next_cell == cell, NOWHERE, (world.aims[cell] == next_cell[:, None]).argmax(axis=1))
    share = found.visits[route.row % mdp.size] * route.probability / estimate.dynamics.probability[origin]
    effect = share * _td_errors(route, optimum.values, np.broadcast_to(optimum.values, mdp.allowed.shape))
    slope = np.bincount(action * WAYS + way, effect, estimate.pool.made.size).reshape(-1, WAYS)
    return float(np.sqrt(np.sum(estimate.pool.made * slope**2 / np.maximum(estimate.pool.tries, 1)[:, None])))


def _own_regret(
    objective: Objective, optimum: Solution, estimate: Estimate, found: Runs, edges: Edges, random: np.random.Generator
) -> tuple[float, np.ndarray]:
    """Gaussian draws of the error on these edges show how much other actions might gain."""
    from scipy.sparse import csr_array

    mdp, dynamics, visits = objective.mdp, estimate.dynamics, found.visits
    choices, origin = mdp.backup(optimum.values), objective.product.origin[edges.edge]
    used_entries = np.bincount(origin, minlength=len(dynamics.probability)) > 0
    counts = dynamics.probability[origin] * estimate.tries[dynamics.state_action[origin]]
    effect = edges.probability * _td_errors(edges, optimum.values, choices) / np.sqrt(counts)
    first = np.searchsorted(edges.row, np.arange(choices.size + 1))
    column = (np.cumsum(used_entries) - 1)[origin]
    sensitivity = csr_array((effect, column, first), (choices.size, used_entries.sum()))

    # Enough for a steady mean on a small MDP. A large one has many states to average over.
    draws = int(np.clip(200_000 // choices.size, 4, 64))
    chosen = optimum.actions.clip(0) * mdp.size + np.arange(mdp.size)
    noise = sensitivity @ random.standard_normal((sensitivity.shape[1], draws))
    noise += mdp.matrix @ optimum.chain.rough_totals(noise[chosen], 1e-4, small=1e-4)
    redrawn = choices.reshape(-1, 1) + noise

    used = np.flatnonzero(visits > _USED)
    options = redrawn.reshape(*choices.shape, draws)[:, used]
    regret = visits[used] @ (options.max(axis=0) - redrawn[chosen[used]])

    # Where a draw prefers another action, the robot's visits shift, and the moves that gain or lose them matter.
    shift = np.zeros_like(noise)
    shift[chosen[used]] = -visits[used, None]
    shift[options.argmax(axis=0) * mdp.size + used[:, None], np.arange(draws)] += visits[used, None]
    shift[chosen] += optimum.chain.visits(mdp.matrix.T @ shift)
    spread = np.square(sensitivity.T @ shift).mean(axis=1)
    variance = np.bincount(dynamics.state_action[used_entries], spread, len(estimate.tries))
    return float(regret.mean() / found.tolerance), variance
