"""A map and its regions as a browser takes them. The report and the editor share this."""

import io
from base64 import b64encode
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from ..world.grid import Grid

if TYPE_CHECKING:
    from ..world.occupancy import OccupancyMap

Picture = dict[str, Any]  # A data URL, and its corners as [[bottom, left], [top, right]] in metres.


def bounds_of(grid: Grid) -> list[list[float]]:
    (left, bottom), (height, width) = grid.origin, np.multiply(grid.free.shape, grid.cell_size).tolist()
    return [[bottom, left], [bottom + height, left + width]]


def picture(pixels: np.ndarray, grid: Grid, palette: list[int] | None = None) -> Picture:
    """Of greys, or of indices into a palette of RGBA."""
    from PIL import Image  # A layout's report starts sooner without Pillow.

    image = Image.fromarray(pixels.astype(np.uint8))
    if palette:
        image.putpalette(palette, "RGBA")
    image.save(content := io.BytesIO(), "PNG", compress_level=3)
    return {"url": f"data:image/png;base64,{b64encode(content.getvalue()).decode()}", "bounds": bounds_of(grid)}


def map_picture(source: "OccupancyMap") -> Picture:
    """The user's own image, with `view` the part that has floor."""
    assert source.greys is not None
    grid = source.grid
    rows, columns = (np.flatnonzero(grid.free.any(axis=axis) | ~grid.free.any())[[0, -1]] for axis in (1, 0))
    x, y = grid.centre(rows, columns)
    return picture(source.greys[::-1], grid) | {"view": [[y[1] - 0.3, x[0] - 0.3], [y[0] + 0.3, x[1] + 0.3]]}


def outlines(shapes: np.ndarray) -> list[list[list[list[float]]]]:
    """Polygons, each of rings, each of [y, x]."""
    import shapely

    parts = shapely.get_parts(shapely.union_all(shapes).simplify(0.002) if len(shapes) > 1 else shapes)
    return [
        [shapely.get_coordinates(ring)[:, ::-1].round(3).tolist() for ring in shapely.get_rings(each)] for each in parts
    ]


def fill(template: Path, **values: Any) -> str:
    """One page that needs no other file: `inline` puts a script or a style sheet into it, as it is."""

    def inline(name: str) -> str:
        found = next(path for folder in (template.parent, Path(__file__).parent) if (path := folder / name).exists())
        return found.read_text("utf-8").rsplit("//# sourceMappingURL", 1)[0]

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"sort_keys": False}  # The order of regions is the user's.
    return environment.from_string(template.read_text("utf-8")).render(inline=inline, **values)
