"""The Rabin automaton of a formula's conjuncts, built so that a lap is what a user means by one.

It is the product of the rest's automaton, a monitor for each errand and response, and a counter that goes round the
patrol's goals and then the responses. That counter is the usual degeneralisation of a generalised Büchi automaton
(Baier and Katoen, 2008, theorem 4.56), with the order left to the caller.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..graphs import Graph
from .automaton import Automaton
from .conjuncts import Chain, Conjuncts, Response

MAX_STATES = 5_000
MAX_CUBES = 300_000  # Each takes about 30 microseconds to build.


class Duty(NamedTuple):
    """A response's progress along its chain, for the oldest and the newest request that wait. -1 is none."""

    oldest: int = -1
    newest: int = -1
    triggered: bool = False  # In the last letter. A signal that stays on is one request.


class State(NamedTuple):
    rest: int
    errands: tuple[int, ...]
    duties: tuple[Duty, ...]
    position: int = 0  # Of the counter.
    seen: int = 0  # As bits: the rest's Rabin pairs whose G was entered since the counter last went round.
    requested: bool = False  # A request has come since the last lap.
    good: int = 0  # As bits.
    lap: bool = False


_DEAD = State(-1, (), ())


class _Undecided(Exception):
    """A step depends on a proposition that the cube leaves open."""


class _Cube(NamedTuple):
    """The letters with `letter & mask == value`."""

    mask: int
    value: int

    def within(self, cubes: tuple[tuple[int, int], ...]) -> int:
        """Which of these disjoint cubes holds it, or -1."""
        for at, (mask, value) in enumerate(cubes):
            if not (value ^ self.value) & mask & self.mask:
                if open_bits := mask & ~self.mask:
                    raise _Undecided(open_bits & -open_bits)
                return at
        return -1

    def advance(self, chain: Chain, progress: int) -> int:
        while 0 <= progress < len(chain) and self.within(chain[progress].cubes) >= 0:
            progress += 1
        return progress


