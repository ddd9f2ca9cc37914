"""How a world moves: the truth, for the simulator and the verdict, or an estimate from experience."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Dynamics:
    """One entry for each possible outcome of each state-action, cell * actions + action, sorted by that."""

    state_action: np.ndarray  # [entries]
    next_cell: np.ndarray  # [entries]
    probability: np.ndarray  # [entries]
    # [signals, cells, 2]: the chance that a signal flips as the robot enters a cell, when off and when on.
    flips: np.ndarray = field(default_factory=lambda: np.zeros((0, 0, 2)))
    success: np.ndarray = field(default_factory=lambda: np.zeros(0))  # [acts]: the chance of each attempt.

    def with_signals(self, signals: Sequence[str], kept: Collection[str]) -> Self:
        """As World.with_signals does, for a world with these signals."""
        return replace(self, flips=self.flips[[bit for bit, name in enumerate(signals) if name in kept]])


def merge(
    state_action: np.ndarray, next_cell: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort transitions, add up the weights of equal ones, and drop those of no weight."""
    key = (state_action.astype(np.int64) << 32 | next_cell.astype(np.int64))[weight > 0]
    order = np.argsort(key, kind="stable")
    key = key[order]
    first = np.flatnonzero(np.diff(key, prepend=-1))
    return key[first] >> 32, key[first] & 0xFFFFFFFF, np.add.reduceat(weight[weight > 0][order], first)
