"""What a task file adds to a plain grid: acts, doors, headings, and floor with its own slip or speed."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError, blame, suggest
from ..storage.validation import validate
from ..world.acts import Act
from ..world.world import GridWorld
from .schema import ActionSettings, Settings, SignalSettings

if TYPE_CHECKING:
    from ..world.floor import Floor


def with_jobs(
    world: GridWorld,
    settings: Settings,
    shapes: Mapping[str, np.ndarray],
    overlaps: Mapping[str, np.ndarray],
    floor: "Floor | None",
) -> GridWorld:
    """`overlaps` has the cells that each region touches at all."""
    regions, doors, pace = dict(world.regions), dict[str, np.ndarray](), np.ones(world.cells)
    for name, region in settings.regions.items():
        with blame(f"regions.{name}"):
            if region.point and region.yaw is not None:
                regions[name] = _station(world, regions[name], region.point, floor)
            if region.shut_by:
                if region.shut_by not in world.signals:
                    raise InputError(f"shut_by: there is no such signal. {suggest(region.shut_by, world.signals)}")
                doors[region.shut_by] = doors.get(region.shut_by, False) | overlaps[name]
                if name in shapes and floor:
                    from ..world.regions import overlapped

                    doors[region.shut_by] |= overlapped(world.grid, shapes[name], floor.radius)[world.grid.free]
            if region.max_speed:
                pace[regions[name]] = np.maximum(
                    pace[regions[name]], round(settings.robot.max_speed / region.max_speed, 6)
                )
            if region.forbidden and settings.automaton:
                raise InputError("`forbidden` adds a rule to `formula`, and this task has an automaton in its place")

    step_seconds = world.grid.cell_size / settings.robot.max_speed
    world = replace(
        world, regions=regions, doors=doors, pace=pace if pace.max() > 1 else None, step_seconds=step_seconds
    )
    for name, action in settings.actions.items():
        with blame(f"actions.{name}"):
            world = replace(world, acts=(*world.acts, _act(name, action, world)))
    if (world.acts or world.pace is not None) and world.stay is None:
        raise InputError("world.can_stay: actions and speed limits need a robot that can stand still")
    return world


def _station(world: GridWorld, cells: np.ndarray, point: tuple[float, float], floor: "Floor | None") -> np.ndarray:
    """A place with a heading labels one cell, since the robot must stand on the very point."""
    if not floor:
        raise InputError("`yaw` needs world.map. On a layout the robot drives from cell to cell")
    if not (floor.pixels.contains(*(pixel := floor.pixels.place_at(*point))) and floor.fits[pixel]):
        raise InputError(f"the robot does not fit at {list(point)}. Move the point clear of obstacles by its radius")
    x, y = world.grid.centre(*world.grid.places.T)
    distance = np.where(cells, np.hypot(x - point[0], y - point[1]), np.inf)
    return cells & (np.arange(world.cells) == distance.argmin())


def _act(name: str, action: ActionSettings, world: GridWorld) -> Act:
    if action.at and action.at not in world.regions:
        raise InputError(f"at: there is no region '{action.at}'. {suggest(action.at, world.regions)}")
    cells = world.regions[action.at] if action.at else np.ones(world.cells, bool)
    if not cells.any():
        raise InputError(f"at: '{action.at}' covers no free cell that the robot can reach")
    until = action.until if action.until in world.signals else ""
    if action.until in (*world.regions, *world.events, name):
        raise InputError(
            f"until: '{action.until}' is a region or an action. Name a signal, or a topic of std_msgs/Bool"
        )
    if action.until and not until:
        validate(SignalSettings, {"topic": action.until})
    seconds = action.longest if until else action.expected_seconds
    steps = 0 if seconds == math.inf else max(1, math.ceil(round(seconds / world.step_seconds, 6)))
    attempts = action.attempts if action.success_probability < 1 else 1
    act = Act(name, cells, steps, attempts, until, action.patience < math.inf, action.at)
    if taken := set(act.events).intersection([*world.names, *world.actions, "HALT"]):
        raise InputError(f"'{taken.pop()}' already names a region, a signal, a move or another action. Rename one")
    return act


def success_chances(settings: Settings) -> np.ndarray:
    """[acts]: of an attempt that runs its full time. A wait for a signal that times out has then failed."""
    return np.array(
        [
            0.0 if each.until in settings.signals and each.timeout else each.success_probability
            for each in settings.actions.values()
        ]
    )


def own_execution(settings: Settings, world: GridWorld) -> np.ndarray:
    """[cells]: the least execution probability of the regions there, or 0 where none has one."""
    own = np.full(world.cells, np.inf)
    for name, region in settings.regions.items():
        if region.execution_probability:
            own[world.regions[name]] = own[world.regions[name]].clip(max=region.execution_probability)
    return np.where(own < np.inf, own, 0)
