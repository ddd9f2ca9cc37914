"""A localiser's error, which changes in steps as AMCL's does."""

import cmath
import math
import random

PERIOD = 1.25  # Seconds between corrections: AMCL's 0.25 m of travel, at 0.2 m/s.
_SMALLEST, _LARGEST = 0.05, 0.15  # Metres.


class LocalisationError:
    """A random walk within `bound` metres of the truth. Under a bound of 0.1 m its steps shrink in proportion."""

    def __init__(self, bound: float, seed: int) -> None:
        self._bound, self._scale, self._random = bound, min(1.0, bound / 0.1), random.Random(seed)
        self._offset, self._due = 0j, PERIOD

    def at(self, seconds: float) -> tuple[float, float]:
        while self._due <= seconds:
            length = self._scale * self._random.uniform(_SMALLEST, _LARGEST)
            offset = self._offset + cmath.rect(length, self._random.uniform(0, math.tau))
            if abs(offset) <= self._bound:
                self._offset, self._due = offset, self._due + PERIOD
        return self._offset.real, self._offset.imag
