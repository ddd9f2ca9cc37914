"""The linear system of a Markov chain, (I - P) x = b.

A robot's chain flows towards its goal. With its states in that order, an incomplete factorisation is nearly exact and
stays sparse, so a few steps of iterative refinement solve it. A chain that is small, or that mixes too slowly for
that, is factorised in full (SuperLU; Li, ACM TOMS 2005).
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ...progress import count_work
from . import elimination
from .rows import Rows

# The chance in each step that the chain ends. It keeps the system regular when a policy circles for ever, and is
# about the least that double precision can tell from 0.
LEAK = 1e-13
PRECISION = 1e-7  # The bound on an iterative solution's error, as a share of its largest value.
FEW_STATES = 2_000  # Up to here the full factorisation is as quick.
_LEAST_CHANCES = (1e-3, 5e-5)  # Of a transition that an incomplete factorisation keeps, at each effort.
_IN_FULL = len(_LEAST_CHANCES)
_ROOM = 48  # Entries of each factor for each state. With more, the full factorisation is quicker.
_MOST_STEPS = 24  # Of refinement. About ten are usual.
_ROUNDING = 1e-14  # The least residual that refinement can be counted on to reach.
_TINY, _HUGE = 1e-200, 1e30
_NEGLIGIBLE = 1e-9  # Of the largest amount. A smaller total is not solved for to PRECISION of itself.


class ChainSystem:
    """Factorised once, for any number of right-hand sides. P is these `rows` of a matrix, and each sums to 1 at most.

    `effort` counts the factorisations that have proved too rough. A similar chain can begin from it.
    """

    def __init__(self, matrix: Rows, rows: np.ndarray, effort: int = 0) -> None:
        size = len(rows)
        self.effort = effort if size > FEW_STATES else _IN_FULL
        self._order = self._rank = np.arange(size)
        if self.effort < _IN_FULL:
            self._order, self._rank = flow_order(matrix, rows), np.empty(size, np.int32)
            self._rank[self._order] = np.arange(size, dtype=np.int32)
        self._chain = matrix.pick(rows[self._order], self._rank)[0]
        np.multiply(self._chain.weight, 1 - LEAK, out=self._chain.weight)
        self._factorise()

    def totals(self, amounts: np.ndarray, guess: np.ndarray | None = None) -> np.ndarray:
        """From each state, the expected sum of amounts ([states, ...]) until the chain ends, to PRECISION.

        The error is at most the residual times the expected steps, which are bounded first. So a slowly mixing chain
        needs a smaller residual, and past rounding it is factorised in full.
        """
        return self._solve(elimination.refine_totals, amounts, guess, _NEGLIGIBLE, self._small_residual)

    def rough_totals(
        self, amounts: np.ndarray, residual: float, guess: np.ndarray | None = None, small: float = 0.0
    ) -> np.ndarray:
        """The same, until each state's residual is this share of its total, plus `small` times the largest amount."""
        return self._solve(elimination.refine_totals, amounts, guess, small, residual)

    def visits(self, starts: np.ndarray, residual: float = 1e-4) -> np.ndarray:
        """The transposed solve: the expected visits to each state, from these starts ([states, ...])."""
        return self._solve(elimination.refine_visits, starts, None, residual, residual)

    @cached_property
    def _small_residual(self) -> float:
        """If (I - P) t is at least 1/2 everywhere, then no state expects more than 2 t steps."""
        if self.effort == _IN_FULL:
            return 0.0
        # Beside this scale the totals are nothing, so the residual is an absolute one.
        steps = self._solve(elimination.refine_totals, np.ones(len(self._order)), None, _HUGE, 0.49 / _HUGE)
        if (residual := PRECISION / (2 * steps.max())) < _ROUNDING and self.effort < _IN_FULL:
            self.effort = _IN_FULL
            self._factorise()
        return residual

    def _solve(
        self, refine: Callable[..., float], right: np.ndarray, guess: np.ndarray | None, small: float, enough: float
    ) -> np.ndarray:
        """A value under `small` times the largest on the right needs no more precision than one of that size."""
        if self.effort == _IN_FULL:
            way = "T" if refine is elimination.refine_visits else "N"
            return self._factors.solve(right[self._order].astype(float), way)[self._rank]
        if right.ndim > 1:
            guesses = [None] * right.shape[1] if guess is None else guess.T
            columns = (self._solve(refine, *each, small, enough) for each in zip(right.T, guesses, strict=True))
            return np.array(list(columns)).T
        ordered, step = right[self._order].astype(float, copy=False), np.empty(len(right))
        solution = np.zeros(len(right)) if guess is None else guess[self._order]
        scale = max(small * np.abs(ordered).max(), _TINY)
        for _ in range(_MOST_STEPS):
            if refine(*self._factors, ordered, solution, step, scale, enough) <= enough and np.isfinite(solution).all():
                return solution[self._rank]
        self.effort += 1
        self._factorise()
        return self._solve(refine, right, guess, small, enough)

    def _factorise(self) -> None:
        size = len(self._order)
        count_work(size)
        self._factors: Any
        while self.effort < _IN_FULL:
            lower, upper, repeats = *(Rows.with_room(size, _ROOM * size) for _ in "LU"), np.empty(size)
            scratch = np.zeros(size), np.empty(size), np.empty(size, np.int32)
            if elimination.eliminate(self._chain, lower, upper, repeats, scratch, LEAK, _LEAST_CHANCES[self.effort]):
                self._factors = (self._chain, lower, upper), repeats
                return
            self.effort += 1
        from scipy.sparse import eye
        from scipy.sparse.linalg import splu

        system = (eye(size, format="csr") - self._chain.to_scipy(size)).tocsc()
        # It is diagonally dominant, so it needs no pivoting. A grid's pattern is nearly symmetric, with small blocks.
        options = {"SymmetricMode": True}
        self._factors = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, panel_size=1, options=options)


def flow_order(matrix: Rows, rows: np.ndarray) -> np.ndarray:
    """The states, each after its likeliest successor."""
    depth = np.zeros(len(rows), np.int32)
    elimination.depths(*matrix, rows.astype(np.int32, copy=False), depth, np.empty_like(depth))
    return np.argsort(depth.astype(np.min_scalar_type(depth.max())), kind="stable")  # A radix sort, at 16 bits.


def solve_general(system: Any, right_side: np.ndarray) -> np.ndarray:
    """For a sparse system that is not of that form, and needs pivoting."""
    from scipy.sparse.linalg import splu

    return splu(system).solve(right_side)
