"""The world that a task file describes, apart from its formula. A robot can build it without Spot."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError, blame, suggest
from ..policy.table import Policy
from ..world.dynamics import Dynamics
from ..world.experience import Experience
from ..world.grid import MOVES, Grid
from ..world.layout import Layout, read_layout
from ..world.slip import Slip, estimate_slip, slippery
from ..world.unfolding import unfolded_cells
from ..world.world import GridWorld, fingerprint
from .jobs import own_execution, success_chances, with_jobs
from .params_file import Recipient
from .reader import find_task, read_settings
from .schema import Settings, WorldSettings

if TYPE_CHECKING:  # Layouts start sooner without Pillow and Shapely.
    from ..world.areas import Areas
    from ..world.floor import Floor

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
    floor: "Floor | None"  # On a map.
    layout: Layout

    @cached_property
    def areas(self) -> "Areas":
        from ..world.areas import Areas

        assert self.floor
        return Areas(self.shapes, self.floor, self.settings.robot.hysteresis)

    @cached_property
    def stations(self) -> dict[str, tuple[complex, float]]:
        """The regions with a heading: each one's point, as x + iy, and its yaw."""
        regions = self.settings.regions.items()
        return {name: (complex(*each.point), each.yaw) for name, each in regions if each.point and each.yaw is not None}

    def with_cell_size(self, cell_size: float) -> "Site":
        world = self.settings.world.model_copy(update={"cell_size": cell_size})
        return site_of(self.settings.model_copy(update={"world": world}), self.source, self.skipped_sections)

    def for_policy(self, policy: Policy) -> "Site":
        """Under `cell_size: auto`, a policy that was trained with a given size keeps its own cells."""
        if self.floor and not self.settings.world.fixed_cell_size and policy.site_fingerprint != self.world.fingerprint:
            with suppress(InputError):  # Then it is another task's, which `require_own` says.
                own = self.with_cell_size(policy.world.as_grid().grid.cell_size)
                return own if own.world.fingerprint == policy.site_fingerprint else self
        return self

    @cached_property
    def dynamics(self) -> Dynamics:
        motion = slippery(self.world, self.slip, self.flips, own_execution(self.settings, self.world))
        return replace(motion, success=success_chances(self.settings))

    def with_settings(self, settings: Settings) -> "Site":
        """The same cells, with other regions or another speed."""
        with blame(self.source):
            return _site_on(settings, read_shapes(settings), self.world.grid, self.layout, self.floor, self.source)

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
        if unheeded := set(self.settings.forbidden).difference(policy.automaton.propositions):
            raise InputError(f"the policy belongs to another task: '{min(unheeded)}' was not forbidden. Train again")
        for name, cells in self.grown(policy.automaton.forbidden(self.shapes)).regions.items():
            if (cells & ~policy.world.regions[name]).any():
                raise InputError(
                    f"the policy belongs to another task: it does not keep the robot's body clear of '{name}'. "
                    "That region or world.robot_radius has changed, so train again"
                )

    @cached_property
    def fingerprint(self) -> str:
        """Equal for nodes that see the same floor, regions and signals."""
        polygons = {name: region.model_dump(exclude={"mask"}) for name, region in sorted(self.settings.regions.items())}
        return fingerprint(self.world.fingerprint, polygons, self.settings.world.robot_radius)


def load_site(files: Sequence[str | Path], overrides: Mapping[str, Any], recipient: Recipient | None = None) -> Site:
    paths = [find_task(file) for file in files]
    settings, skipped = read_settings(paths, overrides, recipient or Recipient())
    return site_of(settings, ", ".join(map(str, files)), skipped)


def site_of(settings: Settings, source: str, skipped: Sequence[str] = ()) -> Site:
    with blame(source):
        if (count := len(settings.regions)) > MAX_REGIONS:
            raise _too_many_regions(count)
        shapes = read_shapes(settings)
        return _site_on(settings, shapes, *_cells(settings.world, shapes), source, skipped)


def _site_on(
    settings: Settings,
    shapes: Mapping[str, np.ndarray],
    grid: Grid,
    layout: Layout,
    floor: "Floor | None",
    source: str,
    skipped: Sequence[str] = (),
) -> Site:
    _require_few(int(grid.free.sum()) << len(settings.signals), "cells and signals", "Use a larger world.cell_size")
    if (count := len(layout.regions.keys() | settings.regions.keys())) > MAX_REGIONS:
        raise _too_many_regions(count)
    if bare := sorted(settings.regions.keys() - shapes.keys() - layout.regions.keys()):
        raise InputError(f"regions.{bare[0]}: give `polygon`, `mask` or `point`, and only one of them")
    regions = {name: np.bincount(cells, minlength=len(grid.places)) > 0 for name, cells in layout.regions.items()}
    for name, each in shapes.items():
        with blame(f"regions.{name}"):
            regions[name] = regions.get(name, False) | _region(each, grid, floor)
    overlaps = regions
    if floor and not settings.world.fixed_cell_size:
        from ..world.areas import Areas

        regions = Areas(shapes, floor, 0).label(grid)

    actions = tuple(MOVES)[: 5 if settings.world.can_stay else 4]
    aims, traps = grid.neighbours(actions), np.array(layout.traps, int)
    aims[traps] = traps[:, None]
    start = _start(settings.world, grid, floor)
    world = GridWorld(len(aims), actions, start, regions, tuple(settings.signals), aims=aims, grid=grid)
    world = with_jobs(world, settings, shapes, overlaps, floor)
    if world.acts or world.pace is not None:
        hint = "Shorten the actions, give each a small place as its `at`, or raise the regions' `max_speed`"
        _require_few(unfolded_cells(world) << len(settings.signals), "cells, signals and durations", hint)
    flips = _flips(settings, world)
    slip = Slip(settings.world.execution_probability, settings.world.slip)
    if settings.world.slip_from:
        with blame("world.slip_from"):
            slip = estimate_slip(world, Experience.load(settings.world.slip_from, world))
    return Site(source, settings, world, slip, flips, shapes, skipped, floor, layout)


