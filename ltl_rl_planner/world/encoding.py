"""How a world's states are numbered."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

Numbers = Any  # An integer, or an array of them.


@dataclass(frozen=True)
class StateEncoding:
    """A state is a cell and a valuation of the signals, in which bit i says that signal i is on."""

    signals: tuple[str, ...]

    @property
    def valuations(self) -> int:
        return 1 << len(self.signals)

    def state(self, cell: Numbers, valuation: Numbers = 0) -> Numbers:
        return cell * self.valuations + valuation

    def cell(self, state: Numbers) -> Numbers:
        return state // self.valuations

    def valuation(self, state: Numbers) -> Numbers:
        return state % self.valuations

    def valuation_of(self, labels: Collection[str]) -> int:
        return sum(1 << bit for bit, name in enumerate(self.signals) if name in labels)

    def signals_on(self, valuation: int) -> list[str]:
        return [name for bit, name in enumerate(self.signals) if valuation >> bit & 1]

    def by_cell(self, table: np.ndarray) -> np.ndarray:
        """A view of [states, ...] as [cells, valuations, ...]."""
        return table.reshape(-1, self.valuations, *table.shape[1:])
