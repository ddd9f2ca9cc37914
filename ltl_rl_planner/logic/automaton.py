"""A deterministic Rabin automaton, and CheckRabin (Gao et al., Algorithm 2)."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .bounds import INSTANT


@dataclass(frozen=True, eq=False)
class Automaton:
    """It accepts a run that, for some Rabin pair, visits `good` for ever and `bad` only finitely often.

    A letter is an integer whose bit i says that proposition i holds.
    """

    propositions: tuple[str, ...]
    initial: int
    edges: np.ndarray  # [edges, 4]: source, mask, value, target. Taken when letter & mask == value.
    good: np.ndarray  # [Rabin pairs, states]: the paper's G.
    bad: np.ndarray  # [Rabin pairs, states]: the paper's B.
    deadlock: np.ndarray  # [states]: no word is accepted from here.
    recurrent: np.ndarray  # [states]: in a strongly connected part that has an accepting cycle.
    lap: np.ndarray  # [states]: entering one ends a lap. These are in some G, and usually all of it.

    @property
    def states(self) -> int:
        return len(self.deadlock)

    @property
    def timed(self) -> bool:
        """Whether it counts seconds."""
        return INSTANT in self.propositions

    def tables(self) -> list[object]:
        """All that decides its language and its states' numbers."""
        return [value for name, value in vars(self).items() if name != "lap"]

    def letter(self, labels: Collection[str]) -> int:
        """The letter in which these labels hold. Labels that the formula does not name are ignored."""
        return sum(1 << bit for bit, name in enumerate(self.propositions) if name in labels)

    def successors(self, letter: int) -> np.ndarray:
        """The transition function: [states], where each state goes on this letter."""
        source, mask, value, target = self.edges.T
        taken = letter & mask == value
        result = np.arange(self.states)
        result[source[taken]] = target[taken]
        return result

    def forbidden(self, names: Collection[str]) -> list[str]:
        """Those of these propositions that never do anything but cause a violation."""
        return [name for bit, name in enumerate(self.propositions) if name in names and self._only_harms(1 << bit)]

    def _only_harms(self, bit: int) -> bool:
        """Compare each state's edges that need the proposition with those that need its absence."""
        tested, harms = self.edges[self.edges[:, 1] & bit > 0], False
        for state in np.unique(tested[:, 0]):
            _, mask, value, target = tested[tested[:, 0] == state].T
            target = np.where(self.deadlock[target], -1, target)
            held, absent = np.flatnonzero(value & bit)[:, None], np.flatnonzero(value & bit == 0)
            otherwise_alike = (value[held] ^ value[absent]) & mask[held] & mask[absent] == bit
            changes = otherwise_alike & (target[held] != target[absent])
            if (changes & (target[held] >= 0)).any():
                return False
            harms |= bool(changes.any())
        return harms


class Outcome(NamedTuple):
    """What one letter does to each automaton state. The three flags select the reward of equation (9)."""

    automaton_state: np.ndarray
    violated: np.ndarray  # r_d
    accepted: np.ndarray  # r_G: a lap ends.
    rejected: np.ndarray  # r_B


def check_rabin(automaton: Automaton, letter: int) -> Outcome:
    """Algorithm 2, for every automaton state at once.

    The paper rolls a deadlock back (line 4) before it looks up the reward (line 6), so r_d is never paid.
    Here the step is judged first.
    """
    entered = automaton.successors(letter)  # Line 2
    violated = automaton.deadlock[entered]  # Line 3
    accepted = automaton.lap[entered] & ~violated
    rejected = automaton.bad[:, entered].any(axis=0) & ~violated & ~accepted
    state = np.where(violated, np.arange(automaton.states), entered)  # Line 4
    return Outcome(state, violated, accepted, rejected)
