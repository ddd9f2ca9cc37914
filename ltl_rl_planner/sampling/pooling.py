"""Pooling the samples of a large grid's cells, where a test cannot tell them apart.

The pool has one chance for each action to go each way, and a wall turns its way into standing still. A scan statistic
(Kulldorff, 1997) over square blocks of every size finds the cells that behave otherwise, such as a patch of ice. Those
keep their own frequencies.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiled import Array, kernel
from ..world.dynamics import Dynamics
from ..world.experience import Experience
from ..world.motion import NOWHERE, OPEN, WAYS, among_walls, uniform_motion, ways
from ..world.world import GridWorld, World

FEWEST_CELLS = 1_000  # A smaller world is cheap to sample cell by cell.
POOL_TRIES = 30_000  # Of each move, where each way is open. A slip of one in ten is then known to 2% of itself.
FEWEST_TRIES = 4  # Of each move in each cell.
_FALSE_ALARM = 0.01  # The chance that any block of like cells leaves the pool.
_DOUBTFUL = 9.0  # A log-likelihood ratio that is worth more samples. Like cells reach it about once in 10,000.
_SMALL_POOL = 2_000  # Tries of a move. Fewer are no better than one cell's.


class Pool(NamedTuple):
    cells: np.ndarray  # [cells]: its members.
    doubtful: np.ndarray  # [cells]: members that more samples may tell apart.
    made: np.ndarray  # [actions, ways]
    tries: np.ndarray  # [actions]: the fewest that any way's chance rests on.


class Estimate(NamedTuple):
    """The world as some experience shows it."""

    dynamics: Dynamics
    tries: np.ndarray  # [state-actions]: that each one's probabilities rest on.
    pool: Pool | None = None


def can_pool(world: World) -> bool:
    return isinstance(world, GridWorld) and world.cells >= FEWEST_CELLS


def first_tries(world: GridWorld, live: np.ndarray) -> np.ndarray:
    """[actions]: how often to try each in every live cell, to fill a pool. STAY is expected to be dull."""
    fewest_open = OPEN[ways(world)[1][live], :NOWHERE].sum(axis=0).min()
    tries = max(FEWEST_TRIES, -(-POOL_TRIES // max(fewest_open, 1)))
    return np.where(np.arange(len(world.actions)) == world.stay, 1 + tries // 8, tries)


def estimate(world: World, experience: Experience, flips: np.ndarray, pool: Pool | None) -> Estimate:
    """The observed frequencies, of each cell or of its pool. A move that was never tried has no outcome."""
    tries = experience.tries(world)
    if pool is None:
        return Estimate(experience.estimate(world, flips), tries)
    dynamics = uniform_motion(world.as_grid(), pool.made, flips, pool.cells)
    if (apart := ~pool.cells[experience.state_action // len(world.actions)]).any():
        move, next_cell = experience.state_action[apart], experience.next_cell[apart]
        places = dynamics.state_action.searchsorted(move)
        dynamics = Dynamics(
            np.insert(dynamics.state_action, places, move),
            np.insert(dynamics.next_cell, places, next_cell),
            np.insert(dynamics.probability, places, experience.count[apart] / tries[move]),
            flips,
        )
    return Estimate(dynamics, np.where(pool.cells[:, None], pool.tries, tries.reshape(world.cells, -1)).ravel(), pool)


def find_pool(world: GridWorld, experience: Experience) -> Pool | None:
    """None if too few cells are alike. It tests ever larger blocks, and fits the pool again without each that fails."""
    reached, pattern = ways(world)
    counts, jumped = np.zeros((world.cells, len(world.actions), WAYS)), np.zeros(world.cells, bool)
    _count_ways(experience.state_action, experience.next_cell, experience.count, reached, counts, jumped)
    tries = experience.tries(world).reshape(world.cells, -1).T
    block = _z_order(world.grid.places)
    cells = np.flatnonzero(~jumped & (tries[:NOWHERE] >= FEWEST_TRIES).all(axis=0) & tries.all(axis=0))
    cells = cells[np.argsort(block[cells])]

    # At first every cell has an equal say, since the odd ones get the most samples.
    made, evidence = _fit(counts, pattern, cells, tries[0, cells].min(initial=2**62) / tries[0, cells])
    doubtful, certain = np.zeros(world.cells, bool), math.log(2 * counts.size / _FALSE_ALARM)
    for scale in range(int(np.log2(max(world.grid.free.shape))) + 1):
        ratio = np.zeros(len(cells))
        pool_tries = np.append(evidence, evidence[:NOWHERE].sum()).clip(1)
        _scan(counts, pattern, among_walls(made), pool_tries, cells, block[cells] >> 2 * scale, ratio)
        doubtful[cells] |= ratio > _DOUBTFUL
        if scale == 0 or (ratio > certain).any():
            cells = cells[ratio <= certain]
            made, evidence = _fit(counts, pattern, cells, np.ones(len(cells)))
    if evidence[:NOWHERE].min() < _SMALL_POOL:
        return None
    members = np.bincount(cells, minlength=world.cells) > 0
    return Pool(members, doubtful & members, made, evidence.astype(np.int64))


def _z_order(places: np.ndarray) -> np.ndarray:
    """Morton's code of each row and column. Without its last 2k bits, it numbers the blocks 2^k cells wide."""
    numbers = np.arange(places.max() + 1)
    spaced = sum((numbers >> bit & 1) << 2 * bit for bit in range(len(numbers).bit_length())) + 0 * numbers
    return 2 * spaced[places[:, 0]] + spaced[places[:, 1]]


