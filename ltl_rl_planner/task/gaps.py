"""Why a goal on a map is out of reach: the gap that the robot does not fit, or that the cells have closed."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from .site import Site

_SIZES = (0.5, 0.4, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05)  # Of cell, in metres, that a refusal may suggest.


class GapError(InputError):
    place: tuple[float, float] | None = None


def require_room_in(site: Site, name: str) -> None:
    """Refuse a region of the formula's that the robot's centre cannot enter."""
    floor, has_cells = site.floor, site.world.regions[name].any()
    if floor is None or not floor.entry:
        if not has_cells:
            raise InputError(f"regions.{name}: it covers no free cell. Move it clear of obstacles")
    elif not site.areas.pixels(name, floor.fits).any():
        raise InputError(f"regions.{name}: it covers no free cell. Move it clear of obstacles by the robot's radius")
    elif not has_cells and site.settings.world.fixed_cell_size:
        raise InputError(f"regions.{name}: it covers no free cell of this size. Leave world.cell_size out")


def with_the_gap(error: InputError, site: Site, goals: Sequence[str]) -> InputError:
    """A task's refusal, in terms of the floor if that is why a goal is cut off."""
    if not (floor := site.floor) or not floor.entry:
        return error
    from ..world.floor import MARGIN, flood

    grid, pixels, needed = site.world.grid, floor.pixels, floor.radius + MARGIN
    joined = flood(grid.free, tuple(grid.places[site.world.start]))
    for name in (name for name in goals if not site.world.regions[name][joined[grid.free]].any()):
        goal = site.areas.pixels(name, floor.fits)
        if (goal & floor.reachable).any():
            cell_of = np.ix_(*grid.clipped_places(*pixels.centre(*map(np.arange, goal.shape))))
            beyond = flood(grid.free, tuple(grid.places[site.world.regions[name]].T))
            gap = floor.narrowest(joined[cell_of], beyond[cell_of], needed, needed + 2 * grid.cell_size)
            cause = f"cells of {grid.cell_size:g} m close the passage"
            remedy = f"Leave world.cell_size out{_size_that_works(site, goals)}"
        elif gap := floor.narrowest(floor.reachable, goal, 0, needed):
            cause = "it does not fit the passage"
            remedy = f"With world.robot_radius {floor.radius:g}, it needs {2 * needed:.2f} m or a little more"
        else:
            cause, remedy = "walls or unknown space close every way", "Check the map's doors"
        where = f" at ({gap.place[0]:.2f}, {gap.place[1]:.2f})" if gap else ""
        width = f", which is {gap.width:.2f} m wide" if gap and np.isfinite(gap.width) else ""
        refusal = GapError(f"the robot cannot get from the start to '{name}': {cause}{where}{width}. {remedy}")
        refusal.place = gap and gap.place
        return refusal
    return error


def _size_that_works(site: Site, goals: Sequence[str]) -> str:
    from ..world.floor import flood

    for size in (size for size in _SIZES if size < site.world.grid.cell_size):
        try:
            world = site.with_cell_size(size).world
        except InputError:
            continue
        joined = flood(world.grid.free, tuple(world.grid.places[world.start]))[world.grid.free]
        if all(world.regions[name][joined].any() for name in goals):
            return f", or set it to {size:g}"
    return ""
