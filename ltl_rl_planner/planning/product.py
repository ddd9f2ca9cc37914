"""The product of a world and an automaton (Gao et al., Definition 2.9), with violations rolled back.

The automaton reads the labels of the state entered, as in Algorithm 2, and the start's labels first.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..logic.automaton import Automaton, Outcome, check_rabin
from ..world.dynamics import Dynamics
from ..world.world import World
from .graphs import spans

MAX_PAIRS = 30_000_000
MAX_EDGES = 30_000_000


@dataclass(frozen=True, eq=False)
class ProductSpace:
    """The pairs (world state, automaton state) that the labels allow. It needs no probabilities."""

    world: World
    automaton: Automaton
    letter: np.ndarray  # [world states]: the row of `outcome` for each one's labels.
    outcome: Outcome  # Each array is [letters, automaton states].
    state: np.ndarray  # [size]: the world state.
    memory: np.ndarray  # [size]: the automaton state.
    index: np.ndarray  # [world states, automaton states]: the pair's number, or -1.

    @property
    def size(self) -> int:
        return len(self.state)

    @property
    def actions(self) -> int:
        return len(self.world.actions)

    def enter(self, state: np.ndarray | int, memory: np.ndarray | int) -> Outcome:
        """CheckRabin on entering world states. The outcome's `state` is the number of the pair reached."""
        at = self.letter[state] * self.automaton.states + memory
        reached, *flags = (table.ravel()[at] for table in self.outcome)
        return Outcome(self.index.ravel()[state * self.automaton.states + reached], *flags)

    @cached_property
    def first_letter(self) -> Outcome:
        return self.enter(self.world.start * self.world.valuations, self.automaton.initial)

    @property
    def start(self) -> int:
        return int(self.first_letter.state)

    @property
    def start_violated(self) -> bool:
        return bool(self.first_letter.violated)

    def table(self, values: np.ndarray, missing: int = 0) -> np.ndarray:
        """Spread [size] values over [world states, automaton states]."""
        table = np.full(self.index.shape, missing, values.dtype)
        table[self.state, self.memory] = values
        return table

    @cached_property
    def finished(self) -> np.ndarray:
        """[size]: where the task is met, and standing still keeps it so whatever the signals do.

        A robot that has no way to stand still must also have nothing left to do but avoid violations.
        """
        world, automaton = self.world, self.automaton
        first_valuation = self.state - self.state % world.valuations
        standing = [self.enter(first_valuation + signals, self.memory) for signals in range(world.valuations)]
        can_stand = np.full(world.cells, world.stay is not None)
        if world.aims is not None:
            can_stand |= (world.aims == np.arange(world.cells)[:, None]).all(axis=1)
        finished = np.zeros(self.size, bool)
        for good in automaton.good:
            nothing_left = _closed(good, self.outcome.state)[self.memory]
            met = good[self.memory] & (can_stand[self.state // world.valuations] | nothing_left)
            met &= ~np.any([outcome.violated for outcome in standing], axis=0)
            finished |= _closed(met, np.array([outcome.state for outcome in standing]))
        return finished


def _closed(members: np.ndarray, successors: np.ndarray) -> np.ndarray:
    """The largest subset that no successor ([choices, nodes]) leaves."""
    while (leaving := members & ~members[successors].all(axis=0)).any():
        members = members & ~leaving
    return members


def build_space(world: World, automaton: Automaton) -> ProductSpace:
    if world.states * automaton.states > MAX_PAIRS:
        raise _too_large(world.states * automaton.states, "pairs of world and automaton state", MAX_PAIRS)
    letters, letter = np.unique(world.letters(automaton.propositions), return_inverse=True)
    outcome = Outcome(*map(np.array, zip(*(check_rabin(automaton, word) for word in letters), strict=True)))

    reachable = np.arange(automaton.states) == automaton.initial
    while not reachable[successors := outcome.state[:, reachable]].all():
        reachable[successors] = True
    after_letter = np.zeros(outcome.state.shape, bool)
    np.put_along_axis(after_letter, successors, True, axis=1)
    if (fewest_edges := after_letter.sum(axis=1)[letter].sum() * len(world.actions)) > MAX_EDGES:
        raise _too_large(fewest_edges, "transitions or more", MAX_EDGES)
    memory, state = np.nonzero(after_letter[letter].T)
    index = np.full((world.states, automaton.states), -1, np.int32)
    index[state, memory] = np.arange(len(state))
    return ProductSpace(world, automaton, letter, outcome, state, memory, index)


@dataclass(frozen=True, eq=False)
class Product:
    """The transitions between pairs. Each array is [edges], sorted by row."""

    space: ProductSpace
    row: np.ndarray  # action * size + source
    source: np.ndarray
    target: np.ndarray
    probability: np.ndarray
    origin: np.ndarray  # The entry of the dynamics that it comes from.
    violated: np.ndarray
    accepted: np.ndarray
    rejected: np.ndarray

    def chance(self, edges: np.ndarray) -> np.ndarray:
        """[actions, size]: how likely each action is to take one of these edges."""
        shape = self.space.actions, self.space.size
        return np.bincount(self.row[edges], self.probability[edges], shape[0] * shape[1]).reshape(shape)

    @cached_property
    def tried(self) -> np.ndarray:
        """[actions, size]: the actions whose outcomes are known."""
        return np.bincount(self.row, minlength=self.space.actions * self.space.size).reshape(-1, self.space.size) > 0


def build_product(space: ProductSpace, dynamics: Dynamics) -> Product:
    world = space.world
    outcomes = np.bincount(dynamics.move, minlength=world.cells * space.actions)
    cell = space.state // world.valuations
    if (edges := outcomes.reshape(world.cells, -1).sum(axis=1)[cell].sum() * world.valuations) > MAX_EDGES:
        raise _too_large(edges, "transitions", MAX_EDGES)
    move = (cell * space.actions + np.arange(space.actions)[:, None]).ravel()
    origin = spans((np.cumsum(outcomes) - outcomes)[move], outcomes[move])
    row = np.repeat(np.arange(len(move)), outcomes[move])
    probability, state = dynamics.probability[origin], dynamics.next_cell[origin] * world.valuations
    for bit, flips in enumerate(dynamics.flips):
        # Each edge splits in two: the signal is off after it, or on.
        was_on = space.state[row % space.size] >> bit & 1
        flip = flips[dynamics.next_cell[origin], was_on]
        on = np.where(was_on, 1 - flip, flip)
        share = np.stack([1 - on, on], axis=1)
        edge, is_on = np.nonzero(share)
        row, origin = row[edge], origin[edge]
        probability, state = probability[edge] * share[edge, is_on], state[edge] | is_on << bit
    source = row % space.size
    target, *flags = space.enter(state, space.memory[source])
    return Product(space, row, source, target.astype(np.intp), probability, origin, *flags)


def _too_large(amount: int, what: str, limit: int) -> InputError:
    return InputError(
        f"with this world it makes {amount:,} {what}, and the limit is {limit:,}. "
        "Use a larger world.cell_size, or split the task"
    )
