"""What the world did when the robot moved. It knows no task, so any formula can learn from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import InputError, blame
from ..storage.archive import pack, require_below, require_shape, unpack
from ..storage.files import write_atomically
from .dynamics import Dynamics, merge
from .world import World

FORMAT_VERSION = 1


def _nothing() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Experience:
    """Each distinct transition once, sorted by state-action, with how often it was seen."""

    state_action: np.ndarray = field(default_factory=_nothing)  # [entries]: cell * actions + action.
    next_cell: np.ndarray = field(default_factory=_nothing)  # [entries]
    count: np.ndarray = field(default_factory=_nothing)  # [entries]

    @staticmethod
    def of(state_action: np.ndarray, next_cell: np.ndarray, count: np.ndarray) -> "Experience":
        """From transitions in any order, repeated or not."""
        return Experience(*merge(state_action, next_cell, count.astype(np.int64)))

    def __add__(self, other: "Experience") -> "Experience":
        return Experience.of(
            np.concatenate([self.state_action, other.state_action]),
            np.concatenate([self.next_cell, other.next_cell]),
            np.concatenate([self.count, other.count]),
        )

    @property
    def samples(self) -> int:
        return int(self.count.sum())

    def tries(self, world: World) -> np.ndarray:
        """[state-actions]: how often each move was tried."""
        return np.bincount(self.state_action, self.count, world.cells * len(world.actions)).astype(np.int64)

    def estimate(self, world: World, flips: np.ndarray) -> Dynamics:
        """The observed frequencies. A move that was never tried has no outcome."""
        return Dynamics(self.state_action, self.next_cell, self.count / self.tries(world)[self.state_action], flips)

    def arrays(self) -> dict[str, np.ndarray]:
        """By their names in a saved file."""
        return {"move": self.state_action, "next_cell": self.next_cell, "count": self.count}

    def save(self, path: str | Path, world: World) -> None:
        write_atomically(path, self.to_bytes(world))

    def to_bytes(self, world: World) -> bytes:
        return pack("experience", FORMAT_VERSION, {"floor": world.floor_fingerprint}, self.arrays())

    @staticmethod
    def load(path: str | Path, world: World) -> "Experience":
        """Read a file, and refuse it if it was recorded on another floor."""
        with blame(path), unpack(Path(path), "experience", FORMAT_VERSION) as (header, arrays):
            if header["floor"] != world.floor_fingerprint:
                raise InputError(
                    "it was recorded in another world. The cells, obstacles and moves must be the same; "
                    "labels and the formula may differ. On a map, give the world.cell_size that it had"
                )
            return Experience.checked(arrays, world)

    @staticmethod
    def checked(arrays: Mapping[str, np.ndarray], world: World) -> "Experience":
        """Within `unpack`, the experience in a file's arrays."""
        bounds = {"move": world.cells * len(world.actions), "next_cell": world.cells, "count": 2**53}
        for name, bound in bounds.items():
            require_below(arrays[name], bound)
            require_shape(arrays[name], arrays["move"].size)
        return Experience.of(*(arrays[name] for name in bounds))