def _fit(counts: np.ndarray, pattern: np.ndarray, cells: np.ndarray, say: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each way's chance comes from the cells where it is open, and that of standing from those with no wall."""
    by_pattern = np.zeros((len(OPEN), *counts.shape[1:]))
    _sum_by_pattern(counts, pattern, cells, say, by_pattern)
    telling = OPEN | (OPEN.sum(axis=1, keepdims=True) == NOWHERE)
    exposure = by_pattern.sum(axis=2).T @ telling
    made = (by_pattern * telling[:, None]).sum(axis=0) / np.maximum(exposure, 1)
    made[made.sum(axis=1) == 0, NOWHERE] = 1
    return made / made.sum(axis=1, keepdims=True), exposure[:, :NOWHERE].min(axis=1)


@kernel
def _count_ways(move: Array, next_cell: Array, count: Array, reached: Array, counts: Array, jumped: Array) -> None:
    for entry in range(len(move)):
        (cell, action), way = divmod(move[entry], counts.shape[1]), NOWHERE
        while way >= 0 and reached[cell, way] != next_cell[entry]:
            way -= 1
        if way < 0:
            jumped[cell] = True
        else:
            counts[cell, action, way] = count[entry]


@kernel
def _sum_by_pattern(counts: Array, pattern: Array, cells: Array, say: Array, sums: Array) -> None:
    for at in range(len(cells)):
        for action in range(counts.shape[1]):
            for way in range(WAYS):
                sums[pattern[cells[at]], action, way] += say[at] * counts[cells[at], action, way]


@kernel
def _scan(
    counts: Array, pattern: Array, chances: Array, pool_tries: Array, cells: Array, block: Array, ratio: Array
) -> None:
    """For each cell, the largest log-likelihood ratio of any count in its block, or of the moves that went as aimed.

    By Chernoff's bound, a like block reaches r with a chance under 2 exp(-r). It allows for the pool's own error.
    """
    actions, begin = counts.shape[1], 0
    sums = np.zeros((actions + 1, 2 * WAYS + 1))  # Seen each way, expected each way, and tried. The last is as aimed.
    for at in range(len(cells)):
        for action in range(actions):
            seen, expected = counts[cells[at], action], chances[pattern[cells[at]], action]
            tried = seen[0] + seen[1] + seen[2] + seen[3] + seen[4]
            for way in range(WAYS):
                sums[action, way] += seen[way]
                sums[action, WAYS + way] += tried * expected[way]
            sums[action, -1] += tried
        if at + 1 < len(cells) and block[at + 1] == block[at]:
            continue
        largest = 0.0
        for action in range(actions + 1):
            tried = sums[action, 2 * WAYS]
            for way in range(WAYS):
                count, mean = sums[action, way], sums[action, WAYS + way]
                if (count - mean) ** 2 * tried > _DOUBTFUL * mean * (tried - mean):  # Pearson's, which is no smaller.
                    found = count * math.log(max(count, 1e-9) / max(mean, 1e-9))
                    found += (tried - count) * math.log(max(tried - count, 1e-9) / max(tried - mean, 1e-9))
                    largest = max(largest, found / (1 + tried / pool_tries[action]))
            if action < NOWHERE:
                sums[actions, 0] += sums[action, action]
                sums[actions, WAYS] += sums[action, WAYS + action]
                sums[actions, 2 * WAYS] += tried
            for column in range(2 * WAYS + 1):
                sums[action, column] = 0
        for member in range(begin, at + 1):
            ratio[member] = largest
        begin = at + 1
