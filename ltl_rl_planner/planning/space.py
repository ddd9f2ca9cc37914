"""The states of the product of a world and an automaton (Gao et al., Definition 2.9). It needs no probabilities.

The automaton reads the labels of the state entered, as in Algorithm 2, and the start's labels first.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..logic.automaton import Automaton, Outcome, check_rabin
from ..logic.bounds import INSTANT
from ..world.acts import Act, failure_of
from ..world.unfolding import unfold
from ..world.world import World

MAX_PAIRS = 30_000_000
MAX_EDGES = 100_000_000


class Entry(NamedTuple):
    """What CheckRabin finds on entering world states."""

    product_state: np.ndarray
    violated: np.ndarray
    accepted: np.ndarray
    rejected: np.ndarray


@dataclass(frozen=True, eq=False)
class ProductSpace:
    """The product states, (world state, automaton state), that the labels allow."""

    world: World  # Unfolded.
    automaton: Automaton
    letter: np.ndarray  # [world states]: the row of `outcome` for each one's labels.
    outcome: Outcome  # Each array is [letters, automaton states].
    world_state: np.ndarray  # [size]
    automaton_state: np.ndarray  # [size]
    index: np.ndarray  # [world states, automaton states]: the product state, or -1.
    resumed: int  # The automaton's state before the start's letter: its initial one, unless the task is under way.
    offered: np.ndarray  # [acts, size]: where each may be chosen.

    @property
    def size(self) -> int:
        return len(self.world_state)

    @property
    def actions(self) -> int:
        return len(self.world.actions)

    @cached_property
    def cell(self) -> np.ndarray:
        return self.world.encoding.cell(self.world_state)

    @cached_property
    def base_cell(self) -> np.ndarray:
        """[size]: where the robot is, busy or not."""
        return self.cell if self.world.base is self.world else self.world.base_cell[self.cell]

    def sampled_move(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """The state-action of the experience for each of these. An act counts as STAY."""
        moves = len(self.world.base.actions)
        return self.base_cell[states] * moves + np.minimum(actions, moves - 1)

    @cached_property
    def valuation(self) -> np.ndarray:
        return self.world.encoding.valuation(self.world_state)

    @cached_property
    def stage(self) -> np.ndarray:
        """[size]: a number for all that a product state has besides its cell, the automaton's state first."""
        return self.world.encoding.state(self.automaton_state, self.valuation)

    def split_stage(self, stage: int) -> tuple[int, int]:
        """Its automaton state and valuation."""
        return self.world.encoding.cell(stage), self.world.encoding.valuation(stage)

    def enter(self, world_state: np.ndarray | int, automaton_state: np.ndarray | int) -> Entry:
        """A step that finishes the task is accepted, even if it ends no lap."""
        entry = self._check_rabin(world_state, automaton_state)
        return entry._replace(accepted=entry.accepted | (self.finished[entry.product_state] & ~entry.violated))

    def _check_rabin(self, world_state: np.ndarray | int, automaton_state: np.ndarray | int) -> Entry:
        at = self.letter[world_state] * self.automaton.states + automaton_state
        reached, *flags = (table.ravel()[at] for table in self.outcome)
        return Entry(self.index.ravel()[world_state * self.automaton.states + reached], *flags)

    @cached_property
    def first_letter(self) -> Entry:
        return self.enter(self.world.start_state, self.resumed)

    @property
    def start(self) -> int:
        return int(self.first_letter.product_state)

    @property
    def start_violated(self) -> bool:
        return bool(self.first_letter.violated)

    def table(self, values: np.ndarray, missing: int = 0, busy: int | None = None) -> np.ndarray:
        """Spread [size] values over [the base's states, automaton states].

        Where only a busy cell has an automaton state, as just after an act, it gets `busy` or else that cell's value.
        """
        base, own = self.world.base, self.cell < self.world.base.cells
        table = np.full((base.states, self.automaton.states), missing, values.dtype)
        for part in ~own, own:
            state = base.encoding.state(self.base_cell[part], self.valuation[part])
            table[state, self.automaton_state[part]] = values[part] if part is own or busy is None else busy
        return table

    def gather(self, actions: np.ndarray) -> np.ndarray:
        """[size]: a policy's actions, from their table."""
        world = self.world
        chosen = actions[world.encoding.state(self.base_cell, self.valuation), self.automaton_state]
        chosen[self.cell >= world.base.cells] = world.stay or 0
        return chosen

    @cached_property
    def finished(self) -> np.ndarray:
        """[size]: where the task is met, and standing still keeps it so whatever the signals do.

        A signal that is a violation wherever the robot is, as under `G !alarm`, gives it nothing to do.
        A robot that has no way to stand still must also have nothing left to do but avoid violations.
        """
        world, automaton_state = self.world, self.automaton_state
        standing = [
            self._check_rabin(world.encoding.state(self.cell, each), automaton_state)
            for each in range(world.valuations)
        ]
        can_stand = (np.arange(world.cells) < world.base.cells) & (world.stay is not None)
        if world.aims is not None:
            can_stand |= (world.aims == np.arange(world.cells)[:, None]).all(axis=1)
        letters = [np.unique(each) for each in world.encoding.by_cell(self.letter).T]
        avoidable = [~self.outcome.violated[each].all(axis=0)[automaton_state] for each in letters]
        at_risk = np.any([entry.violated & each for entry, each in zip(standing, avoidable, strict=True)], axis=0)
        finished = np.zeros(self.size, bool)
        for good in self.automaton.good:
            nothing_left = _closed(good, self.outcome.automaton_state)[automaton_state]
            met = good[automaton_state] & (can_stand[self.cell] | nothing_left)
            met &= ~at_risk
            finished |= _closed(met, np.array([entry.product_state for entry in standing]))
        return finished


