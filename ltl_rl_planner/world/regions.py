"""Regions given in metres, and the cells that they label."""

from collections.abc import Sequence

import numpy as np
import shapely

from ..errors import InputError
from .grid import Grid
from .occupancy import OccupancyMap

MAX_RUNS = 500_000  # Of marked pixels, along the rows of a mask.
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
    rows, columns = np.indices(grid.free.shape)
    x, y = grid.centre(rows, columns)
    reach = margin + grid.cell_size
    near = (x > left - reach) & (x < right + reach) & (y > bottom - reach) & (y < top + reach)
    x, y, half = x[near], y[near], grid.cell_size / 2 - _ROUNDING
    cells = shapely.box(x - half, y - half, x + half, y + half)
    _, hit = shapely.STRtree(cells).query(shapes, "dwithin", distance=margin)
    near[near] = np.isin(np.arange(len(cells)), hit)
    return near
