"""What each set of labels pays in each automaton state. Every value lies between 0 and 1.

Under `safest` these are the rewards of Bozkurt, Wang, Zavlanos and Pajic (ICRA 2020). A step into G pays 1 - γ_G and is
discounted by γ_G, any other step by γ, and a violation ends the return. As γ nears 1, the value nears the probability
of satisfying the formula. A copy of the automaton that is committed to a Rabin pair takes its B for a violation too.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...logic.automaton import Automaton, Outcome, check_rabin
from ...logic.tracker import lasts, met_states
from ...planning.prices import Rewards
from ...planning.space import Entry
from ...policy.network import commitment_broken

# The value of a run that has no violation and gets nowhere. It teaches a robot to stay up before it has found any goal.
SURVIVAL = 1e-4


class Payoffs(NamedTuple):
    """For each label set and head: a step's target is `reward + discount * value of the next head`."""

    next_head: np.ndarray  # [label sets, heads]
    terms: np.ndarray  # [label sets, whether the step is terminal, reward or discount, copies, heads]


class Heads:
    """The automaton states that need a head, in each copy."""

    def __init__(self, automaton: Automaton, paper: Rewards | None) -> None:
        self.automaton, self._paper, self._met = automaton, paper, met_states(automaton)
        open_states = ~automaton.deadlock & ~(self._met & (paper is None))
        self.states = np.flatnonzero(open_states) if open_states.any() else np.array([automaton.initial])
        self.head_of = (np.cumsum(open_states) - 1).clip(0)
        self.broken = np.zeros((1, automaton.states), bool) if paper else commitment_broken(automaton)
        self.shape = len(self.broken), len(self.states)

    def payoffs(self, label_sets: Iterable[frozenset[str]], discount: float) -> Payoffs:
        """`discount` is γ, unless the rewards are the paper's, which have their own."""
        letters = [self.automaton.letter(labels) for labels in label_sets]
        outcomes = {letter: check_rabin(self.automaton, letter) for letter in letters}
        pay = self._pay_the_papers if self._paper else partial(self._pay_for_safety, gamma=discount)
        tables = {letter: pay(outcome)[..., self.states] for letter, outcome in outcomes.items()}
        next_head = np.array([self.head_of[outcomes[each].automaton_state[self.states]] for each in letters])
        return Payoffs(next_head, np.array([tables[each] for each in letters], np.float32))

    def _pay_for_safety(self, outcome: Outcome, gamma: float) -> np.ndarray:
        automaton, entered = self.automaton, outcome.automaton_state
        good = np.vstack([np.zeros(automaton.states, bool), automaton.good])[-len(self.broken) :]
        paid = good[:, entered]
        share, alive, met = np.sqrt(1 - gamma), ~outcome.violated & ~self.broken[:, entered], self._met[entered]
        reward = np.where(met, 1, np.where(paid, share, SURVIVAL * (1 - gamma))) * alive
        discount = np.where(paid, 1 - share, gamma) * (alive & ~met)
        ending = np.broadcast_to(lasts(automaton, outcome) & alive, reward.shape)
        return np.array([[reward, discount], [ending, 0 * discount]])

    def _pay_the_papers(self, outcome: Outcome) -> np.ndarray:
        """Equation (9), with the worst return mapped to 0 and the best to 1. A step into G ends the return."""
        assert self._paper
        paper, gamma = self._paper, self._paper.discount
        worst, best = min(paper.deadlock / (1 - gamma), paper.accepting), max(0, paper.accepting / (1 - gamma))
        discount = gamma * ~outcome.accepted
        reward = (paper.of(Entry(*outcome)) - worst * (1 - discount)) / (best - worst)
        return np.array([[reward, discount], [reward / (1 - discount), 0 * discount]])[:, :, None]
