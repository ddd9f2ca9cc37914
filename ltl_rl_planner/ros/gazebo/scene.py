"""Gazebo's world as SDF: the walls of a Nav2 map, a robot, and any other models."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ...errors import InputError, blame
from ...world.occupancy import OccupancyMap

WORLD_NAME = "patrol"
ROBOT = Path(__file__).with_name("robot.sdf")
HEIGHT = 0.8  # Metres, of walls and obstacles.
_FLOOR = Path(__file__).with_name("world.sdf")

Solid = tuple[float, float, str]  # A centre, and an SDF geometry.


def box(length: float, width: float) -> str:
    return f"<box><size>{length:.4f} {width:.4f} {HEIGHT}</size></box>"


def cylinder(radius: float) -> str:
    return f"<cylinder><radius>{radius:.4f}</radius><length>{HEIGHT}</length></cylinder>"


def static_model(name: str, solids: Sequence[Solid], z: float = 0.0) -> Element:
    """The robot bumps into a collision, and its lidar sees a visual, so each solid has both."""
    parts = "".join(
        f'<{kind} name="{kind}{number}"><pose>{x:.4f} {y:.4f} {HEIGHT / 2} 0 0 0</pose>'
        f"<geometry>{geometry}</geometry></{kind}>"
        for number, (x, y, geometry) in enumerate(solids)
        for kind in ("collision", "visual")
    )
    return ElementTree.fromstring(
        f'<model name="{name}"><static>true</static><pose>0 0 {z} 0 0 0</pose><link name="body">{parts}</link></model>'
    )


def world_of_map(source: OccupancyMap) -> Element:
    (x, y), size = source.origin, source.resolution
    walls = [
        (x + size * (left + right) / 2, y + size * (low + high) / 2, box(size * (right - left), size * (high - low)))
        for left, right, low, high in _rectangles(source.occupancy == 100)
    ]
    world = read_sdf(_FLOOR, "world")
    world.append(static_model("walls", walls))
    return world


def _rectangles(pixels: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
    """Each row's runs, merged with equal runs in the rows above. The right and upper bounds are exclusive."""
    first_row: dict[tuple[int, int], int] = {}
    for number, row in enumerate(np.pad(pixels, [(0, 1), (1, 1)])):
        runs = {(left, right) for left, right in np.flatnonzero(np.diff(row)).reshape(-1, 2).tolist()}
        for run in sorted(first_row.keys() - runs):
            yield *run, first_row.pop(run), number
        first_row = dict.fromkeys(runs, number) | first_row


def read_sdf(path: Path, tag: str) -> Element:
    with blame(path):
        try:
            element = ElementTree.parse(path).find(tag)
        except ElementTree.ParseError as error:
            raise InputError(f"it is not XML: {error}") from None
        if element is None:
            raise InputError(f"it has no <{tag}> within <sdf>")
    return element


def compose(world: Element, robot: Element, start: tuple[float, float], models: Sequence[Element] = ()) -> bytes:
    """Put the robot in the world, facing along x, and give the whole as an SDF file."""
    for pose in robot.findall("pose"):
        robot.remove(pose)
    ElementTree.SubElement(robot, "pose").text = f"{start[0]} {start[1]} 0.01 0 0 0"
    world.set("name", WORLD_NAME)
    world.extend([robot, *models])
    document = Element("sdf", version="1.9")
    document.append(world)
    return ElementTree.tostring(document)
