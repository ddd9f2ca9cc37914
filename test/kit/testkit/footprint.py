"""Judges a disc robot's true positions against a map and a polygon. It shares no code with the planner."""

from pathlib import Path

import numpy as np
import yaml
from PIL import Image


def map_clearance(map_file, positions):
    """The least distance from any position to the square of a pixel that is not free."""
    keys = yaml.safe_load(Path(map_file).read_text())
    grey = np.asarray(Image.open(Path(map_file).parent / keys["image"]).convert("L"))[::-1]
    size = keys["resolution"]
    pixels = (np.argwhere(1 - grey / 255 > keys["free_thresh"])[:, ::-1] + 0.5) * size + keys["origin"][:2]
    least = np.inf
    for stretch in np.array_split(positions, len(positions) // 50 + 1):
        near = pixels[((pixels > stretch.min(0) - 2) & (pixels < stretch.max(0) + 2)).all(1)]
        gaps = np.maximum(np.abs(stretch[:, None] - near) - size / 2, 0)
        least = np.linalg.norm(gaps, axis=2).min(initial=least)
    return least


def box_clearance(polygon, positions):
    """The least distance from any position to a polygon's bounding box."""
    corners = np.reshape(polygon, (-1, 2))
    return np.linalg.norm(positions - positions.clip(corners.min(0), corners.max(0)), axis=1).min()
