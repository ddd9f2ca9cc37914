"""The noisy world itself: seeded draws from the true dynamics, in batches or one step at a time."""

import numpy as np

from .dynamics import Dynamics
from .experience import Experience
from .world import World

SIGNAL_SAMPLES = 1_000_000  # A chance of 0.01 is then known to within 1% of itself.


class Simulator:
    def __init__(self, world: World, dynamics: Dynamics, seed: int | np.random.Generator) -> None:
        self._world, self._flips, self._success = world, dynamics.flips, dynamics.success
        self._random = np.random.default_rng(seed)
        # A row of outcomes for each move, padded on the left: NumPy gives the last column what rounding leaves.
        outcomes = np.bincount(dynamics.state_action, minlength=world.cells * len(world.actions))
        column = np.arange(len(dynamics.state_action)) - np.cumsum(outcomes)[dynamics.state_action] + outcomes.max()
        self._next_cell = np.zeros((len(outcomes), outcomes.max()), np.int64)
        self._probability = np.zeros(self._next_cell.shape)
        self._next_cell[dynamics.state_action, column] = dynamics.next_cell
        self._probability[dynamics.state_action, column] = np.minimum(dynamics.probability, 1)

    def sample(self, tries: np.ndarray) -> Experience:
        """Make each move as often as `tries` ([state-actions]) says."""
        moves = np.flatnonzero(tries * self._probability[:, -1])  # A move with no outcome is not available.
        counts = self._random.multinomial(tries[moves], self._probability[moves])
        rows, columns = np.nonzero(counts)
        return Experience(moves[rows], self._next_cell[moves[rows], columns], counts[rows, columns])

    def sample_flips(self) -> np.ndarray:
        """How often the signals were seen to flip. They are sampled apart from motion."""
        chances, where = np.unique(self._flips, return_inverse=True)
        seen = self._random.binomial(SIGNAL_SAMPLES, chances) / SIGNAL_SAMPLES
        return seen[where].reshape(self._flips.shape)

    def sample_success(self) -> np.ndarray:
        """How often each act's attempts were seen to succeed."""
        return self._random.binomial(SIGNAL_SAMPLES, self._success) / SIGNAL_SAMPLES

    def step(self, state: int, action: int) -> int:
        """The state after one step. An action that the cell does not have is STAY, on a grid, or else does nothing."""
        world, encoding = self._world, self._world.encoding
        first = encoding.cell(state) * len(world.actions)
        if not self._probability[first + action, -1]:
            if world.stay is None:
                return state
            action = world.stay
        state_action = first + action
        cell = int(self._next_cell[state_action, self._random.multinomial(1, self._probability[state_action]).argmax()])
        if world.gates.signals[cell] & encoding.valuation(state):
            detour = int(world.gates.detour[cell])
            cell = detour if detour >= 0 else encoding.cell(state)
        return encoding.state(cell, self.flip_signals(cell, encoding.valuation(state)))

    def flip_signals(self, cell: int, valuation: int) -> int:
        """The signals' valuation after the robot enters a cell."""
        for bit, flips in enumerate(self._flips):
            valuation ^= int(self._random.random() < flips[cell, valuation >> bit & 1]) << bit
        return valuation
