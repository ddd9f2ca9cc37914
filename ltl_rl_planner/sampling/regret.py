"""How far the samples support a policy: what their noise may cost it, and which moves that depends on."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..planning.mdp import GIVE_UP
from ..planning.objectives.base import Objective
from ..planning.solvers.policy_iteration import Solution
from ..world.experience import Experience


class RegretEstimate(NamedTuple):
    ratio: float  # The expected loss to noise, over its tolerance.
    visits: np.ndarray  # [cells]: how often the policy passes each in its first two laps.
    variance: np.ndarray  # [state-actions]: each one's share in the uncertainty of the choices in doubt.


class Runs(NamedTuple):
    """A policy's first two laps, which stand for all."""

    starts: np.ndarray  # [states]: how many laps begin in each.
    visits: np.ndarray  # [states]
    tolerance: float  # The loss of value over them that does not matter.


def runs(objective: Objective, solution: Solution) -> Runs:
    mdp, product = objective.mdp, objective.product
    starts = np.zeros(mdp.size)
    start = objective.mdp_state_of[product.space.start]
    if start < 0:
        return Runs(starts, starts, 1.0)
    starts[start] = 1
    action, source = np.divmod(mdp.row, mdp.size)
    reached = product.target[mdp.edge]
    again = objective.mdp_state_of[reached]
    ends_lap = (mdp.discount == 0) & product.accepted[mdp.edge] & (solution.actions[source] == action)
    ends_lap &= (again >= 0) & ((again < objective.chances) == (start < objective.chances))
    ends_lap &= ~product.space.finished[reached]
    first_lap = solution.chain.visits(starts)
    np.add.at(starts, again[ends_lap], first_lap[source[ends_lap]] * mdp.probability[ends_lap])
    visits = solution.chain.visits(starts).clip(0)

    tolerance = objective.tolerance(start, abs(starts @ solution.values), visits.sum())
    return Runs(starts, visits, max(tolerance, 1e-9))


def estimate_regret(
    objective: Objective, optimum: Solution, experience: Experience, random: np.random.Generator
) -> RegretEstimate:
    """The expected regret that sampling error causes.

    The delta method (Mannor, Simester, Sun and Tsitsiklis, Management Science 2007) gives the error's effect on each
    Q-value, to first order. Gaussian draws of that error then show how much other actions might gain.
    """
    mdp, space = objective.mdp, objective.product.space
    _, visits, tolerance = runs(objective, optimum)
    visits = np.where(optimum.actions == GIVE_UP, 0, visits)
    cell_visits = np.bincount(space.cell[mdp.product_state], visits, space.world.cells)
    moves = space.world.cells * space.actions
    if not visits.any():
        return RegretEstimate(0.0, cell_visits, np.zeros(moves))

    choices = mdp.backup(optimum.values)
    origin = objective.product.origin[mdp.edge]
    td_error = mdp.reward + mdp.discount * optimum.values[mdp.target] - choices.ravel()[mdp.row]
    effect = mdp.probability * td_error / np.sqrt(experience.count[origin])
    first = np.searchsorted(mdp.row, np.arange(choices.size + 1))
    sensitivity = csr_array((effect, origin, first), (choices.size, len(experience.count)))

    # Enough for a steady mean on a small MDP. A large one has many states to average over.
    draws = int(np.clip(200_000 // choices.size, 4, 64))
    chosen = optimum.actions.clip(0) * mdp.size + np.arange(mdp.size)
    noise = sensitivity @ random.standard_normal((sensitivity.shape[1], draws))
    noise += mdp.matrix @ optimum.chain.totals(noise[chosen])
    redrawn = choices.reshape(-1, 1) + noise

    used = np.flatnonzero(visits > 1e-9)
    options = redrawn.reshape(*choices.shape, draws)[:, used]
    regret = visits[used] @ (options.max(axis=0) - redrawn[chosen[used]])

    # Where a draw prefers another action, the robot's visits shift, and the moves that gain or lose them matter.
    shift = np.zeros_like(noise)
    shift[chosen[used]] = -visits[used, None]
    shift[options.argmax(axis=0) * mdp.size + used[:, None], np.arange(draws)] += visits[used, None]
    shift[chosen] += optimum.chain.visits(mdp.matrix.T @ shift)
    variance = np.bincount(experience.state_action, np.square(sensitivity.T @ shift).mean(axis=1), moves)
    return RegretEstimate(float(regret.mean() / tolerance), cell_visits, variance)
