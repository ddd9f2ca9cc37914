"""A world drawn as rows of tokens, read and written."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .world import GridWorld

NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(rf"#|(\.|{NAME}(,{NAME})*)\*?|\*")


class Layout(NamedTuple):
    free: np.ndarray  # [rows, columns]
    traps: list[int]  # The numbers of free cells, as in Grid.
    regions: dict[str, list[int]]


def read_layout(rows: Sequence[str]) -> Layout:
    """`.` is free, `#` an obstacle, `a,b` labels, and a trailing `*` a cell that cannot be left."""
    table = [row.split() for row in rows]
    if not table or not table[0]:
        raise InputError('it has no cells. Give rows in quotes, such as ". . goal"')
    for number, row in enumerate(table):
        if len(row) != len(table[0]):
            raise InputError(
                f"row {number} has {len(row)} cells and row 0 has {len(table[0])}. Make them equal, "
                "with spaces between cells and none after a comma"
            )
    free = np.array(table, object) != "#"
    cells: dict[str, list[int]] = defaultdict(list)
    for cell, token in enumerate(token for row in table for token in row if token != "#"):
        cells[token].append(cell)
    traps, regions = list[int](), defaultdict[str, list[int]](list)
    for token, where in cells.items():
        if not _TOKEN.fullmatch(token):
            raise InputError(
                f"'{token}' in row {np.argwhere(free)[where[0], 0]} is not a cell. Write '.', '#', or labels such "
                "as 'a' or 'a,b', with spaces between cells. A label has letters, digits and '_'"
            )
        traps += where * token.endswith("*")
        for name in re.findall(NAME, token):
            regions[name] += where
    return Layout(free, traps, regions)


def draw(world: GridWorld, max_width: int) -> str:
    """The grid as text, with the start as `@`. A grid too wide for names gets a key."""
    free, (rows, columns) = world.grid.free, world.grid.places.T
    regions = {name: world.grid.places[cells] for name, cells in world.regions.items()}
    if free.shape[1] > max_width // 2:
        return sketch(free, regions | {"@": world.grid.places[[world.start]]}, max_width)
    picture = np.where(free, ".", "#").astype(object)
    for name, cells in world.regions.items():
        where = rows[cells], columns[cells]
        picture[where] = [name if token == "." else f"{token},{name}" for token in picture[where]]
    start = rows[world.start], columns[world.start]
    picture[start] = "@" + picture[start].strip(".")
    widths = [max(map(len, column)) for column in picture.T]
    if sum(widths) + len(widths) <= max_width and (max(widths) <= 5 or free.size <= 150):
        return "\n".join(" ".join(map(str.ljust, row, widths)).rstrip() for row in picture)
    return sketch(free, regions | {"@": world.grid.places[[world.start]]}, max_width)


def sketch(free: np.ndarray, marks: Mapping[str, np.ndarray], max_width: int) -> str:
    """Cropped to what is free or marked, and thinned to fit. `marks` has places ([places, 2]) by a name or a symbol."""
    shown = np.vstack([np.argwhere(free), *marks.values(), np.zeros((int(not free.any()), 2), int)])
    corner, end = (shown.min(axis=0) - 1).clip(0), shown.max(axis=0) + 2
    free = free[corner[0] : end[0], corner[1] : end[1]]
    across = -(-free.shape[1] // max_width)
    gap = " " if 2 * free.shape[1] <= max_width else ""
    stride = np.array([across if gap else 2 * across, across])  # A letter is twice as tall as it is wide.
    for axis, step in enumerate(stride):
        free = np.add.reduceat(free, np.arange(0, free.shape[axis], step), axis, float) / step
    picture = np.where(free >= 0.5, ".", "#")
    key = {name: chr(ord("A") + number % 26) for number, name in enumerate(filter(str.isidentifier, marks))}
    for name, places in marks.items():
        picture[tuple(((places - corner) // stride).T)] = key.get(name, name)
    return "\n".join([*map(gap.join, picture), ", ".join(f"{letter} = {name}" for name, letter in key.items())])
