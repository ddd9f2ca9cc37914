"""The transitions of the product of a world and an automaton, with violations rolled back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..compiled import Array, light_kernel
from ..errors import InputError
from ..graphs import Graph, firsts
from ..storage.memory import usable_memory
from ..world.dynamics import Dynamics
from ..world.unfolding import UnfoldedWorld
from .space import MAX_EDGES, ProductSpace, too_large

BYTES_PER_EDGE = 170  # At the peak of a whole training, measured on Nav2's warehouse.


@dataclass(frozen=True, eq=False)
class Product:
    """The transitions between product states. Each array is [edges], in the graph's order."""

    space: ProductSpace
    probability: np.ndarray
    graph: Graph
    origin: np.ndarray  # The entry of the dynamics that it comes from.
    violated: np.ndarray
    accepted: np.ndarray
    rejected: np.ndarray

    @property
    def target(self) -> np.ndarray:
        return self.graph.target

    def chance(self, edges: np.ndarray) -> np.ndarray:
        """[actions, size]: how likely each action is to take one of these edges."""
        return self.mean(edges, 1.0)

    def mean(self, edges: np.ndarray, amounts: np.ndarray | float) -> np.ndarray:
        """[actions, size]: what each action expects of amounts on these edges."""
        rows, shape = self.graph.row_of(edges), self.graph.shape
        return (
            np.bincount(rows, self.probability[edges] * amounts, shape[0] * shape[1])
            .astype(float, copy=False)
            .reshape(shape)
        )

    def enters(self, states: np.ndarray) -> np.ndarray:
        """[edges]: those that lead into these states ([size])."""
        return self.graph.into(states)

    @cached_property
    def tried(self) -> np.ndarray:
        """[actions, size]: the actions whose outcomes are known."""
        return self.graph.lengths.reshape(self.graph.shape) > 0


def qualitative[T](analysis: Callable[[Product], T]) -> Callable[[Product], T]:
    """Remember an analysis that reads no probability, for every product with the same graph."""
    found = WeakKeyDictionary[Graph, T]()

    @wraps(analysis)
    def recall(product: Product) -> T:
        if product.graph not in found:
            found[product.graph] = analysis(product)
        return found[product.graph]

    return recall


class _Support(NamedTuple):
    """All of a product that depends only on which outcomes are possible, and on the signals."""

    outcomes: tuple[np.ndarray, ...]  # That it was built from.
    share: np.ndarray | None  # [edges]: the chance of the signals' new values.
    graph: Graph
    origin: np.ndarray
    flags: tuple[np.ndarray, ...]


_LAST_SUPPORT = WeakKeyDictionary[ProductSpace, _Support]()


def build_product(space: ProductSpace, dynamics: Dynamics) -> Product:
    """It shares its graph with the space's last product, if the same outcomes are possible."""
    world, sampled, origins = space.world, dynamics, None
    if isinstance(world, UnfoldedWorld):
        dynamics, origins = world.lift(sampled)
    support, outcomes = _LAST_SUPPORT.get(space), (dynamics.state_action, dynamics.next_cell, dynamics.flips)
    if support is None or not all(map(np.array_equal, support.outcomes, outcomes)):
        live = ~world.base.pockets(sampled.state_action, sampled.next_cell)[world.base_cell]
        support = _LAST_SUPPORT[space] = _Support(outcomes, *_transitions(space, dynamics, live))
    probability = dynamics.probability[support.origin]
    if support.share is not None:
        probability *= support.share
    origin = support.origin if origins is None else origins[support.origin]
    return Product(space, probability, support.graph, origin, *support.flags)


def _transitions(
    space: ProductSpace, dynamics: Dynamics, live: np.ndarray
) -> tuple[np.ndarray | None, Graph, np.ndarray, tuple[np.ndarray, ...]]:
    world = space.world
    outcomes = np.bincount(dynamics.state_action, minlength=world.cells * space.actions).reshape(world.cells, -1)
    edges = require_room(space, outcomes.sum(axis=1) * live)
    first, (target, origin) = np.zeros(space.actions * space.size + 1, np.int32), np.empty((2, edges), np.int32)
    share, flags = np.empty(edges if world.signals else 0), tuple(np.empty((3, edges), bool))
    _fill(
        (firsts(outcomes.ravel()), dynamics.next_cell.astype(np.int32, copy=False), dynamics.flips.ravel(), live),
        (*world.gates, space.offered.ravel()),
        (space.cell, space.valuation, space.automaton_state, space.finished, space.letter, space.index.ravel()),
        tuple(table.ravel() for table in space.outcome),
        (first, target, origin, share, *flags),
    )
    used = slice(first[-1])
    graph = Graph(space.size, first, target[used])
    return share[used] if world.signals else None, graph, origin[used], tuple(each[used] for each in flags)


@light_kernel
def _fill(motion: Array, gates: Array, states: Array, outcome: Array, edges: Array) -> None:
    """Each outcome of each action splits into an edge for each valuation of the signals that can follow it."""
    (outcomes, next_cell, flips, live), (reached, violates, accepts, rejects) = motion, outcome
    (cell, valuation, automaton_state, finished, letter, index), (gate, detour, offered) = states, gates
    first, target, origin, shares, violated, accepted, rejected = edges
    actions, valuations = (len(outcomes) - 1) // len(live), len(letter) // len(live)
    signals, automaton_states, edge = len(flips) // len(live) // 2, len(index) // len(letter), 0
    for action in range(actions):
        for state in range(len(cell)):
            move = cell[state] * actions + action
            act = (action - actions) * len(cell) + state + len(offered)
            for entry in range(outcomes[move], outcomes[move + (live[cell[state]] and (act < 0 or offered[act]))]):
                entered = next_cell[entry]
                if gate[entered] & valuation[state]:
                    entered = detour[entered] if detour[entered] >= 0 else cell[state]
                for after in range(valuations):
                    share = 1.0
                    for bit in range(signals):
                        was_on = valuation[state] >> bit & 1
                        flip = flips[2 * (bit * len(live) + entered) + was_on]
                        share *= 1 - flip if after >> bit & 1 == was_on else flip
                    if share:
                        world_state = entered * valuations + after
                        at = letter[world_state] * automaton_states + automaton_state[state]
                        target[edge], origin[edge] = index[world_state * automaton_states + reached[at]], entry
                        violated[edge], rejected[edge] = violates[at], rejects[at]
                        accepted[edge] = accepts[at] or (finished[target[edge]] and not violates[at])
                        if signals:
                            shares[edge] = share
                        edge += 1
            first[action * len(cell) + state + 1] = edge


def require_room(space: ProductSpace, outcomes: np.ndarray) -> int:
    """The most edges that a product can have with so many outcomes in each cell. It refuses too many."""
    edges = int(outcomes[space.cell].sum()) * space.world.valuations
    if edges > MAX_EDGES:
        raise too_large(edges, "transitions", MAX_EDGES)
    if (needed := edges * BYTES_PER_EDGE) > (memory := usable_memory()):
        raise InputError(
            f"with this world it makes {edges:,} transitions, which would take about {needed / 1e9:.1f} GB to train, "
            f"and this machine has {memory / 1e9:.1f} GB. Use a larger world.cell_size, or split the task"
        )
    return edges
