"""A robot's pose from the newest transform of each TF link.

tf2 would interpolate. AMCL dates its correction ahead, so tf2 turns a relocalisation into a glide through places
where the robot never was. The newest transforms show it as the jump that it is.
"""

import math
from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .steering import Pose

MAX_COORDINATE = 1e9  # Metres. Anything larger is garbage, and would overflow a cell's row or column.
_USUAL_BASES = "base_link", "base_footprint"
Translation = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]  # x, y, z, w


class Link(NamedTuple):
    parent: str
    translation: Translation
    rotation: Quaternion
    stamp: int = 0  # Nanoseconds.
    true_at: float | None = None  # By the steady clock. None for a static link.


class InvalidPose(ValueError):
    pass


def matrix_of(translation: Translation, rotation: Quaternion) -> np.ndarray:
    """The homogeneous transform. It raises InvalidPose for values that are no transform."""
    if not sum(map(abs, translation + rotation)) < MAX_COORDINATE:
        raise InvalidPose("the pose is not a number")
    if not 0.9 < (length := math.hypot(*rotation)) < 1.1:
        raise InvalidPose(f"the pose has no heading: its quaternion's length is {length:.2g}, not 1")
    x, y, z, w = (part / length for part in rotation)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), translation[0]],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), translation[1]],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), translation[2]],
            [0, 0, 0, 1],
        ]
    )


def planar_pose(matrix: np.ndarray) -> Pose:
    return Pose(float(matrix[0, 3]), float(matrix[1, 3]), math.atan2(matrix[1, 0], matrix[0, 0]))


def frame_names(frame: str, namespace: str) -> list[str]:
    """A frame as it is given, and with the robot's namespace before it, as a namespaced TurtleBot3 has it."""
    frame, prefix = frame.strip("/"), namespace.strip("/")
    return [frame, f"{prefix}/{frame}"] if prefix else [frame]


class Chain(NamedTuple):
    """The links from the base, and from the map, up to their nearest common ancestor."""

    from_base: list[Link]
    from_map: list[Link]

    def pose(self) -> Pose:
        return planar_pose(self.matrix())

    def matrix(self) -> np.ndarray:
        base, origin = np.eye(4), np.eye(4)
        for link in self.from_base:
            base = matrix_of(link.translation, link.rotation) @ base
        for link in self.from_map:
            origin = matrix_of(link.translation, link.rotation) @ origin
        return np.linalg.solve(origin, base) if self.from_map else base


class TransformTree:
    """Links by their child frame: those from the robot's own `tf` topic, and those from the global `/tf`."""

    def __init__(self, namespace: str, map_frame: str, base_frame: str) -> None:
        self.own: dict[str, Link] = {}
        self.shared: dict[str, Link] = {}
        self._name = namespace.rstrip("/").rpartition("/")[2]
        self._maps, self._bases = frame_names(map_frame, namespace), frame_names(base_frame, namespace)

    def chain(self, frames: Sequence[str] = ()) -> Chain | None:
        """To the base from the map, or from another frame by any of these names."""
        for base in self._bases:
            # On the global topic, a base whose frame lacks this robot's name is another robot's.
            named = not self._name or (base not in _USUAL_BASES and f"_{self._name}_" in f"_{base.replace('/', '_')}_")
            links = ChainMap(self.own, self.shared) if named else self.own
            above_base = _ancestry(links, base)
            for map_frame in frames or self._maps:
                for frame, from_map in _ancestry(links, map_frame).items():
                    if frame in above_base:
                        return Chain(above_base[frame], from_map)
        return None


def _ancestry(links: Mapping[str, Link], frame: str) -> dict[str, list[Link]]:
    """The frame and each of its ancestors, with the links that lead there."""
    paths: dict[str, list[Link]] = {frame: []}
    while (link := links.get(frame)) and link.parent not in paths:
        paths[link.parent], frame = [*paths[frame], link], link.parent
    return paths
