"""What a robot knows of its world before it moves. The probabilities are kept apart, in dynamics.py."""

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..graphs import Graph, firsts
from .acts import Act
from .encoding import StateEncoding
from .grid import MOVES, Grid


def fingerprint(*parts: object) -> str:
    """A short hash of arrays and JSON values."""

    def hashed(array: np.ndarray) -> object:
        return array.shape, hashlib.sha256(np.ascontiguousarray(array, "<f8").data).hexdigest()

    return hashlib.sha256(json.dumps(parts, default=hashed).encode()).hexdigest()[:20]


class Gates(NamedTuple):
    """While any of its signals is on, a step into a cell ends at its detour instead. Both are [cells]."""

    signals: np.ndarray  # As the bits of a valuation.
    detour: np.ndarray  # -1 where the robot stays put, as before a shut door.


@dataclass(frozen=True, eq=False)
class World:
    """Any finite labelled MDP, without its probabilities. A cell is a state apart from the signals."""

    cells: int
    actions: tuple[str, ...]
    start: int  # A cell. Every signal starts off.
    regions: Mapping[str, np.ndarray]  # For each label, [cells]: where it holds.
    signals: tuple[str, ...] = ()
    aims: np.ndarray | None = None  # [cells, actions]: the cell that each move is meant to reach.
    grid: Grid | None = None  # A GridWorld has both.
    # The start is no real cell, and has no letter. Its one action draws the first state, as Gymnasium's reset does.
    draws_start: bool = False
    # These three belong to the task. Experience has only the moves, made with every door open. See unfolding.py.
    acts: tuple[Act, ...] = ()
    doors: Mapping[str, np.ndarray] = field(default_factory=dict)  # For a signal, [cells]: those that it shuts.
    pace: np.ndarray | None = None  # [cells]: the steps that a move into each takes, if any takes more than one.
    step_seconds: float = 0.0  # 0 in a world with no clock.

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.regions, *self.signals, *self.events)

    @property
    def events(self) -> tuple[str, ...]:
        return tuple(name for act in self.acts for name in act.events)

    @property
    def choices(self) -> tuple[str, ...]:
        """What a policy can choose: the moves, and then the acts."""
        return (*self.actions, *(act.name for act in self.acts))

    @property
    def base(self) -> "World":
        """The world that this one was unfolded from, or else itself."""
        return self

    @cached_property
    def base_cell(self) -> np.ndarray:
        return np.arange(self.cells)

    @property
    def paces(self) -> np.ndarray:
        return np.ones(self.cells) if self.pace is None else self.pace

    @cached_property
    def gates(self) -> Gates:
        shut = (cells * self.encoding.valuation_of([name]) for name, cells in self.doors.items())
        return Gates(sum(shut, np.zeros(self.cells, np.int64)), np.full(self.cells, -1))

    @property
    def stay(self) -> int | None:
        """The action that stands still, if a grid has one."""
        return self.actions.index("STAY") if self.grid and "STAY" in self.actions else None

    @cached_property
    def encoding(self) -> StateEncoding:
        return StateEncoding(self.signals)

    @property
    def valuations(self) -> int:
        return self.encoding.valuations

    @property
    def states(self) -> int:
        return self.cells * self.valuations

    @property
    def start_state(self) -> int:
        return self.encoding.state(self.start)

    def as_grid(self) -> "GridWorld":
        if not isinstance(self, GridWorld):
            raise InputError("its world is not a grid")
        return self

    def with_signals(self, kept: Collection[str]) -> "World":
        """Signals do not affect each other, so those that no formula, door or act reads can be left out."""
        needed = {*kept, *self.doors, *(act.until for act in self.acts)}
        signals = tuple(name for name in self.signals if name in needed)
        return self if signals == self.signals else replace(self, signals=signals)

    def state(self, cell: int, labels: Collection[str]) -> int:
        """The state of a robot in this cell, with the signals read from its labels."""
        return self.encoding.state(cell, self.encoding.valuation_of(labels))

    def regions_at(self, cell: int) -> frozenset[str]:
        return frozenset(name for name, cells in self.regions.items() if cells[cell])

    def labels(self, state: int) -> frozenset[str]:
        encoding = self.encoding
        return self.regions_at(encoding.cell(state)).union(encoding.signals_on(encoding.valuation(state)))

    def holds(self, name: str) -> np.ndarray:
        """[states]: where a label holds."""
        if name in self.regions:
            return np.repeat(self.regions[name], self.valuations)
        return self.encoding.valuation(np.arange(self.states)) & self.encoding.valuation_of([name]) > 0

    def letters(self, propositions: Sequence[str]) -> np.ndarray:
        """[states]: an integer whose bit i says that proposition i holds."""
        letters = np.zeros(self.states, np.int64)
        for bit, name in enumerate(propositions):
            if name in self.names:  # A signal that was left out never holds.
                letters |= self.holds(name).astype(np.int64) << bit
        return letters

    def pockets(self, state_action: np.ndarray, next_cell: np.ndarray) -> np.ndarray:
        """[cells]: the parts of a grid with neither the start nor a region, which none of these moves enters."""
        part, pocket = self._parts
        if pocket.any():
            source, target = part[state_action // len(self.actions)], part[next_cell]
            jumps = source != target
            pocket = ~Graph.of(len(pocket), source[jumps], target[jumps]).reached_from(~pocket)
        return pocket[part]

    @cached_property
    def _parts(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's number among the parts that walls keep apart, and for each part, whether it is a pocket."""
        if self.grid is None:
            return np.zeros(self.cells, int), np.zeros(1, bool)
        beside = self.grid.neighbours(tuple(MOVES)[:4]).astype(np.int32)
        part = Graph(self.cells, firsts(np.full(self.cells, 4)), beside.ravel()).components()
        used = np.logical_or.reduce([np.arange(self.cells) == self.start, *self.regions.values()])
        return part, np.bincount(part, used) == 0

    def describe(self, cell: int) -> str:
        return f"state {cell}" if self.grid is None else str(self.grid.places[cell].tolist())

    @cached_property
    def floor_fingerprint(self) -> str:
        """Equal for worlds that can share experience: the same cells and moves, however labelled."""
        if self.grid is None:
            return fingerprint(self.cells, self.actions)
        return fingerprint(self.actions, self.aims, self.grid.places, self.grid.cell_size, self.grid.origin)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for worlds that can share a policy: the same floor, labelled alike."""
        regions = {name: np.flatnonzero(self.regions[name]) for name in sorted(self.regions)}
        jobs = [{act.name: act.cells for act in self.acts}, dict(self.doors)] if self.acts or self.doors else []
        return fingerprint(self.floor_fingerprint, regions, self.signals, *jobs)


@dataclass(frozen=True, eq=False)
class GridWorld(World):
    """A world whose cells have places, and whose actions aim at neighbours."""

    aims: np.ndarray = field(kw_only=True)
    grid: Grid = field(kw_only=True)

    def cell_at(self, place: tuple[int, int]) -> int:
        return self.grid.number(*place)
