"""Loops over flat arrays, compiled by Numba. They release the interpreter's lock, so threads can share the cores."""

import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numpy as np

Array = Any  # Flat and contiguous. An int32 array arrives as unsigned, which spares a check on each index.
Kernel = Callable[..., Any]

_interpreted_left = 3_000_000  # Array elements. Python gets through these in less time than Numba takes to load.
_LARGE = 100_000  # Elements. An input this large is followed by more.


@cache
def _compile(function: Kernel) -> Kernel:
    import numba

    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return numba.njit(nogil=True, error_model="numpy")(function)


def _unsigned(array: np.ndarray) -> np.ndarray:
    return array.view(np.uint32) if array.dtype == np.int32 else array


def _converted(argument: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(argument, tuple):
        return tuple(_converted(each, convert) for each in argument)
    return convert(argument) if isinstance(argument, np.ndarray) else argument


def _largest(argument: Any) -> int:
    return max(map(_largest, argument)) if isinstance(argument, tuple) else int(np.size(argument))


def kernel(function: Kernel) -> Kernel:
    """It is compiled at its first call, or loaded from Numba's cache."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return _compile(function)(*_converted(arguments, _unsigned))

    return call


def light_kernel(function: Kernel) -> Kernel:
    """A kernel that makes about one pass. Python runs it while the work is small, so a small task never loads Numba."""
    compiled = kernel(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        global _interpreted_left
        size = _largest(arguments)
        if size > min(_LARGE, _interpreted_left) or "numba" in sys.modules:
            return compiled(*arguments)
        _interpreted_left -= size
        return function(*_converted(arguments, lambda array: _unsigned(array).data))

    return call
