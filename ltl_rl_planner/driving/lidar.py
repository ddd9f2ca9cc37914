"""The simulated base's lidar, which is a TurtleBot3's. A point is x + iy."""

import numpy as np

from ..world.grid import Grid
from .steering import Pose

ANGLES = np.radians(np.arange(360.0))
LIMITS = 0.12, 3.5  # Metres.
PERIOD = 0.2  # Seconds.
_NOISE = 0.01  # Metres.
_STEP = 0.02


def ranges(pixels: Grid | None, discs: np.ndarray, pose: Pose, random: np.random.Generator) -> np.ndarray:
    """To a map's pixels that are not free, and to discs ([discs, 3]: x, y and radius), as REP 117 has them."""
    origin, directions = complex(pose.x, pose.y), np.exp(1j * (pose.yaw + ANGLES))
    seen = (discs[:, 0] + 1j * discs[:, 1] - origin) * directions.conj()[:, None]
    depth = discs[:, 2] ** 2 - seen.imag**2
    found = np.where((depth > 0) & (seen.real > 0), seen.real - np.sqrt(depth.clip(0)), np.inf).min(1, initial=np.inf)
    if pixels:
        beams = np.arange(len(ANGLES))
        for steps in np.array_split(np.arange(_STEP, LIMITS[1], _STEP), 4):  # Most beams end early.
            points = origin + directions[beams, None] * steps
            blocked = ~pixels.free[pixels.clipped_places(points.real, points.imag)]
            hit = blocked.any(axis=1)
            found[beams[hit]] = np.minimum(found[beams[hit]], steps[blocked[hit].argmax(axis=1)] - _STEP / 2)
            beams = beams[~hit]
    found += random.normal(0, _NOISE, len(found))
    return np.select([found < LIMITS[0], found > LIMITS[1]], [-np.inf, np.inf], found)
