"""CheckRabin for several episodes at once, on labels that cannot be listed beforehand."""

import numpy as np

from .automaton import Automaton, Outcome, check_rabin


def met_states(automaton: Automaton) -> np.ndarray:
    """[automaton states]: those that never leave some Rabin pair's G, whatever comes."""
    source, target, met = automaton.edges[:, 0], automaton.edges[:, 3], np.zeros(automaton.states, bool)
    for good in automaton.good & ~automaton.bad:
        while len(leaving := source[good[source] & ~good[target]]):
            good[leaving] = False
        met |= good
    return met


def lasts(automaton: Automaton, outcome: Outcome) -> np.ndarray:
    """[automaton states]: whether the formula is satisfied if the outcome's letter repeats for ever."""
    state, violated = np.arange(automaton.states), np.zeros(automaton.states, bool)
    good, bad = np.zeros((2, *automaton.good.shape), bool)
    for step in range(2 * automaton.states):
        violated, state = violated | outcome.violated[state], outcome.automaton_state[state]
        if step >= automaton.states:
            good, bad = good | automaton.good[:, state], bad | automaton.bad[:, state]
    return (good & ~bad).any(axis=0) & ~violated


class Tracker:
    def __init__(self, automaton: Automaton) -> None:
        self.automaton, self.met = automaton, met_states(automaton)
        self._tables: dict[frozenset[str], np.ndarray] = {}

    @property
    def labels_seen(self) -> frozenset[str]:
        return frozenset[str]().union(*self._tables)

    def read(self, labels: list[frozenset[str]], states: np.ndarray) -> tuple[Outcome, np.ndarray]:
        """With the outcomes comes whether the formula is satisfied if those labels last for ever."""
        rows = np.array([self._table(each)[state] for each, state in zip(labels, states.tolist(), strict=True)]).T
        violated, accepted, rejected, lasting = rows[1:] > 0
        return Outcome(rows[0], violated, accepted, rejected), lasting

    def _table(self, labels: frozenset[str]) -> np.ndarray:
        if labels not in self._tables:
            outcome = check_rabin(self.automaton, self.automaton.letter(labels))
            self._tables[labels] = np.column_stack([*outcome, lasts(self.automaton, outcome)])
        return self._tables[labels]
