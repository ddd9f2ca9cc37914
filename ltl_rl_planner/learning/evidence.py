"""How far the samples support a policy: what their noise may cost it, and which moves that depends on."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..planning.objective import Objective
from ..planning.process import GIVE_UP, Solution
from ..world.experience import Experience

# Sampling aims to lose no more than this to noise.
PROBABILITY_TOLERANCE = 0.001
COST_TOLERANCE = 0.001  # Of the cost of a lap, beside:
STEPS_TOLERANCE = 0.01  # Of the steps.
RETURN_TOLERANCE = 0.003  # Of the paper's return.


class Doubt(NamedTuple):
    ratio: float  # The expected loss to noise, over its tolerance.
    visits: np.ndarray  # [cells]: how often the policy passes each in its first two laps.
    variance: np.ndarray  # [moves]: each one's share in the uncertainty of the choices in doubt.


class Runs(NamedTuple):
    """A policy's first two laps, which stand for all."""

    starts: np.ndarray  # [states]: how many laps begin in each.
    visits: np.ndarray  # [states]
    tolerance: float  # The loss of value over them that does not matter.


def runs(objective: Objective, solution: Solution) -> Runs:
    process, product = objective.process, objective.product
    starts = np.zeros(process.size)
    start = objective.deciding[product.space.start]
    if start < 0:
        return Runs(starts, starts, 1.0)
    starts[start] = 1
    action, source = np.divmod(process.row, process.size)
    pair = product.target[process.edge]
    again = objective.deciding[pair]
    ends_lap = (process.carry == 0) & product.accepted[process.edge] & (solution.actions[source] == action)
    ends_lap &= (again >= 0) & ((again < objective.chances) == (start < objective.chances))
    ends_lap &= ~product.space.finished[pair]
    first_lap = solution.factors.solve(starts, "T")
    np.add.at(starts, again[ends_lap], first_lap[source[ends_lap]] * process.probability[ends_lap])
    visits = solution.factors.solve(starts, "T").clip(0)

    value = abs(starts @ solution.values)
    if objective.name == "paper":
        tolerance = RETURN_TOLERANCE * value
    elif start < objective.chances:
        tolerance = PROBABILITY_TOLERANCE
    else:
        tolerance = COST_TOLERANCE * value + STEPS_TOLERANCE * visits.sum()
    return Runs(starts, visits, max(tolerance, 1e-9))


def assess(objective: Objective, optimum: Solution, experience: Experience, random: np.random.Generator) -> Doubt:
    """Redraw the counts' noise, follow it to the action values to first order, and see what other choices gain."""
    process, space = objective.process, objective.product.space
    _, visits, tolerance = runs(objective, optimum)
    visits = np.where(optimum.actions == GIVE_UP, 0, visits)
    cell_visits = np.bincount(space.state[process.pair] // space.world.valuations, visits, space.world.cells)
    moves = space.world.cells * space.actions
    if not visits.any():
        return Doubt(0.0, cell_visits, np.zeros(moves))

    choices = process.backup(optimum.values)
    origin = objective.product.origin[process.edge]
    surprise = process.reward + process.carry * optimum.values[process.target] - choices.ravel()[process.row]
    effect = process.probability * surprise / np.sqrt(experience.count[origin])
    first = np.searchsorted(process.row, np.arange(choices.size + 1))
    sensitivity = csr_array((effect, origin, first), (choices.size, len(experience.count)))

    draws = int(np.clip(200_000 // choices.size, 4, 64))
    chosen = optimum.actions.clip(0) * process.size + np.arange(process.size)
    noise = sensitivity @ random.standard_normal((sensitivity.shape[1], draws))
    noise += process.matrix @ optimum.factors.solve(noise[chosen])
    redrawn = choices.reshape(-1, 1) + noise

    used = np.flatnonzero(visits > 1e-9)
    options = redrawn.reshape(*choices.shape, draws)[:, used]
    regret = visits[used] @ (options.max(axis=0) - redrawn[chosen[used]])

    # Where a draw prefers another action, the robot's visits shift, and the moves that gain or lose them matter.
    shift = np.zeros_like(noise)
    shift[chosen[used]] = -visits[used, None]
    shift[options.argmax(axis=0) * process.size + used[:, None], np.arange(draws)] += visits[used, None]
    shift[chosen] += optimum.factors.solve(process.matrix.T @ shift, "T")
    variance = np.bincount(experience.move, np.square(sensitivity.T @ shift).mean(axis=1), moves)
    return Doubt(float(regret.mean() / tolerance), cell_visits, variance)
