"""Modified policy iteration (Puterman, Markov Decision Processes, 1994, sections 6.4 and 6.5).

The MDP is solved a part at a time, the last first (topological value iteration; Dai, Mausam, Weld and Goldsmith, JAIR
2011). In a part, a linear solve evaluates the policy, and Gauss-Seidel backups improve it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from ...compiled import Array, light_kernel
from ...graphs import Graph
from ..mdp import GIVE_UP, SparseMDP
from .linear import FEW_STATES, ChainSystem

RELATIVE_GAIN = 1e-10  # A smaller gain may be rounding in the linear solve.
SLACK = 1e-7  # For values in steps or rewards. Values that are probabilities are solved in full.
_MAX_EVALUATIONS = 500  # A guard against cycling by rounding. About ten are usual.
_NEWS = 0.01  # Of the largest gain so far. A smaller change of value waits for the next linear solve to spread it.
_BACKUPS = 4  # For each state, between linear solves. That many take about as long as one of those.
_EAGER = 0.1  # Of the slack. Gains this small are taken too, or each round would tip a few more over it.


@dataclass(frozen=True, eq=False)
class Solution:
    mdp: SparseMDP
    actions: np.ndarray  # [states]: GIVE_UP where nothing beats the floor.
    values: np.ndarray  # [states]

    @cached_property
    def chain(self) -> ChainSystem:
        """The one that these actions make."""
        return ChainSystem(self.mdp.rows, _rows(self.actions))


def _rows(actions: np.ndarray) -> np.ndarray:
    return np.where(actions == GIVE_UP, -1, actions * len(actions) + np.arange(len(actions))).astype(np.int32)


def _permitted(mdp: SparseMDP, actions: np.ndarray) -> np.ndarray:
    return np.where(mdp.allowed[actions, np.arange(mdp.size)], actions, GIVE_UP).astype(np.intp)


def evaluate(mdp: SparseMDP, actions: np.ndarray) -> Solution:
    """The values of a policy. One that circles for ever falls to the floor."""
    rows = _rows(actions := _permitted(mdp, actions))
    values = ChainSystem(mdp.rows, rows).totals(np.where(rows < 0, mdp.floor, mdp.mean_reward.ravel()[rows]))
    return Solution(mdp, actions, np.maximum(values, mdp.floor))


def solve(
    mdp: SparseMDP, first_guess: np.ndarray | None = None, slack: float = 0.0, enough: float = inf, start: int = 0
) -> Solution:
    """An optimal policy: no action gains more than `slack` times a state's value.

    So a value is short of the best by that share at most, for each step that the best policy takes.
    It stops sooner if the state `start` is found to be worth `enough`.
    """
    return Solver(mdp, first_guess, slack, (start, enough)).finish(mdp)


class Solver:
    """It keeps its policy and values as a warm start, while the rewards change."""

    def __init__(
        self, mdp: SparseMDP, first_guess: np.ndarray | None, slack: float, goal: tuple[int, float] = (0, inf)
    ) -> None:
        self.actions = np.full(mdp.size, GIVE_UP) if first_guess is None else _permitted(mdp, first_guess)
        self.values, self._goal = np.zeros(mdp.size), goal
        self._mdp, self._slack, self._parts, self._solved = mdp, max(slack, RELATIVE_GAIN), list(_parts(mdp)), 0

    def values_of(self, states: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        """Solve for new mean rewards, as far as these states need."""
        wanted = np.bincount(states, minlength=self._mdp.size) > 0
        self._solved = 1 + max(at for at, part in enumerate(self._parts) if wanted[part].any())
        for part in self._parts[: self._solved]:
            self._solve_part(part, rewards)
        return self.values[states]

    def finish(self, mdp: SparseMDP) -> Solution:
        """Solve the other parts. `mdp` has the latest rewards."""
        for part in self._parts[self._solved :]:
            self._solve_part(part, mdp.mean_reward)
        return Solution(mdp, self.actions, self.values)

    def _solve_part(self, states: np.ndarray, rewards: np.ndarray) -> None:
        mdp, size, (start, enough) = self._mdp, len(states), self._goal
        matrix, reward, floor = mdp.rows, rewards.ravel(), mdp.floor[states]
        if size < mdp.size:
            own, rank = (np.arange(len(rewards))[:, None] * mdp.size + states).ravel(), np.full(mdp.size, -1, np.int32)
            rank[states] = np.arange(size)
            matrix, beyond = matrix.pick(own, rank, self.values)
            reward = reward[own] + beyond
        rows, values, effort, into = _rows(self.actions[states]), self.values[states], 0, None
        backups = _BACKUPS * size if size > FEW_STATES else size  # A small chain's solve is quicker than a sweep.
        scratch = np.empty(size, np.int32), np.empty(size, bool)
        for left in reversed(range(_MAX_EVALUATIONS)):
            chain = ChainSystem(matrix, rows, effort)
            values = chain.rough_totals(np.where(rows < 0, floor, reward[rows]), self._slack / 4, values)
            self.values[states], effort = np.maximum(values, floor, out=values), chain.effort
            del chain  # The next needs its memory.
            if not left or self.values[start] >= enough:
                break
            into = into or Graph(size, matrix.first, matrix.column).reversed[:2]
            improved, least = rows.copy(), max(_EAGER * self._slack, RELATIVE_GAIN)
            if _improve(matrix, into, reward, improved, values, scratch, least, backups) <= self._slack:
                break
            rows = improved
        self.actions[states] = np.where(rows < 0, GIVE_UP, rows // size)


def _parts(mdp: SparseMDP) -> Iterator[np.ndarray]:
    """Sets of states, each of which leads only to itself and to earlier ones. Small ones are joined."""
    if mdp.size <= 2 * FEW_STATES:
        yield from [np.arange(mdp.size)][: mdp.size]
        return
    component = Graph(mdp.size, mdp.rows.first, mdp.rows.column).components()
    ends, by_component, begin = np.cumsum(np.bincount(component)), np.argsort(component, kind="stable"), 0
    while begin < mdp.size:
        end = ends[min(int(ends.searchsorted(begin + max(2 * FEW_STATES, mdp.size // 64))), len(ends) - 1)]
        yield np.sort(by_component[begin:end], kind="stable")
        begin = end


@light_kernel
def _improve(
    matrix: Array, into: Array, reward: Array, rows: Array, values: Array, scratch: Array, slack: float, backups: int
) -> float:
    """Back up every state, and then those that lead to a large change. It gives the largest share that a row gained.

    An action gives way only to a strictly better one, so a tie never turns progress into waiting.
    """
    (first, column, weight), (queue, queued), size = matrix, scratch, len(values)
    for state in range(size):
        queue[state], queued[state] = state, True
    head, waiting, largest = 0, size, 0.0
    for done in range(backups):
        if not waiting or (done == size and not largest):
            break
        state = queue[head]
        head, waiting, queued[state] = (head + 1 if head + 1 < size else 0), waiting - 1, False
        present, best, best_row = values[state], -inf, 0
        for row in range(state, len(reward), size):
            value = reward[row]
            for entry in range(first[row], first[row + 1]):
                value += weight[entry] * values[column[entry]]
            if row == rows[state]:
                present = max(present, value)
            if value > best:
                best, best_row = value, row
        if best > present + slack * abs(present):
            largest = max(largest, (best - present) / max(abs(best), abs(present)))
            present, rows[state] = best, best_row
        change, values[state] = present - values[state], present
        if change > max(_NEWS * largest, slack) * abs(present):
            for place in range(into[0][state], into[0][state + 1]):
                if not queued[into[1][place]]:
                    tail = head + waiting if head + waiting < size else head + waiting - size
                    queue[tail], queued[into[1][place]], waiting = into[1][place], True, waiting + 1
    return largest
