"""Nav2's map files, read by the rules of its map_io.cpp, cut into cells, and written."""

import io
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import shapely
import yaml
from PIL import Image
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from ..errors import InputError, blame
from ..storage.files import write_atomically
from ..storage.paths import beside
from ..storage.validation import validate
from ..storage.yaml_text import parse_yaml, read_bounded
from .grid import Grid

MAX_PIXELS = 50_000_000
MAX_CELLS = 5_000_000  # Free or not.
UNKNOWN = -1
_UNEXPLORED_GREYS = slice(200, 211)  # The saver writes 205, which image editors shift a little.
_ROUNDING = 1e-6


class _MapFile(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    image: str
    resolution: float = Field(ge=1e-4, le=1000)
    origin: tuple[float, float, float]
    free_thresh: float = Field(ge=0, le=1)
    occupied_thresh: float = Field(ge=0, le=1)
    negate: bool
    mode: Annotated[Literal["trinary", "scale", "raw"], BeforeValidator(lambda mode: str(mode).lower())] = "trinary"


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    occupancy: np.ndarray  # [y, x], from the lower left: 0 (free) to 100, or UNKNOWN.
    resolution: float
    origin: tuple[float, float]
    greys: np.ndarray | None = None  # The image itself, in the same order.

    @property
    def grid(self) -> Grid:
        """With a cell for each pixel."""
        return Grid(self.occupancy[::-1] == 0, self.resolution, self.origin)

    def overlaps(self, shapes: np.ndarray) -> bool:
        corner = np.add(self.origin, np.multiply(self.occupancy.shape[::-1], self.resolution))
        return bool(shapely.intersects(shapely.box(*self.origin, *corner), shapes).any())


def read_map(path: Path) -> OccupancyMap:
    with blame(path):
        file = validate(_MapFile, parse_yaml(read_bounded(path)))
        if file.origin[2] != 0:
            raise InputError(
                f"origin: its yaw is {file.origin[2]}, which AMCL and the costmap ignore. "
                "Rotate the image, and set the yaw to 0"
            )
        if file.free_thresh >= file.occupied_thresh:
            raise InputError("free_thresh: it must be below occupied_thresh")
        with blame(f"image: {file.image}"):
            grey, opaque = _read_image(beside(path, file.image))
    occupancy = _occupancy_of_greys(file)[grey]
    if file.mode != "raw":
        occupancy[~opaque] = UNKNOWN
    return OccupancyMap(occupancy[::-1], file.resolution, file.origin[:2], grey[::-1])


def _read_image(path: Path) -> tuple[np.ndarray, np.ndarray]:
    too_large = InputError(f"it has more than the limit of {MAX_PIXELS:,} pixels. Crop it, or lower its resolution")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise too_large
                if image.mode.startswith("I"):  # Pillow would clip 16-bit greys, turning walls white.
                    deep = np.asarray(image)
                    return np.rint(deep / 257).astype(np.uint8), deep != image.info.get("transparency", -1)
                pixels = np.asarray(image.convert("LA"))
    except Image.DecompressionBombError:
        raise too_large from None
    except InputError:
        raise
    except (ValueError, SyntaxError) as error:
        raise InputError(f"the image is damaged: {error}") from None
    return pixels[..., 0], pixels[..., 1] == 255


def _occupancy_of_greys(file: _MapFile) -> np.ndarray:
    """[256]: what each grey level means. Nav2 compares in single precision."""
    greys = np.arange(256)
    if file.mode == "raw":
        return np.where(greys <= 100, greys, UNKNOWN).astype(np.int8)
    darkness = greys.astype(np.float32) / np.float32(255)
    darkness = darkness if file.negate else 1 - darkness
    free, occupied = np.float32(file.free_thresh), np.float32(file.occupied_thresh)
    between = np.rint(100 * (darkness - free) / (occupied - free)) if file.mode == "scale" else UNKNOWN
    table = np.where(darkness <= free, 0, np.where(darkness >= occupied, 100, between)).astype(np.int8)
    # The saver's own free_thresh of 0.25 would make unexplored space free.
    unexplored = (table[::-1] if file.negate else table)[_UNEXPLORED_GREYS]
    unexplored[unexplored == 0] = UNKNOWN
    return table


def cut_into_cells(source: OccupancyMap, cell_size: float, robot_radius: float) -> Grid:
    """A cell is free if every pixel whose centre lies in it is free, and a robot's radius from all that are not."""
    if cell_size < source.resolution * (1 - _ROUNDING):
        raise InputError(f"it must be at least the map's resolution, {source.resolution} m")
    shape = [int(pixels * source.resolution / cell_size + _ROUNDING) for pixels in source.occupancy.shape]
    if 0 in shape:
        raise InputError("it is larger than the map")
    if (count := shape[0] * shape[1]) > MAX_CELLS:
        raise InputError(f"it cuts the map into {count:,} cells, and the limit is {MAX_CELLS:,}. Use a larger one")
    blocked = source.occupancy != 0
    if robot_radius > 0:
        blocked = grow(blocked, robot_radius / source.resolution)
    for axis, cells in enumerate(shape):
        first_pixel = np.ceil(np.arange(cells + 1) * cell_size / source.resolution - 0.5 - _ROUNDING).astype(int)
        blocked = np.logical_or.reduceat(blocked.take(range(first_pixel[-1]), axis), first_pixel[:-1], axis)
    return Grid(~blocked[::-1], cell_size, source.origin)


def grow(blocked: np.ndarray, radius: float, inset: float = 1.0) -> np.ndarray:
    """The pixels with any point nearer than `radius` to a blocked pixel, or to the map's edge.

    With an `inset` of 0.5, only a pixel's centre counts.
    """
    reach = max(0, int(np.ceil(radius + inset - 1 - _ROUNDING)))
    if 2 * reach >= min(blocked.shape):
        return np.ones_like(blocked)
    # One sweep for each row of the disc, from the shortest: a distance transform would take 30 times the memory.
    wide, grown, width = np.pad(blocked, [(reach, reach), (1, 1)], constant_values=True), blocked.copy(), 0
    for rows_away in range(reach, -1, -1):
        while width < np.sqrt(radius**2 - max(rows_away - inset, 0) ** 2) + inset - 1 - _ROUNDING:
            wide[:, 1:-1] |= wide[:, :-2] | wide[:, 2:]
            width += 1
        for first in reach - rows_away, reach + rows_away:
            grown |= wide[first : first + len(blocked), 1:-1]
    return grown


def write_mask(path: Path, grid: Grid) -> None:
    """Write a Nav2 keepout mask and its image. A cell becomes a pixel, which is marked unless the cell is free."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path}: name the mask's YAML file, such as keepout.yaml. Its image goes beside it")
    image, image_path = io.BytesIO(), path.with_suffix(".pgm")
    Image.fromarray(grid.free * np.uint8(254)).save(image, "PPM")
    write_atomically(image_path, image.getvalue())
    file = _MapFile(
        image=image_path.name,
        resolution=grid.cell_size,
        origin=(*grid.origin, 0.0),
        free_thresh=0.196,
        occupied_thresh=0.65,
        negate=False,
    )
    write_atomically(path, yaml.safe_dump(file.model_dump(mode="json"), sort_keys=False).encode())
