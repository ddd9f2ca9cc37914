"""The world that a task file describes, apart from its formula. A robot can build it without Spot."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, blame, suggest
from ..policy.table import Policy
from ..world.dynamics import Dynamics
from ..world.experience import Experience
from ..world.grid import MOVES, Grid
from ..world.layout import Layout, read_layout
from ..world.slip import Slip, estimate_slip, slippery
from ..world.world import GridWorld, fingerprint
from .params_file import Recipient
from .reader import find_task, read_settings
from .schema import RegionSettings, Settings, WorldSettings

MAX_STATES = 5_000_000
MAX_REGIONS = 500


@dataclass(frozen=True, eq=False)
class Site:
    source: str  # The file, for messages.
    settings: Settings
    world: GridWorld
    slip: Slip
    flips: np.ndarray  # As in Dynamics.
    shapes: Mapping[str, np.ndarray]  # The outlines of the regions given in metres.
    skipped_sections: Sequence[str]  # Those of the file that are for other nodes or robots.

    @cached_property
    def dynamics(self) -> Dynamics:
        return slippery(self.world, self.slip, self.flips)

    def grown(self, names: Collection[str]) -> GridWorld:
        """The world with these regions grown by the robot's radius, where they are given in metres."""
        grid, regions = self.world.grid, dict(self.world.regions)
        for name in self.shapes.keys() & names:
            from ..world.regions import overlapped

            near = overlapped(grid, self.shapes[name], self.settings.world.robot_radius)
            regions[name] = regions[name] | near[grid.free]
        return replace(self.world, regions=regions)

    def require_own(self, policy: Policy) -> None:
        """Refuse a policy for another map, or other regions or signals. Its formula may be any."""
        if policy.site_fingerprint != self.world.fingerprint:
            raise InputError("the policy belongs to another task: its map, regions or signals differ")
        # A hazard can widen, or the robot grow, with no change in the cells that the hazard itself overlaps.
        for name, cells in self.grown(policy.automaton.forbidden(self.shapes)).regions.items():
            if (cells & ~policy.world.regions[name]).any():
                raise InputError(
                    f"the policy belongs to another task: it does not keep the robot's body clear of '{name}'. "
                    "That region or world.robot_radius has changed, so train again"
                )

    @cached_property
    def fingerprint(self) -> str:
        """Equal for nodes that see the same floor, regions and signals."""
        polygons = {name: region.polygon for name, region in sorted(self.settings.regions.items())}
        return fingerprint(self.world.fingerprint, polygons, self.settings.world.robot_radius)


def load_site(files: Sequence[str | Path], overrides: Mapping[str, Any], recipient: Recipient | None = None) -> Site:
    paths = [find_task(file) for file in files]
    settings, skipped = read_settings(paths, overrides, recipient or Recipient())
    source = ", ".join(map(str, files))
    with blame(source):
        grid, layout = _floor(settings.world)
        states = int(grid.free.sum()) << len(settings.signals)
        if states > MAX_STATES:
            raise InputError(
                f"world: its cells and signals make {states:,} states, and the limit is {MAX_STATES:,}. "
                "Use a larger world.cell_size"
            )
        if (count := len(layout.regions.keys() | settings.regions.keys())) > MAX_REGIONS:
            raise InputError(f"world: it has {count:,} regions, and the limit is {MAX_REGIONS}. Keep those in use")
        regions = {name: np.bincount(cells, minlength=len(grid.places)) > 0 for name, cells in layout.regions.items()}
        shapes = {}
        for name, region in settings.regions.items():
            with blame(f"regions.{name}"):
                shapes[name], cells = _region(region, grid)
            regions[name] = regions.get(name, False) | cells
        actions = tuple(MOVES)[: 5 if settings.world.can_stay else 4]
        aims, traps = grid.neighbours(actions), np.array(layout.traps, int)
        aims[traps] = traps[:, None]
        start = _start(settings.world, grid)
        world = GridWorld(len(aims), actions, start, regions, tuple(settings.signals), aims=aims, grid=grid)
        flips = _flips(settings, world)
        slip = Slip(settings.world.execution_probability, settings.world.slip)
        if settings.world.slip_from:
            with blame("world.slip_from"):
                slip = estimate_slip(world, Experience.load(settings.world.slip_from, world))
    return Site(source, settings, world, slip, flips, shapes, skipped)


def _floor(settings: WorldSettings) -> tuple[Grid, Layout]:
    if settings.layout:
        with blame("world.layout"):
            layout = read_layout(settings.layout)
        return Grid(layout.free, settings.cell_size), layout

    from ..world.occupancy import cut_into_cells, read_map  # Layouts start sooner without Pillow.

    with blame("world.map"):
        source = read_map(Path(settings.map))
    with blame("world.cell_size"):
        grid = cut_into_cells(source, settings.cell_size, settings.robot_radius)
    return grid, Layout(grid.free, [], {})


def _region(region: RegionSettings, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    from ..world.occupancy import read_map
    from ..world.regions import mask_shapes, overlapped, polygon_shapes

    shapes = polygon_shapes(region.polygon) if region.polygon else mask_shapes(read_map(Path(region.mask)))
    cells = overlapped(grid, shapes)
    if not cells.any():
        raise InputError(f"it lies off the map. {_extent(grid)}")
    return shapes, cells[grid.free]


def _extent(grid: Grid) -> str:
    (x, y), (height, width) = grid.origin, np.multiply(grid.free.shape, grid.cell_size)
    return (
        f"The grid has {len(grid.free)} rows and {grid.free.shape[1]} columns, counted from 0, and spans "
        f"x {x:g} to {x + width:g} m and y {y:g} to {y + height:g} m"
    )


def _start(settings: WorldSettings, grid: Grid) -> int:
    key = "start_position" if settings.start_position else "start_cell"
    given = getattr(settings, key)
    place = grid.place_at(*given) if settings.start_position else given
    with blame(f"world.{key}"):
        if not grid.contains(*place):
            raise InputError(f"{list(given)} is off the grid. {_extent(grid)}")
        if not grid.free[place]:
            hint = ", or use a smaller world.cell_size" if settings.map else ""
            cause = "on unknown space or within the robot's radius of an obstacle" if settings.map else "on an obstacle"
            raise InputError(f"{list(given)} is {cause}. Choose a free cell{hint}")
    return grid.number(*place)


def _flips(settings: Settings, world: GridWorld) -> np.ndarray:
    flips = np.zeros((len(world.signals), world.cells, 2))
    for bit, (name, signal) in enumerate(settings.signals.items()):
        if name in world.regions:
            raise InputError(f"signals.{name}: a region has the same name. Rename one")
        flips[bit] = signal.on_probability, signal.off_probability
        if signal.clears_at:
            with blame(f"signals.{name}.clears_at"):
                if signal.clears_at not in world.regions:
                    raise InputError(f"there is no such region. {suggest(signal.clears_at, world.regions)}")
                there = world.regions[signal.clears_at]
                if not there.any():
                    raise InputError(f"'{signal.clears_at}' covers no free cell")
            flips[bit, there, 0] = flips[bit, ~there, 1] = 0
    return flips
