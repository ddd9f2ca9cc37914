"""From an observation to a row of numbers, and from such rows to a network's inputs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..world.replay import Numbers

Array = Any  # Of NumPy, or of the library passed with it.
_WAVES = 128
_FINEST = 20.0  # Radians for each half of a number's range, of the shortest wave in one or two dimensions.
_MOST_WAVY = 8  # Dimensions. In more, random waves are noise.


class Part(NamedTuple):
    """An array within an observation."""

    path: tuple[str | int, ...]  # The keys that lead to it, in a `Dict` or a `Tuple`.
    size: int


def flatten(parts: Sequence[Part], observation: Any) -> np.ndarray:
    arrays = []
    try:
        for path, size in parts:
            value = observation
            for key in path:
                value = value[key]
            arrays.append(np.asarray(value, np.float32).reshape(size))
    except (LookupError, TypeError, ValueError):
        raise InputError(f"the observation {str(observation)[:60]} is not of the environment's space") from None
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


class Features(NamedTuple):
    """The numbers, scaled; random Fourier features of them (Rahimi and Recht, 2007); and a bit for each category."""

    centre: Array  # [numbers]
    scale: Array  # [numbers]: 0 for one that is only a category.
    frequencies: Array  # [numbers, waves]
    phases: Array  # [waves]
    column: Array  # [categories]: which number each bit reads,
    category: Array  # and the value that sets it.

    @property
    def size(self) -> int:
        return len(self.centre) + len(self.phases) + len(self.column)

    def of(self, rows: Array, library: Any = np) -> Array:
        parts = [(rows - self.centre) * self.scale]
        if len(self.phases):
            parts.append(library.sin(parts[0] @ self.frequencies + self.phases))
        if len(self.column):
            parts.append((rows[:, self.column] == self.category) * (0 * self.category + 1))
        return library.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]


def choose_features(numbers: Numbers, seen: np.ndarray, random: np.random.Generator, smooth: bool = False) -> Features:
    """A number is scaled by its bounds, unless they are far wider than what was `seen` ([rows, numbers]).

    Short waves resolve fine detail. `smooth` leaves them out, so that values carry across gaps in the data.
    """
    least, most = seen.min(axis=0).astype(float), seen.max(axis=0).astype(float)
    bounded = numbers.high - numbers.low <= np.where(most > least, 30 * (most - least), 1e6)
    low, high = np.where(bounded, numbers.low, least), np.where(bounded, numbers.high, most)
    bit = (low == 0) & (high == 1) & np.isin(seen[:2000], (0, 1)).all(axis=0)
    centre = np.where(bit, 0, (low + high) / 2)
    scale = np.where(bit, 1, 2 / np.where(high > low, high - low, 2)) * numbers.ordered

    wavy = numbers.ordered & ~bit
    waves = _WAVES * (0 < wavy.sum() <= _MOST_WAVY)
    directions = random.standard_normal((len(wavy), waves)) * wavy[:, None]
    lengths = ((1 if smooth else _FINEST) ** min(1, 2 / max(wavy.sum(), 1))) ** np.linspace(0, 1, waves)
    frequencies = directions / np.linalg.norm(directions, axis=0) * lengths

    values = {at: np.arange(numbers.low[at], numbers.high[at] + 1) for at in np.flatnonzero(numbers.categorical)}
    column = np.repeat(np.array(list(values), np.int64), [len(each) for each in values.values()])
    floats = centre, scale, frequencies, random.uniform(0, 2 * np.pi, waves), np.concatenate([[], *values.values()])
    centre, scale, frequencies, phases, category = (each.astype(np.float32) for each in floats)
    return Features(centre, scale, frequencies, phases, column, category)