class _Composer:
    def __init__(self, conjuncts: Conjuncts) -> None:
        self._conjuncts, rest = conjuncts, conjuncts.rest
        self._goals, self._errands = conjuncts.patrol_order, conjuncts.errand_chains
        self._errands_done = tuple(map(len, self._errands))
        self._good = [sum(1 << at for at in np.flatnonzero(column).tolist()) for column in rest.good.T]
        bits = [1 << conjuncts.propositions.index(name) for name in rest.propositions]
        self._rest_cubes: list[tuple[tuple[int, int], ...]] = [()] * rest.states
        self._rest_targets: list[list[int]] = [[] for _ in range(rest.states)]
        for source, *cube, target in rest.edges[~rest.deadlock[rest.edges[:, 3]]].tolist():
            mask, value = (sum(bit for at, bit in enumerate(bits) if part >> at & 1) for part in cube)
            self._rest_cubes[source] += ((mask, value),)
            self._rest_targets[source].append(target)
        self.initial = State(rest.initial, (0,) * len(self._errands), (Duty(),) * len(conjuncts.responses))

    def edges(self, state: State) -> Iterator[tuple[_Cube, State]]:
        """Split the letters, a proposition at a time, only as far as the step looks at them (Shannon's expansion)."""
        cubes = [_Cube(0, 0)]
        while cubes:
            cube = cubes.pop()
            try:
                yield cube, self._step(state, cube)
            except _Undecided as undecided:
                (bit,) = undecided.args
                cubes += _Cube(cube.mask | bit, cube.value | bit), _Cube(cube.mask | bit, cube.value)

    def _step(self, state: State, letter: _Cube) -> State:
        if state is _DEAD or (edge := letter.within(self._rest_cubes[state.rest])) < 0:
            return _DEAD
        rest = self._rest_targets[state.rest][edge]
        errands = tuple(map(letter.advance, self._errands, state.errands))
        answers = [self._respond(*each, letter) for each in zip(self._conjuncts.responses, state.duties, strict=True)]
        duties = tuple(duty for duty, _ in answers)
        seen = state.seen | self._good[rest] if errands == self._errands_done else 0
        position, went_round = self._count(state.position, letter, [clear for _, clear in answers], bool(seen))
        requested, lap = False, went_round
        if self._conjuncts.counts_requests:
            rising = any(now.triggered and not was.triggered for now, was in zip(duties, state.duties, strict=True))
            # A request that was still on after its first goal must be served again. That is no second lap.
            again = any(clear and duty.oldest >= 0 for duty, clear in answers)
            lap = went_round and (state.requested or rising) and not again
            requested = any(duty.oldest >= 0 for duty in duties) if lap else state.requested or rising
        return State(rest, errands, duties, position, seen * (not went_round), requested, seen * went_round, lap)

    def _respond(self, response: Response, duty: Duty, letter: _Cube) -> tuple[Duty, bool]:
        """The new duty, and whether the oldest request is served or there is none."""
        oldest, newest, done = duty.oldest, duty.newest, len(response.chain)
        if triggered := letter.within(response.trigger.cubes) >= 0:
            oldest, newest = max(oldest, 0), 0
        oldest, newest = letter.advance(response.chain, oldest), letter.advance(response.chain, newest)
        clear = oldest in (-1, done)
        if clear:
            oldest = newest = -1 if newest == done else newest
        return Duty(oldest, newest, triggered and self._conjuncts.counts_requests), clear

    def _count(self, position: int, letter: _Cube, clear: list[bool], may_go_round: bool) -> tuple[int, bool]:
        """One letter can meet several goals, but none twice."""
        goals, went_round = self._goals, False
        end = left = len(goals) + len(clear)
        while True:
            if position == end:
                if went_round or not may_go_round:
                    return position, went_round
                position, went_round = 0, True
                left *= bool(goals)
            elif left and (
                clear[position - len(goals)] if position >= len(goals) else letter.within(goals[position].cubes) >= 0
            ):
                position, left = position + 1, left - 1
            else:
                return position, went_round


def compose(conjuncts: Conjuncts) -> Automaton:
    composer = _Composer(conjuncts)
    states, number, edges = [composer.initial], {composer.initial: 0}, list[tuple[int, int, int, int]]()
    for source, state in enumerate(states):
        for (mask, value), target in composer.edges(state):
            if target not in number:
                number[target] = len(states)
                states.append(target)
            edges.append((source, mask, value, number[target]))
            if len(states) > MAX_STATES or len(edges) > MAX_CUBES:
                limit = f"{MAX_STATES:,} states" if len(states) > MAX_STATES else f"{MAX_CUBES:,} edges"
                raise InputError(f"its automaton is past the limit of {limit}. Split the task")
    rest, table = conjuncts.rest, np.array(edges, np.int64)
    good = np.array([[state.good >> at & 1 for state in states] for at in range(len(rest.good))], bool)
    good, bad = good.reshape(-1, len(states)), rest.bad[:, [state.rest for state in states]]
    deadlock, recurrent = classify(table[:, 0], table[:, 3], good, bad)
    lap = np.array([state.lap for state in states]) & recurrent
    return Automaton(conjuncts.propositions, 0, table, good & recurrent, bad & ~deadlock, deadlock, recurrent, lap)


def classify(source: np.ndarray, target: np.ndarray, good: np.ndarray, bad: np.ndarray) -> tuple[np.ndarray, ...]:
    """The states that accept no word, and those in a strongly connected component with an accepting cycle."""
    size = good.shape[1]
    cycling = np.zeros(size, bool)
    for is_good, is_bad in zip(good, bad, strict=True):
        kept = ~is_bad[source] & ~is_bad[target]
        component = Graph.of(size, source[kept], target[kept]).components()
        cycling[source[kept & is_good[source] & (component[source] == component[target])]] = True
    component = (graph := Graph.of(size, source, target)).components()
    return ~graph.leading_to(cycling), np.isin(component, component[cycling])
