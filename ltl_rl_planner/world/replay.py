"""Transitions between observations, with their labels. It knows no task, and needs no list of states."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ..errors import InputError, blame
from ..storage.archive import pack, require_below, require_shape, unpack
from ..storage.files import write_atomically

FORMAT_VERSION = 1
MOST_GROWTH = 8 * 2**30  # Bytes, in unpacking a file. Observations made of bits pack very small.
HORIZON = 1_000  # Steps of an episode, where the environment has no limit.
_KIND = "replay buffer"


class Numbers(NamedTuple):
    """What a space says of each number in an observation. All are [numbers]."""

    low: np.ndarray
    high: np.ndarray
    categorical: np.ndarray  # Each whole value from low to high is a category.
    ordered: np.ndarray  # Near values are alike.


class Seen(NamedTuple):
    """What each of several episodes shows after a reset or a step."""

    rows: np.ndarray  # [episodes, numbers]: the observations.
    labels: list[frozenset[str]]
    terminated: np.ndarray  # The state lasts for ever.
    truncated: np.ndarray


class Stream(Protocol):
    """Episodes that run side by side, and begin together. What one shows after its end means nothing."""

    time_limit: int | None
    action_values: np.ndarray  # [actions, ...]
    numbers: Numbers

    def reset(self, seed: int, anywhere: bool) -> Seen:
        """With `anywhere`, a world that can may begin them away from its start."""

    def step(self, actions: np.ndarray, running: np.ndarray) -> Seen: ...


class Transitions(NamedTuple):
    """Each is [transitions]. The source and the target are rows of the observations."""

    source: np.ndarray
    action: np.ndarray
    target: np.ndarray
    labels: np.ndarray  # Of the target, as an index of the label sets.
    terminal: np.ndarray
    weight: np.ndarray  # How often it was seen.


class Replay:
    def __init__(self, spaces: str, numbers: int, dtype: type = np.float32) -> None:
        """`spaces` is a fingerprint of the observations and actions."""
        self.spaces, self.label_sets = spaces, dict[frozenset[str], int]()
        self._rows: np.ndarray = np.zeros((0, numbers), dtype)
        self._columns = np.zeros((0, len(Transitions._fields)), np.int64)
        self._row_count = self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def samples(self) -> int:
        return int(self.transitions.weight.sum())

    @property
    def observations(self) -> np.ndarray:
        return self._rows[: self._row_count]

    @property
    def transitions(self) -> Transitions:
        return Transitions(*self._columns[: self._size].T)

    def following(self) -> np.ndarray:
        """[transitions]: the next of each one's episode. Where there is none, or it was merged with others, itself."""
        source, _, target, *_ = self.transitions
        numbers, leaving = np.arange(len(self)), np.zeros(self._row_count, np.int64)
        leaving[source] = numbers
        return np.where(np.bincount(source, minlength=self._row_count)[target] == 1, leaving[target], numbers)

    def label_numbers(self, labels: Collection[frozenset[str]]) -> np.ndarray:
        return np.array([self.label_sets.setdefault(each, len(self.label_sets)) for each in labels], np.int64)

    def add_observations(self, rows: np.ndarray) -> np.ndarray:
        """It gives their numbers."""
        begin, self._row_count = self._row_count, self._row_count + len(rows)
        self._rows = _with_room(self._rows, self._row_count)
        self._rows[begin : self._row_count] = rows
        return np.arange(begin, self._row_count)

    def add(self, transitions: Transitions) -> None:
        begin, self._size = self._size, self._size + len(transitions.source)
        self._columns = _with_room(self._columns, self._size)
        for at, column in enumerate(transitions):
            self._columns[begin : self._size, at] = column

    def merge(self, most: int) -> bool:
        """Keep each distinct transition once, with its count, if there are no more distinct observations than this."""
        keys = self.observations.view(f"V{self._rows.strides[0]}").ravel()
        if len(np.unique(keys[-4 * most :])) > most:
            return False
        _, first, number = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) > most:
            return False
        source, action, target, labels, terminal, count = self.transitions
        columns = number[source], action, number[target], labels, terminal
        distinct, index = np.unique(
            np.ravel_multi_index(columns, shape := [each.max() + 1 for each in columns]), return_inverse=True
        )
        self._rows, self._row_count, self._size = self.observations[first], len(first), 0
        self.add(Transitions(*np.unravel_index(distinct, shape), np.bincount(index, count)))  # type: ignore[call-arg]
        return True

    def relabel(self, labels: Callable[[np.ndarray, frozenset[str]], frozenset[str]]) -> None:
        """From each target's observation and its old labels."""
        old, transitions = list(self.label_sets), self.transitions
        rows = zip(transitions.target.tolist(), transitions.labels.tolist(), strict=True)
        transitions.labels[:] = self.label_numbers([labels(self._rows[target], old[at]) for target, at in rows])

    def copy(self) -> "Replay":
        return Replay.of(self.header(), self.arrays())

    def header(self) -> dict:
        return {"spaces": self.spaces, "label_sets": list(map(sorted, self.label_sets))}

    def arrays(self) -> dict[str, np.ndarray]:
        return {"observations": self.observations, "transitions": self._columns[: self._size]}

    def save(self, path: str | Path) -> None:
        write_atomically(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        return pack(_KIND, FORMAT_VERSION, self.header(), self.arrays())

    @staticmethod
    def load(path: str | Path) -> "Replay":
        with blame(path), unpack(Path(path), _KIND, FORMAT_VERSION, MOST_GROWTH) as (header, arrays):
            return Replay.of(header, arrays)

    @staticmethod
    def of(header: dict, arrays: dict[str, np.ndarray]) -> "Replay":
        """Within `unpack`, the buffer in a file."""
        rows, columns = arrays["observations"], arrays["transitions"]
        require_shape(columns, len(columns), len(Transitions._fields))
        replay = Replay(header["spaces"], rows.shape[1], rows.dtype.type)
        replay.label_numbers([frozenset(each) for each in header["label_sets"]])
        for column, bound in zip(
            columns.T, (len(rows), 2**20, len(rows), len(replay.label_sets), 2, 2**53), strict=True
        ):
            require_below(column, bound)
        replay.add_observations(rows)
        replay.add(Transitions(*columns.T))
        return replay

    def require_some(self) -> None:
        if not len(self):
            raise InputError("there are no samples to learn from. Give experience, or a larger training.sample_budget")

    def require_from(self, spaces: str) -> None:
        if spaces != self.spaces:
            raise InputError("the experience was recorded in an environment with other observations or actions")


def _with_room(table: np.ndarray, rows: int) -> np.ndarray:
    if rows <= len(table):
        return table
    larger = np.empty((max(rows, 3 * len(table) // 2, 1024), *table.shape[1:]), table.dtype)
    larger[: len(table)] = table
    return larger
