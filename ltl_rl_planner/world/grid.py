"""The geometry of a grid: rows and columns, cell numbers, and metres in the map frame."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

MOVES = {"UP": (-1, 0), "RIGHT": (0, 1), "DOWN": (1, 0), "LEFT": (0, -1), "STAY": (0, 0)}


@dataclass(frozen=True, eq=False)
class Grid:
    """Row 0 is on top. UP is +y and RIGHT is +x. Free cells are numbered in reading order."""

    free: np.ndarray  # [rows, columns]
    cell_size: float = 1.0
    origin: tuple[float, float] = (0.0, 0.0)  # The lower left corner.

    @cached_property
    def places(self) -> np.ndarray:
        """[cells, 2]: the row and column of each cell."""
        return np.argwhere(self.free)

    @cached_property
    def numbers(self) -> np.ndarray:
        """[rows, columns]: the number of each cell, and -1 for an obstacle."""
        return np.where(self.free, np.cumsum(self.free).reshape(self.free.shape) - 1, -1)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """[rows, columns], from [cells]. An obstacle has 0."""
        table = np.zeros(self.free.shape, values.dtype)
        table[self.free] = values
        return table

    def contains(self, row: int, column: int) -> bool:
        return 0 <= row < self.free.shape[0] and 0 <= column < self.free.shape[1]

    def number(self, row: int, column: int) -> int:
        """The cell's number, or -1 for an obstacle or a place off the grid."""
        return int(self.numbers[row, column]) if self.contains(row, column) else -1

    def place_at(self, x: float, y: float) -> tuple[int, int]:
        """The row and column of a point, which may lie off the grid."""
        rows_below = math.floor((y - self.origin[1]) / self.cell_size)
        return self.free.shape[0] - 1 - rows_below, math.floor((x - self.origin[0]) / self.cell_size)

    def clipped_places(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of these y and the columns of these x. What is off the grid counts as on its edge."""
        rows, columns = self.free.shape
        up, across = (y - self.origin[1]) / self.cell_size, (x - self.origin[0]) / self.cell_size
        rows_below = np.minimum(np.maximum(up, 0), rows - 1).astype(int)  # np.clip takes five times as long.
        return rows - 1 - rows_below, np.minimum(np.maximum(across, 0), columns - 1).astype(int)

    def nearest(self, x: float, y: float, reach: float) -> np.ndarray:
        """[places, 2]: those, free or not, whose centres are within reach of a point, the nearest first."""
        (top, left), (bottom, right) = self.place_at(x - reach, y + reach), self.place_at(x + reach, y - reach)
        rows, columns = (
            np.arange(max(first, 0), min(last + 1, size))
            for first, last, size in zip((top, left), (bottom, right), self.free.shape, strict=True)
        )
        across, up = self.centre(rows, columns)
        distance = np.hypot(across - x, up[:, None] - y).ravel()
        order = np.argsort(distance, kind="stable")[: np.count_nonzero(distance <= reach)]
        return np.column_stack([rows[order // max(len(columns), 1)], columns[order % max(len(columns), 1)]])

    def centre(self, row: Any, column: Any) -> tuple[Any, Any]:
        """The x and y of a cell's centre. Arrays of rows and columns work too."""
        return (
            self.origin[0] + (column + 0.5) * self.cell_size,
            self.origin[1] + (self.free.shape[0] - row - 0.5) * self.cell_size,
        )

    def neighbours(self, moves: tuple[str, ...]) -> np.ndarray:
        """[cells, moves]: where each move leads. One into an obstacle or off the grid stays in place."""
        rows, columns = (self.places[:, None] + [MOVES[move] for move in moves] + 1).transpose(2, 0, 1)
        reached = np.pad(self.numbers, 1, constant_values=-1)[rows, columns]
        return np.where(reached >= 0, reached, np.arange(len(reached))[:, None])
