"""Gymnasium's spaces, as rows of numbers and a finite list of actions."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from gymnasium import spaces

from ..errors import InputError
from ..policy.features import Part
from ..world.replay import Numbers

MAX_INPUTS, MAX_ACTIONS = 20_000, 256
_LEVELS = {1: 7, 2: 5, 3: 3, 4: 3}  # For a `Box` of actions with so many numbers: the values tried of each.


def _leaves(space: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(inner, (*path, key))
    elif isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        yield path, space
    else:
        raise InputError(
            f"observations may be Box, Discrete, MultiDiscrete, MultiBinary, Dict or Tuple, but one is {space}"
        )


def _numbers(space: Any) -> np.ndarray:
    """[4, numbers], as in Numbers."""
    columns: tuple[Any, ...] = 0, np.ones(space.shape), False, True
    if isinstance(space, spaces.Box):
        columns = space.low, space.high, False, True
    elif isinstance(space, spaces.Discrete):
        columns = space.start, space.start + space.n - 1, True, False
    elif isinstance(space, spaces.MultiDiscrete):
        columns = space.start, space.start + space.nvec - 1, True, True
    return np.array([each.ravel() for each in np.broadcast_arrays(*columns)], float)


def read_observations(space: Any) -> tuple[tuple[Part, ...], Numbers, type]:
    """The last is the smallest type that holds them."""
    leaves = list(_leaves(space))
    tables = [_numbers(leaf) for _, leaf in leaves]
    low, high, categorical, ordered = np.hstack(tables)
    if (inputs := len(low) + (high - low + 1)[categorical > 0].sum()) > MAX_INPUTS:
        raise InputError(
            f"its observations make {inputs:,.0f} inputs, and the limit is {MAX_INPUTS:,}. Give it features, not pixels"
        )
    whole = all(leaf.dtype.kind in "iub" for _, leaf in leaves) and low.min() >= 0 and high.max() <= 255
    parts = tuple(Part(path, table.shape[1]) for (path, _), table in zip(leaves, tables, strict=True))
    return parts, Numbers(low, high, categorical > 0, ordered > 0), np.uint8 if whole else np.float32


def unflatten(space: Any, numbers: Iterator[float]) -> Any:
    """The observation in a row."""
    if isinstance(space, spaces.Dict):
        return {key: unflatten(inner, numbers) for key, inner in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(unflatten(inner, numbers) for inner in space)
    return np.fromiter(numbers, space.dtype, int(np.prod(space.shape))).reshape(space.shape)[()]


def list_actions(space: Any) -> np.ndarray:
    """[actions, ...]. A `Box` is tried at even steps, its bounds and its middle included."""
    if isinstance(space, spaces.Box):
        if space.low.size not in _LEVELS or not space.is_bounded():
            raise InputError(
                f"a Box of actions must be bounded, and have at most {max(_LEVELS)} numbers, but it is {space}"
            )
        levels = list(np.linspace(space.low.ravel(), space.high.ravel(), _LEVELS[space.low.size]).T)
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        low, high = _numbers(space)[:2]
        if (count := np.prod(high - low + 1)) > MAX_ACTIONS:
            raise InputError(f"it has {count:,.0f} actions, and the limit is {MAX_ACTIONS}")
        levels = list(map(np.arange, low, high + 1))
    else:
        raise InputError(f"actions may be Discrete, MultiDiscrete, MultiBinary or a Box, but they are {space}")
    return np.array(list(product(*levels))).astype(space.dtype).reshape(-1, *space.shape)
