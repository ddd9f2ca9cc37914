"""What the lidar has shown that the map does not. A point is x + iy."""

from collections import deque

import numpy as np

from .scans import Scan

_SPACING = 0.04  # Metres between the points that are kept.
_RANGE = 3.0  # Metres. Further points are too uncertain, from the yaw's error.
_LOOK_BACK = 0.6  # Seconds. What stands where the lidar saw through so long ago has moved, at 0.2 m/s or more.
_YAW_ERROR = 0.05  # Radians, between two scans.
_FEWEST_MOVING = 2  # Points. One may be noise.


class Obstacles:
    """A point is kept until a later scan sees through it. What moves is never kept, since it is waited for."""

    def __init__(self) -> None:
        self.points, self._seen_at = np.zeros(0, complex), np.zeros(0)
        self.moving = np.zeros(0, complex)  # In the last scan.
        self._recent: deque[tuple[float, Scan]] = deque()

    def see(self, scan: Scan, unmapped: np.ndarray, now: float) -> None:
        """`unmapped` has the scan's points that are no wall."""
        recent = self._recent
        if recent and not 0 <= now - recent[-1][0] < 2 * _LOOK_BACK:
            recent.clear()
        while len(recent) > 1 and now - recent[1][0] >= _LOOK_BACK:
            recent.popleft()
        unmapped = unmapped[np.abs(unmapped - scan.origin) < _RANGE]
        moving = recent[0][1].sees_through(unmapped, _YAW_ERROR) if recent else np.zeros(len(unmapped), bool)
        recent.append((now, scan))
        self.moving = unmapped[moving & (np.count_nonzero(moving) >= _FEWEST_MOVING)]
        self._keep(~scan.sees_through(self.points))
        self.add(unmapped[~moving], now)

    def add(self, points: np.ndarray, now: float) -> None:
        if len(points):
            joined = np.append(np.round(points / _SPACING) * _SPACING, self.points)
            self.points, first = np.unique(joined, return_index=True)
            self._seen_at = np.append(np.full(len(points), now), self._seen_at)[first]

    def forget(self, before: float) -> None:
        """Those that were last seen before this time."""
        self._keep(self._seen_at >= before)

    def _keep(self, kept: np.ndarray) -> None:
        self.points, self._seen_at = self.points[kept], self._seen_at[kept]
