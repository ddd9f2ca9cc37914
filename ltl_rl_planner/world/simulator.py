"""The noisy world itself: seeded draws from the true dynamics, in batches or one step at a time."""

import numpy as np

from .dynamics import Dynamics
from .experience import Experience
from .world import World

SIGNAL_SAMPLES = 1_000_000


class Simulator:
    def __init__(self, world: World, dynamics: Dynamics, seed: int | np.random.Generator) -> None:
        self._world, self._flips = world, dynamics.flips
        self._random = np.random.default_rng(seed)
        # A row of outcomes for each move, padded on the left: NumPy gives the last column what rounding leaves.
        outcomes = np.bincount(dynamics.move, minlength=world.cells * len(world.actions))
        column = np.arange(len(dynamics.move)) - np.cumsum(outcomes)[dynamics.move] + outcomes.max()
        self._next_cell = np.zeros((len(outcomes), outcomes.max()), np.int64)
        self._probability = np.zeros(self._next_cell.shape)
        self._next_cell[dynamics.move, column] = dynamics.next_cell
        self._probability[dynamics.move, column] = np.minimum(dynamics.probability, 1)

    def sample(self, tries: np.ndarray) -> Experience:
        """Make each move as often as `tries` ([moves]) says."""
        moves = np.flatnonzero(tries * self._probability[:, -1])  # A move with no outcome is not available.
        counts = self._random.multinomial(tries[moves], self._probability[moves])
        rows, columns = np.nonzero(counts)
        return Experience(moves[rows], self._next_cell[moves[rows], columns], counts[rows, columns])

    def sample_flips(self) -> np.ndarray:
        """How often the signals were seen to flip. They are sampled apart from motion."""
        chances, where = np.unique(self._flips, return_inverse=True)
        seen = self._random.binomial(SIGNAL_SAMPLES, chances) / SIGNAL_SAMPLES
        return seen[where].reshape(self._flips.shape)

    def step(self, state: int, action: int) -> int:
        """The state after one move."""
        cell, valuation = divmod(state, self._world.valuations)
        move = cell * len(self._world.actions) + action
        cell = int(self._next_cell[move, self._random.multinomial(1, self._probability[move]).argmax()])
        for bit, flips in enumerate(self._flips):
            valuation ^= int(self._random.random() < flips[cell, valuation >> bit & 1]) << bit
        return cell * self._world.valuations + valuation
