"""A task's rules, which stay in force while an order interrupts it: the safety closure of its automaton."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .automaton import Automaton
from .composition import MAX_CUBES, MAX_STATES, classify


class Rules(NamedTuple):
    automaton: Automaton  # The task's.
    kind: np.ndarray  # [its states]: those of one kind have the same violations ahead of them.
    state: int  # Where the task stands.

    def entries(self, restricted: Automaton) -> np.ndarray:
        """[the task's states]: where an order's automaton begins, if the task is there by then."""
        return restricted.initial - self.kind[self.state] + self.kind


def rules_of(automaton: Automaton, letters: Iterable[int], state: int) -> Rules:
    """Progress that forbids nothing is merged away, by Moore's partition refinement over the letters that can occur."""
    following, kind = np.array([automaton.successors(letter) for letter in letters]), automaton.deadlock.astype(int)
    while True:
        finer = np.unique(np.vstack([kind, kind[following]]), axis=1, return_inverse=True)[1].ravel()
        if len(np.unique(finer)) == len(np.unique(kind)):
            return Rules(automaton, finer, state)
        kind = finer


def restrict(order: Automaton, rules: Rules) -> Automaton:
    """The product of an order's automaton and the rules. A state is the order's, times the kinds, plus a kind."""
    task, kind = rules.automaton, rules.kind
    propositions = tuple(dict.fromkeys([*order.propositions, *task.propositions]))
    examples = np.unique(kind, return_index=True)[1]
    kinds, edges = len(examples), task.edges[np.isin(task.edges[:, 0], examples)]
    if order.states * kinds > MAX_STATES or len(order.edges) * len(edges) > 30 * MAX_CUBES:
        raise InputError(f"with the task's rules, its automaton is past the limit of {MAX_STATES:,} states. Split it")
    mask, value = (
        sum(
            ((column >> bit & 1) << propositions.index(name) for bit, name in enumerate(task.propositions)),
            0 * column,
        )
        for column in edges.T[1:3]
    )
    own, theirs = np.nonzero((order.edges[:, 2:3] ^ value) & order.edges[:, 1:2] & mask == 0)
    source, own_mask, own_value, target = order.edges[own].T
    source, target = source * kinds + kind[edges[theirs, 0]], target * kinds + kind[edges[theirs, 3]]

    kept = np.tile(~task.deadlock[examples], order.states)
    good, bad, lap = (np.repeat(each, kinds, axis=-1) & kept for each in (order.good, order.bad, order.lap))
    deadlock, recurrent = classify(source, target, good, bad)
    table = np.column_stack([source, own_mask | mask[theirs], own_value | value[theirs], target])
    initial = order.initial * kinds + int(kind[rules.state])
    return Automaton(propositions, initial, table, good & recurrent, bad, deadlock, recurrent, lap & recurrent)
