"""Regions given in metres, and the cells that they label."""

from collections.abc import Sequence

import numpy as np
import shapely

from ..errors import InputError
from .grid import Grid
from .occupancy import OccupancyMap

MAX_RUNS = 500_000  # Of marked pixels, along the rows of a mask.
_CELLS_AT_ONCE = 200_000  # Each is a geometry of several hundred bytes.
_ROUNDING = 1e-6  # Metres. A region that ends on a border does not label the cell beyond it.


def polygon_shapes(corners: Sequence[float]) -> np.ndarray:
    polygon = shapely.Polygon(np.reshape(corners, (-1, 2)))
    if not polygon.is_valid or polygon.area == 0:
        raise InputError("its sides cross, or it has no area. List the corners in order round its edge")
    return np.array([polygon])


def mask_shapes(mask: OccupancyMap) -> np.ndarray:
    """A rectangle for each run of marked pixels. Unknown pixels are unrestricted, as in Nav2."""
    edges = np.diff((mask.occupancy > 0).astype(np.int8), axis=1, prepend=np.int8(0), append=np.int8(0))
    if np.count_nonzero(edges) > 2 * MAX_RUNS:
        raise InputError(f"the mask has more than the limit of {MAX_RUNS:,} runs of pixels. Paint it in solid black")
    (row, left), (_, right) = np.nonzero(edges > 0), np.nonzero(edges < 0)
    if not len(row):
        raise InputError("the mask marks no pixel. Paint the region black")
    (x, y), size = mask.origin, mask.resolution
    return shapely.box(x + left * size, y + row * size, x + right * size, y + (row + 1) * size)


def overlapped(grid: Grid, shapes: np.ndarray, margin: float = 0.0) -> np.ndarray:
    """[rows, columns]: the cells that the shapes, grown by the margin, overlap with positive area."""
    left, bottom, right, top = shapely.total_bounds(shapes)
    x, y = grid.centre(*map(np.arange, grid.free.shape))
    reach, half = margin + grid.cell_size, grid.cell_size / 2 - _ROUNDING
    columns = np.flatnonzero((x > left - reach) & (x < right + reach))
    rows = np.flatnonzero((y > bottom - reach) & (y < top + reach))
    result = np.zeros(grid.free.shape, bool)
    for strip in np.array_split(rows, 1 + len(rows) * len(columns) // _CELLS_AT_ONCE):
        row, column = (each.ravel() for each in np.meshgrid(strip, columns))
        cells = shapely.box(x[column] - half, y[row] - half, x[column] + half, y[row] + half)
        _, hit = shapely.STRtree(cells).query(shapes, "dwithin", distance=margin)
        result[row[hit], column[hit]] = True
    return result


def covered(grid: Grid, shapes: np.ndarray) -> np.ndarray:
    """[rows, columns]: the cells whose centres are in the shapes. More than one are a mask's rectangles."""
    x, y = grid.centre(*map(np.arange, grid.free.shape))
    left, bottom, right, top = shapely.bounds(shapes).T
    rows, columns = ((-y).searchsorted(-top), (-y).searchsorted(-bottom)), (x.searchsorted(left), x.searchsorted(right))
    if len(shapes) == 1:
        result, box = np.zeros(grid.free.shape, bool), tuple(slice(first[0], end[0]) for first, end in (rows, columns))
        result[box] = shapely.intersects_xy(shapes[0], x[box[1]], y[box[0], None])
        return result
    corners = np.zeros(np.add(grid.free.shape, 1), np.int32)  # A summed-area table, run backwards.
    for down, across in (0, 0), (0, 1), (1, 0), (1, 1):
        np.add.at(corners, (rows[down], columns[across]), 1 if down == across else -1)
    return corners.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)[:-1, :-1] > 0


def disc_shapes(centre: Sequence[float], radius: float) -> np.ndarray:
    return np.array([shapely.Point(centre).buffer(radius, quad_segs=8)])