def _require_few(states: int, what: str, hint: str) -> None:
    if states > MAX_STATES:
        raise InputError(f"world: its {what} make {states:,} states, and the limit is {MAX_STATES:,}. {hint}")


def _too_many_regions(count: int) -> InputError:
    return InputError(f"world: it has {count:,} regions, and the limit is {MAX_REGIONS}. Keep those in use")


def read_shapes(settings: Settings) -> dict[str, np.ndarray]:
    shapes = {}
    for name, region in ((name, each) for name, each in settings.regions.items() if each.has_shape):
        from ..world.occupancy import read_map
        from ..world.regions import disc_shapes, mask_shapes, polygon_shapes

        with blame(f"regions.{name}"):
            if region.mask:
                shapes[name] = mask_shapes(read_map(Path(region.mask)))
            else:
                shapes[name] = (
                    disc_shapes(region.point, region.radius) if region.point else polygon_shapes(region.polygon)
                )
    return shapes


def _cells(settings: WorldSettings, shapes: Mapping[str, np.ndarray]) -> "tuple[Grid, Layout, Floor | None]":
    size = settings.fixed_cell_size
    if settings.layout and size:
        with blame("world.layout"):
            layout = read_layout(settings.layout)
        return Grid(layout.free, size), layout, None

    from ..world.floor import Floor
    from ..world.occupancy import cut_into_cells, read_map

    with blame("world.map"):
        source = read_map(Path(settings.map))
    if size:
        with blame("world.cell_size"):
            grid = cut_into_cells(source, size, settings.robot_radius)
        start = settings.start_position or grid.centre(*settings.start_cell or ())
        return grid, Layout(grid.free, [], {}), Floor(source, settings.robot_radius, start)
    assert settings.start_position
    if not (floor := Floor(source, settings.robot_radius, settings.start_position)).entry:
        raise _bad_start(settings, floor.source.grid, floor)
    return (grid := floor.coarsest_cells(shapes)), Layout(grid.free, [], {}), floor


def _region(shapes: np.ndarray, grid: Grid, floor: "Floor | None") -> np.ndarray:
    from ..world.regions import overlapped

    cells = overlapped(grid, shapes)
    if not cells.any() and not (floor and floor.source.overlaps(shapes)):
        raise InputError(f"it lies off the map. {_extent(floor.source.grid if floor else grid, not floor)}")
    return cells[grid.free]


def _extent(grid: Grid, with_cells: bool) -> str:
    (x, y), (height, width) = grid.origin, np.multiply(grid.free.shape, grid.cell_size)
    cells = f"has {len(grid.free)} rows and {grid.free.shape[1]} columns, counted from 0, and "
    return f"The grid {cells * with_cells}spans x {x:g} to {x + width:g} m and y {y:g} to {y + height:g} m"


def _start(settings: WorldSettings, grid: Grid, floor: "Floor | None") -> int:
    """On a map, a start beside a wall stands for the nearest free cell that the robot can reach."""
    place = grid.place_at(*settings.start_position) if settings.start_position else settings.start_cell
    assert place
    if (cell := grid.number(*place)) >= 0:
        return cell
    if floor and settings.start_position and floor.entry:
        x, y = floor.pixels.centre(*floor.entry)
        near = grid.nearest(x, y, 1.5 * grid.cell_size)
        reached = floor.reachable[floor.pixels.clipped_places(*grid.centre(*near.T))] | (not settings.fixed_cell_size)
        if len(near := near[grid.free[tuple(near.T)] & reached]):
            return grid.number(*near[0])
    raise _bad_start(settings, grid, floor)


def _bad_start(settings: WorldSettings, grid: Grid, floor: "Floor | None") -> InputError:
    key = "start_position" if settings.start_position else "start_cell"
    given = getattr(settings, key)
    if not grid.contains(*(grid.place_at(*given) if settings.start_position else given)):
        cause = f"off the grid. {_extent(grid, bool(settings.fixed_cell_size))}"
    elif not floor:
        cause = "on an obstacle. Choose a free cell"
    elif floor.entry:
        cause = "within the robot's radius of an obstacle, in cells of this size. Leave world.cell_size out"
    else:
        cause = "on an obstacle or on unknown space, or has no room for world.robot_radius. Choose open floor"
    return InputError(f"world.{key}: {list(given)} is {cause}")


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
