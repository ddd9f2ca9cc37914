"""A sparse matrix in compressed rows, as the compiled loops take it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...compiled import Array, light_kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Rows(NamedTuple):
    first: np.ndarray  # [rows + 1], of int32.
    column: np.ndarray  # [entries], of int32.
    weight: np.ndarray  # [entries]

    @staticmethod
    def with_room(rows: int, entries: int) -> "Rows":
        """Memory is taken only as it is filled."""
        return Rows(np.zeros(rows + 1, np.int32), np.empty(entries, np.int32), np.empty(entries))

    def pick(
        self, rows: np.ndarray, rank: np.ndarray, values: np.ndarray | None = None, in_place: bool = False
    ) -> tuple["Rows", np.ndarray]:
        """Some rows, with each column renumbered to its `rank`. Row -1 is empty, and entries of 0 are left out.

        So are the columns of rank -1. With the matrix comes each row's sum over those, weighted by their `values`.
        Rows that rise can be picked `in_place`, which spoils this matrix.
        """
        picked, beyond = Rows.with_room(len(rows), len(self.column)), np.zeros(len(rows))
        picked = self._replace(first=picked.first) if in_place else picked
        known = np.zeros(len(rank)) if values is None else values
        _pick(self, rows.astype(np.int32, copy=False), rank.astype(np.int32, copy=False), known, picked, beyond)
        return Rows(picked.first, picked.column[: picked.first[-1]], picked.weight[: picked.first[-1]]), beyond

    def times(self, values: np.ndarray) -> np.ndarray:
        result = np.empty(len(self.first) - 1)
        _times(self, np.ascontiguousarray(values, float), result)
        return result

    def to_scipy(self, columns: int) -> "csr_array":
        from scipy.sparse import csr_array

        return csr_array((self.weight, self.column, self.first), (len(self.first) - 1, columns))


@light_kernel
def _pick(matrix: Array, rows: Array, rank: Array, values: Array, picked: Array, beyond: Array) -> None:
    (first, column, weight), (new_first, new_column, new_weight) = matrix, picked
    columns, filled = len(rank), 0
    for at, row in enumerate(rows):
        if row < len(first):  # Unsigned, -1 is past every end.
            for entry in range(first[row], first[row + 1]):
                place, share = rank[column[entry]], weight[entry]
                if place >= columns:
                    beyond[at] += share * values[column[entry]]
                elif share:
                    new_column[filled], new_weight[filled], filled = place, share, filled + 1
        new_first[at + 1] = filled


@light_kernel
def _times(matrix: Array, values: Array, result: Array) -> None:
    first, column, weight = matrix
    for row in range(len(result)):
        total = 0.0
        for entry in range(first[row], first[row + 1]):
            total += weight[entry] * values[column[entry]]
        result[row] = total
