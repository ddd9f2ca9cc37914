"""What a robot runs, and its file. It needs NumPy alone."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .errors import InputError, blame
from .files import pack, require_below, require_shape, unpack, write_atomically
from .logic.automaton import Automaton, Outcome, check_rabin
from .world.grid import Grid
from .world.world import World

FORMAT_VERSION = 1
_AUTOMATON_ARRAYS = [item.name for item in fields(Automaton) if item.type is np.ndarray]


class Action(NamedTuple):
    value: int
    name: str


class Step(NamedTuple):
    action: Action | None  # None where nothing was learned.
    memory: int  # The automaton's state. After a violation, the state to go on from.
    violated: bool
    accepted: bool  # A lap ended here.
    finished: bool  # The task is met, and standing here keeps it so.
    stuck: bool  # No lap can be completed from here.


@dataclass(frozen=True, eq=False)
class Policy:
    formula: str  # As understood.
    typed_formula: str  # As the task file has it, or else its HOA text, without spaces.
    task_fingerprint: str
    site_fingerprint: str  # Of the world as its file gives it, which a robot can check without Spot.
    world: World
    automaton: Automaton
    actions: np.ndarray  # [world states, automaton states]: -1 where nothing was learned.
    finished: np.ndarray  # The same shape.
    stuck: np.ndarray  # The same shape.
    objective: str
    settings_fingerprint: str = ""  # Of all that shaped the training, to tell when the policy can be reused.
    shortfall: tuple[str, ...] = ()  # Why it should not be driven unasked. Empty for a good policy.
    _outcomes: dict[int, Outcome] = field(default_factory=dict, init=False, repr=False)
    _violating: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @property
    def initial_memory(self) -> int:
        return self.automaton.initial

    def observe(self, memory: int, cell: tuple[int, int] | int, labels: Collection[str]) -> Step:
        """Read one letter, and choose the next move. Call it on the start, and then once for each move.

        `cell` is (row, column), or a state's index in a world that is no grid. Signals are read from `labels`.
        """
        outcome = self._outcome(self.automaton.letter(labels))
        here = self.world.state(self._number(cell), labels), int(outcome.state[memory])
        action = int(self.actions[here])
        return Step(
            action=Action(action, self.world.actions[action]) if action >= 0 else None,
            memory=here[1],
            violated=bool(outcome.violated[memory]),
            accepted=bool(outcome.accepted[memory]),
            finished=bool(self.finished[here]),
            stuck=bool(self.stuck[here]),
        )

    @cached_property
    def letters(self) -> np.ndarray:
        """[world states]: the letter that the automaton reads in each."""
        return self.world.letters(self.automaton.propositions)

    def violating(self, memory: int) -> np.ndarray:
        """[world states]: those that it is a violation to enter with this memory."""
        if memory not in self._violating:
            letters, letter = np.unique(self.letters, return_inverse=True)
            self._violating[memory] = np.array([self._outcome(each).violated[memory] for each in letters.tolist()])[
                letter
            ]
        return self._violating[memory]

    def _outcome(self, letter: int) -> Outcome:
        if letter not in self._outcomes:
            self._outcomes[letter] = check_rabin(self.automaton, letter)
        return self._outcomes[letter]

    def _number(self, cell: Any) -> int:
        on_grid = self.world.grid is not None and not isinstance(cell, int | np.integer)
        number = self.world.grid.number(*cell) if self.world.grid and on_grid else int(cell)
        if not 0 <= number < self.world.cells:
            raise InputError(f"{cell} is not a free cell of the policy's world")
        return number

    def save(self, path: str | Path) -> None:
        write_atomically(path, self.to_bytes())

    @staticmethod
    def load(path: str | Path) -> "Policy":
        with blame(path):
            return Policy._read(Path(path))

    def to_bytes(self) -> bytes:
        world, automaton = self.world, self.automaton
        header: dict[str, Any] = {
            "formula": self.formula,
            "typed_formula": self.typed_formula,
            "task_fingerprint": self.task_fingerprint,
            "site_fingerprint": self.site_fingerprint,
            "objective": self.objective,
            "settings_fingerprint": self.settings_fingerprint,
            "shortfall": self.shortfall,
            "propositions": automaton.propositions,
            "initial": automaton.initial,
            "cells": world.cells,
            "action_names": world.actions,
            "start": world.start,
            "region_names": list(world.regions),
            "signals": world.signals,
        }
        arrays = {name: getattr(automaton, name) for name in _AUTOMATON_ARRAYS}
        arrays |= {"actions": self.actions, "finished": self.finished, "stuck": self.stuck}
        arrays["regions"] = np.array(list(world.regions.values()), bool).reshape(-1, world.cells)
        if world.grid is not None:
            header |= {"cell_size": world.grid.cell_size, "origin": world.grid.origin}
            arrays |= {"free": world.grid.free, "aims": world.aims}
        return pack("policy", FORMAT_VERSION, header, arrays)

    @staticmethod
    def from_bytes(content: bytes) -> "Policy":
        return Policy._read(content)

    @staticmethod
    def _read(source: bytes | Path) -> "Policy":
        with unpack(source, "policy", FORMAT_VERSION) as (header, arrays):
            grid = Grid(arrays["free"], header["cell_size"], tuple(header["origin"])) if "origin" in header else None
            world = World(
                cells=header["cells"],
                actions=tuple(header["action_names"]),
                start=header["start"],
                regions=dict(zip(header["region_names"], arrays["regions"], strict=True)),
                signals=tuple(header["signals"]),
                aims=arrays.get("aims"),
                grid=grid,
            )
            automaton = Automaton(
                tuple(header["propositions"]),
                header["initial"],
                *(arrays[name] for name in _AUTOMATON_ARRAYS),
            )
            _require_fit(arrays, world, automaton)
            return Policy(
                header["formula"],
                header["typed_formula"],
                header["task_fingerprint"],
                header["site_fingerprint"],
                world,
                automaton,
                actions=arrays["actions"],
                finished=arrays["finished"],
                stuck=arrays["stuck"],
                objective=header["objective"],
                settings_fingerprint=header["settings_fingerprint"],
                shortfall=tuple(header["shortfall"]),
            )


def _require_fit(arrays: dict[str, np.ndarray], world: World, automaton: Automaton) -> None:
    """No table of a file or a message may point outside another."""
    for name in "actions", "finished", "stuck":
        require_shape(arrays[name], world.states, automaton.states)
    for name in "good", "bad":
        require_shape(arrays[name], len(automaton.good), automaton.states)
    for name in "deadlock", "recurrent":
        require_shape(arrays[name], automaton.states)
    require_shape(automaton.edges, len(automaton.edges), 4)
    require_shape(arrays["regions"], len(world.regions), world.cells)
    require_below(arrays["actions"], len(world.actions), lowest=-1)
    require_below(np.append(automaton.edges[:, [0, 3]], automaton.initial), automaton.states)
    if world.grid:
        require_shape(world.grid.places, world.cells, 2)
        require_shape(arrays["aims"], world.cells, len(world.actions))
        require_below(np.append(arrays["aims"], world.start), world.cells)