def _closed(members: np.ndarray, successors: np.ndarray) -> np.ndarray:
    """The largest subset that no successor ([choices, nodes]) leaves."""
    while (leaving := members & ~members[successors].all(axis=0)).any():
        members = members & ~leaving
    return members


def build_space(world: World, automaton: Automaton, resumed: int | None = None, any_act: bool = False) -> ProductSpace:
    """A failed act that the formula does not name ends the run, as a violation does.

    Unless `any_act` is set, an act is offered only where it would change the automaton's state. Otherwise the quickest
    way to answer a call with a photo is to take photos all the time.
    """
    failures = [failure_of(act.name) for act in world.acts if act.can_fail]
    world, resumed = unfold(world), automaton.initial if resumed is None else resumed
    if world.states * automaton.states > MAX_PAIRS:
        raise too_large(world.states * automaton.states, "pairs of world and automaton state", MAX_PAIRS)
    letters, letter = np.unique(world.letters(automaton.propositions), return_inverse=True)
    outcome = Outcome(*map(np.array, zip(*(check_rabin(automaton, word) for word in letters), strict=True)))
    outcome = outcome._replace(automaton_state=outcome.automaton_state.astype(np.intp))
    fatal = [world.holds(name) for name in failures if name not in automaton.propositions]
    if world.draws_start or fatal:
        letter[np.logical_or.reduce(fatal) if fatal else world.start_state] = len(letters)
        nothing = np.zeros(automaton.states, bool)
        unread = np.arange(automaton.states), nothing | bool(fatal), nothing, nothing
        outcome = Outcome(*map(np.vstack, zip(outcome, unread, strict=True)))

    entered = [outcome.automaton_state]
    if automaton.timed:  # A real robot also reads letters between the ticks of its clock.
        entered.append(entered[0].copy())
        instant = automaton.letter([INSTANT])
        entered[1][: len(letters)] = [check_rabin(automaton, word | instant).automaton_state for word in letters]
    reachable = np.isin(np.arange(automaton.states), [automaton.initial, resumed])
    while not reachable[successors := np.hstack([each[:, reachable] for each in entered])].all():
        reachable[successors] = True
    after_letter = np.zeros(outcome.automaton_state.shape, bool)
    np.put_along_axis(after_letter, successors, True, axis=1)
    if (fewest_edges := after_letter.sum(axis=1)[letter].sum() * len(world.actions)) > MAX_EDGES:
        raise too_large(fewest_edges, "transitions or more", MAX_EDGES)
    automaton_state, state = np.divmod(np.flatnonzero(after_letter.T[:, letter]), world.states)
    index = np.full((world.states, automaton.states), -1, np.int32)
    index[state, automaton_state] = np.arange(len(state))
    offered = np.ones((len(world.base.acts), len(state)), bool)
    for row, act in zip(offered, () if any_act else world.base.acts, strict=False):
        there = np.flatnonzero(act.cells[world.base_cell[world.encoding.cell(state)]] & (letter[state] < len(letters)))
        row[there] = _matters(act, automaton, letters)[letter[state[there]], automaton_state[there]]
    return ProductSpace(world, automaton, letter, outcome, state, automaton_state, index, resumed, offered)


def _matters(act: Act, automaton: Automaton, letters: np.ndarray) -> np.ndarray:
    """[letters, automaton states]: whether its end would make a difference, now or by the time that it comes."""
    plain, *ends = (
        np.array([automaton.successors(letter | automaton.letter([name])) for letter in letters.tolist()])
        for name in ("", *act.events)
    )
    matters = np.any([each != plain for each in ends], axis=0)
    for _ in range(min(act.steps, automaton.states)):
        matters |= np.take_along_axis(matters, plain, axis=1)
    return matters


def too_large(amount: int, what: str, limit: int) -> InputError:
    return InputError(
        f"with this world it makes {amount:,} {what}, and the limit is {limit:,}. "
        "Use a larger world.cell_size, or split the task"
    )
