"""Judges a disc robot's true positions against a map and a polygon. It shares no code with the planner."""

from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
import shapely
import yaml
from PIL import Image
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra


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


def shortest_lap(map_file, polygons, radius, forbidden=()):
    """Of a disc through convex polygons, in any order, by Dijkstra on a visibility graph."""
    keys = yaml.safe_load(Path(map_file).read_text())
    grey = np.asarray(Image.open(Path(map_file).parent / keys["image"]).convert("L"))[::-1]
    size, (x, y) = keys["resolution"], keys["origin"][:2]
    edges = np.diff(((1 - grey / 255 <= keys["free_thresh"]) & (grey != 205)).astype(int), axis=1, prepend=0, append=0)
    (row, left), (_, right) = np.nonzero(edges > 0), np.nonzero(edges < 0)
    free = shapely.union_all(shapely.box(left, row, right, row + 1))
    free = shapely.transform(free, lambda points: points * size + [x, y])
    goals, hazards = ([shapely.Polygon(np.reshape(each, (-1, 2))) for each in kind] for kind in (polygons, forbidden))
    free = free.difference(shapely.union_all(hazards)).buffer(-radius, quad_segs=3).simplify(0.01)
    free = shapely.orient_polygons(max(shapely.get_parts(free), key=lambda part: part.intersection(goals[0]).area))
    corners, sides = [], []
    for ring in shapely.get_rings(free):
        points = shapely.get_coordinates(ring)[:-1] @ [1, 1j]
        before, after = points - np.roll(points, 1), np.roll(points, -1) - points
        juts = (after / before).imag < 0
        corners.append(np.column_stack([points.real, points.imag])[juts])
        sides.append(np.column_stack([before, after])[juts])
    rims = [shapely.get_coordinates(goal.intersection(free).boundary.segmentize(0.1)) for goal in goals]
    points, roomy = np.vstack([*rims, *corners]), free.buffer(0.002)
    shapely.prepare(roomy)
    first, second = np.triu_indices(len(points), 1)
    sides = np.vstack([np.zeros((sum(map(len, rims)), 2)), *sides])
    for end in 0, 1:  # A shortest path is tangent at every corner.
        across = (sides[(first, second)[end]].conj() * ((points[second] - points[first]) @ [1, 1j])[:, None]).imag
        first, second = (each[across.prod(axis=1) <= 1e-9] for each in (first, second))
    for share in np.random.default_rng(0).random(40):  # Most lines cross a wall, and a point shows that sooner.
        kept = shapely.intersects_xy(roomy, points[first] + share * (points[second] - points[first]))
        first, second = first[kept], second[kept]
    lines = shapely.linestrings(np.stack([points[first], points[second]], axis=1))
    seen = shapely.covers(roomy, lines)
    ends = np.int32([first[seen], second[seen]])  # SciPy 1.11 takes no wider index.
    graph = csr_array((shapely.length(lines[seen]) + 1e-9, tuple(ends)), (len(points),) * 2)
    groups = np.split(np.arange(sum(map(len, rims))), np.cumsum(list(map(len, rims)))[:-1])
    distance, best = dijkstra(graph, directed=False, indices=np.concatenate(groups)), np.inf
    for order in permutations(groups[1:]):
        so_far = distance[np.ix_(groups[0], order[0])]
        for here, there in pairwise([*order, groups[0]]):
            so_far = (so_far[:, :, None] + distance[np.ix_(here, there)]).min(axis=1)
        best = min(best, so_far.diagonal().min())
    return best
