"""How moves go astray on a grid, and how to estimate that from a robot's own moves."""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .dynamics import Dynamics, merge
from .experience import Experience
from .motion import WAYS, among_walls, uniform_motion, ways
from .world import GridWorld

# How a miss is shared among the moves ahead, to the right, back and to the left.
_MISSES = {"others": [0, 1 / 3, 1 / 3, 1 / 3], "sideways": [0, 1 / 2, 0, 1 / 2]}
_UNEXPLAINED = 1e-3  # The share of misses that neither kind of slip accounts for, such as diagonal ones.


class Slip(NamedTuple):
    execution_probability: float
    kind: str


def _missed(kind: str) -> np.ndarray:
    """[commanded, made], for the four moves."""
    return np.array([np.roll(_MISSES[kind], turns) for turns in range(4)])


def _made(world: GridWorld, slip: Slip) -> np.ndarray:
    made, hit = np.eye(len(world.actions), WAYS), slip.execution_probability
    made[:4, :4] = hit * np.eye(4) + (1 - hit) * _missed(slip.kind)
    return made


def slippery(world: GridWorld, slip: Slip, flips: np.ndarray, own: np.ndarray | None = None) -> Dynamics:
    """A grid in which the commanded move is made with the execution probability. STAY never slips.

    `own` ([cells]) has the execution probabilities of the cells that differ, and 0 for the others.
    """
    if own is None or not own.any():
        return uniform_motion(world, _made(world, slip), flips)
    parts = [
        uniform_motion(world, _made(world, Slip(each, slip.kind) if each else slip), flips, own == each)
        for each in np.unique(own).tolist()
    ]
    columns = zip(*((part.state_action, part.next_cell, part.probability) for part in parts), strict=True)
    return Dynamics(*merge(*map(np.concatenate, columns)), flips)


def count_outcomes(world: GridWorld, slip: Slip) -> np.ndarray:
    """[cells]: how many entries those dynamics have for each, without building them."""
    return np.count_nonzero(among_walls(_made(world, slip)), axis=(1, 2))[ways(world)[1]]


def estimate_slip(world: GridWorld, experience: Experience) -> Slip:
    """The likelier kind of slip, and the posterior mean of its execution probability under a flat prior.

    That mean is never 1, so a robot that has not slipped yet still keeps its distance.
    """
    cell, action = np.divmod(experience.state_action, len(world.actions))
    moved = action < 4
    if not moved.any():
        raise InputError("the experience holds no move. Drive with `robot.record` set")
    explains = world.aims[cell[moved], :4] == experience.next_cell[moved, None]  # [entries, made]
    action, count = action[moved], experience.count[moved]
    miss = np.geomspace(1e-6, 0.999, 4000)
    estimates = []
    for kind in _MISSES:
        as_hit, as_miss = (
            explains[np.arange(len(action)), action],
            (explains * _missed(kind)[action]).sum(axis=1),
        )
        cases, case = np.unique(
            np.stack([as_hit, np.maximum(as_miss, _UNEXPLAINED * ~as_hit)]), axis=1, return_inverse=True
        )
        likelihood = np.log(np.outer(1 - miss, cases[0]) + np.outer(miss, cases[1])) @ np.bincount(case.ravel(), count)
        weight = np.exp(likelihood - likelihood.max()) * miss  # The candidates are spaced by ratio.
        evidence = likelihood.max() + np.log(weight.sum())
        # `others` allows every miss, so it is the careful choice unless the evidence is 20 to 1 against it.
        estimates.append(
            (evidence + 3 * (kind == "others"), Slip(round(float(1 - weight @ miss / weight.sum()), 6), kind))
        )
    return max(estimates)[1]
