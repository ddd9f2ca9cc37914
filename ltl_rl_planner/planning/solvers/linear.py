"""The linear system of a Markov chain, (I - P) x = b, by sparse LU factorisation (SuperLU; Li, ACM TOMS 2005)."""

import numpy as np
from scipy.sparse import csr_array, eye, sparray
from scipy.sparse.linalg import splu

# The chance in each step that the chain ends. It keeps the system regular when a policy circles for ever, and is
# about the least that double precision can tell from 0.
LEAK = 1e-13


class ChainSystem:
    """Factorised once, for any number of right-hand sides. `transitions` is P, and its rows sum to 1 at most."""

    def __init__(self, transitions: csr_array) -> None:
        system = (eye(transitions.shape[0], format="csr") - transitions * (1 - LEAK)).tocsc()
        # It is diagonally dominant, so it needs no pivoting. A grid's pattern is nearly symmetric, with small blocks.
        options = {"SymmetricMode": True}
        self._factors = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, panel_size=1, options=options)

    def totals(self, amounts: np.ndarray) -> np.ndarray:
        """From each state, the expected sum of amounts ([states, ...]) until the chain ends."""
        return self._factors.solve(amounts)

    def visits(self, starts: np.ndarray) -> np.ndarray:
        """The transposed solve: the expected visits to each state, from these starts."""
        return self._factors.solve(starts, "T")


def solve_general(system: sparray, right_side: np.ndarray) -> np.ndarray:
    """For a system that is not of that form, and needs pivoting."""
    return splu(system).solve(right_side)
