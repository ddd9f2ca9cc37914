"""Seeded random flats, askew to the pixels, with furniture and narrow doors."""

from itertools import pairwise

import numpy as np
import shapely
from shapely.affinity import rotate
from testkit.tasks import write_map, write_task

WALL = 0.1


def write_floor(folder, free, resolution=0.05):
    """A pixel is free if its centre is in the shape."""
    left, bottom, right, top = np.add(free.bounds, [-0.5, -0.5, 0.5, 0.5]).tolist()
    x, y = np.meshgrid(
        *(np.arange(low + resolution / 2, high, resolution) for low, high in [(left, right), (bottom, top)])
    )
    pixels = shapely.contains_xy(free, x, y)[::-1] * np.uint8(254)
    return write_map(folder, pixels, resolution=resolution, origin=[left, bottom, 0])


def write_site(folder, free, start, regions, formula=None, angle=0, resolution=0.05, world=(), **keys):
    """A task file with default settings, for shapes that are turned by this angle. It patrols every region."""

    def turned(shape):
        return rotate(shape, angle, origin=(0, 0))

    corners = {
        name: {"polygon": shapely.get_coordinates(turned(each))[:-1].ravel().tolist()} for name, each in regions.items()
    }
    world = {
        "map": str(write_floor(folder, turned(free), resolution)),
        "start_cell": None,
        "start_position": list(turned(shapely.Point(start)).coords[0]),
        **dict(world),
    }
    formula = formula or " & ".join(f"GF {name}" for name in regions)
    return write_task(folder, formula, [], world=world, regions=corners, **keys)


def random_flat(folder, seed, **keys):
    """Two rows of three rooms. Doors of 0.65 to 0.9 m join them all, and one is of 0.65 m."""
    random = np.random.default_rng(seed)
    xs, ys = (np.cumsum([0, *random.uniform(2.2, 3.8, count)]) for count in (3, 2))
    rooms = {
        (column, row): shapely.box(left, bottom, right - WALL, top - WALL)
        for column, (left, right) in enumerate(pairwise(xs))
        for row, (bottom, top) in enumerate(pairwise(ys))
    }
    walls = [
        (one, other)
        for one in rooms
        for other in rooms
        if one < other and sum(other) - sum(one) == 1 and other[1] >= one[1] and other[0] >= one[0]
    ]
    joined, doors = {room: {room} for room in rooms}, []
    for one, other in (walls[at] for at in random.permutation(len(walls))):
        if other in joined[one] and random.random() < 0.6:
            continue
        joined |= dict.fromkeys(both := joined[one] | joined[other], both)
        width, (left, bottom, right, top) = random.uniform(0.65, 0.9) if doors else 0.65, rooms[one].bounds
        if one[1] == other[1]:
            doors.append(
                shapely.box(right - 0.01, low := random.uniform(bottom, top - width), right + WALL + 0.01, low + width)
            )
        else:
            doors.append(
                shapely.box(low := random.uniform(left, right - width), top - 0.01, low + width, top + WALL + 0.01)
            )
    names = list(rooms)
    centres = [rooms[names[at]].centroid for at in random.choice(len(names), 3, replace=False)]
    goals = {f"room{at}": centre.buffer(0.4, cap_style="square") for at, centre in enumerate(centres)}
    free = shapely.union_all([*rooms.values(), *doors])
    taken = shapely.union_all([*doors, *goals.values()])
    for x, y, width, height in random.uniform([0, 0, 0.05, 0.05], [xs[-1], ys[-1], 1, 0.6], (30, 4)):
        if (piece := shapely.box(x, y, x + width, y + height)).distance(taken) > 0.7:
            free, taken = free.difference(piece), taken.union(piece)
    return write_site(folder, free, centres[0].coords[0], goals, angle=random.uniform(0, 90), **keys)
