"""What a robot runs: an action for each world state and automaton state."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError, blame
from ..logic.automaton import Automaton, Outcome, check_rabin
from ..storage.archive import unpack
from ..storage.files import write_atomically
from ..world.world import World

if TYPE_CHECKING:
    from .network import NetworkPolicy


class Action(NamedTuple):
    value: Any  # An index, or for a network what its environment's `step` takes.
    name: str


class Step(NamedTuple):
    action: Action | None  # None where nothing was learned.
    memory: Any  # For a table, the automaton's state. After a violation, the state to go on from.
    violated: bool
    accepted: bool  # A lap ended here, or the task is met.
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
    # The errands' goals, if their order is fixed, and the patrol's. None where Spot built the whole automaton.
    order: tuple[tuple[str, ...], tuple[str, ...]] | None = None
    _outcomes: dict[int, Outcome] = field(default_factory=dict, init=False, repr=False)
    _aims: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)
    _violating: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @property
    def initial_memory(self) -> int:
        return self.automaton.initial

    def observe(self, memory: int, cell: tuple[int, int] | int, labels: Collection[str]) -> Step:
        """Read one letter, and choose the next move. Call it on the start, and then once for each move.

        `cell` is (row, column), or a state's index in a world that is no grid. Signals are read from `labels`.
        The step in which one of the task's actions ends has its name among them, and an ordinary step follows.
        """
        outcome = self.outcome(self.automaton.letter(labels))
        here = self.world.state(self._number(cell), labels), int(outcome.automaton_state[memory])
        action, violated, finished = int(self.actions[here]), bool(outcome.violated[memory]), bool(self.finished[here])
        return Step(
            action=Action(action, self.world.choices[action]) if action >= 0 else None,
            memory=here[1],
            violated=violated,
            accepted=bool(outcome.accepted[memory]) or (finished and not violated),
            finished=finished,
            stuck=bool(self.stuck[here]),
        )

    @cached_property
    def has_laps(self) -> bool:
        """False for a task that only finishes."""
        return bool((self.automaton.lap & (self.actions >= 0).any(axis=0) & ~self.finished.any(axis=0)).any())

    @cached_property
    def letters(self) -> np.ndarray:
        """[world states]: the letter that the automaton reads in each."""
        return self.world.letters(self.automaton.propositions)

    def aims(self, valuation: int) -> np.ndarray:
        """[cells, choices]: on a grid, where each is meant to end. An act, or a move at a shut door, stays put."""
        world = self.world.as_grid()
        if not (world.acts or world.doors):
            return world.aims
        if valuation not in self._aims:
            here = np.arange(world.cells)[:, None]
            moves = np.where(world.gates.signals[world.aims] & valuation, here, world.aims)
            self._aims[valuation] = np.hstack([moves, here.repeat(len(world.acts), axis=1)])
        return self._aims[valuation]

    def violating(self, automaton_state: int) -> np.ndarray:
        """[world states]: those that it is a violation to enter in this automaton state."""
        if automaton_state not in self._violating:
            letters, letter = np.unique(self.letters, return_inverse=True)
            by_letter = np.array([self.outcome(each).violated[automaton_state] for each in letters.tolist()])
            self._violating[automaton_state] = by_letter[letter]
        return self._violating[automaton_state]

    def outcome(self, letter: int) -> Outcome:
        """CheckRabin on a letter, in every automaton state."""
        if letter not in self._outcomes:
            self._outcomes[letter] = check_rabin(self.automaton, letter)
        return self._outcomes[letter]

    def _number(self, cell: Any) -> int:
        on_grid = self.world.grid is not None and not isinstance(cell, int | np.integer)
        number = self.world.grid.number(*cell) if self.world.grid and on_grid else int(cell)
        if not 0 <= number < self.world.cells:
            raise InputError(f"{cell} is not a free cell of the policy's world")
        return number

    # The file's format is in file.py, which needs this class.

    def save(self, path: str | Path) -> None:
        write_atomically(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        from .file import encode

        return encode(self)

    @staticmethod
    def load(path: str | Path) -> "Policy | NetworkPolicy":
        from . import file, network_file

        with blame(path), unpack(Path(path), "policy", network_file.FORMAT_VERSION) as (header, arrays):
            return (network_file if "spaces" in header else file).decode(header, arrays)

    @staticmethod
    def load_table(path: str | Path) -> "Policy":
        if not isinstance(policy := Policy.load(path), Policy):
            raise InputError(
                f"{path}: the policy belongs to another task: it is a network, for a Gymnasium environment"
            )
        return policy

    @staticmethod
    def from_bytes(content: bytes) -> "Policy":
        from .file import FORMAT_VERSION, decode

        with unpack(content, "policy", FORMAT_VERSION) as (header, arrays):
            return decode(header, arrays)
