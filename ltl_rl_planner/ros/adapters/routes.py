"""A route on the wire, and a grid as RViz and Nav2 take it."""

import array
import secrets
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import PoseStamped
from ltl_rl_msgs.msg import Route as RouteMessage
from nav_msgs.msg import OccupancyGrid, Path

from ...driving.route import Route
from ...driving.steering import Pose
from ..task_node import LATCHED, TaskNode
from .poses import set_pose

_PATH_PERIOD, _MOST_POSES = 0.5, 100  # Poses are slow to build in Python.


class RoutePublisher:
    def __init__(self, node: TaskNode) -> None:
        self._node, self._publisher = node, node.create_publisher(RouteMessage, "route", LATCHED)
        self._route: Route | None = None
        self._number = 0

    def publish(self, route: Route | None) -> int:
        """It gives the route's number, or 0 for none. One that is in force is not sent again."""
        if route is not self._route:
            self._route, self._number = route, secrets.randbits(63) + 1 if route else 0
            message = self._node.stamp(RouteMessage(number=self._number, simulated=self._node.simulated))
            if route:
                message.cells, message.one_move = array.array("B", route.cells.tobytes()), route.one_move
                message.target.x, message.target.y = route.target.real, route.target.imag
                message.forbidden, message.margins = list(route.forbidden), list(route.forbidden.values())
                message.required, message.station = list(route.required), route.station
            self._publisher.publish(message)
        return self._number


class RouteSubscriber:
    """A route for another grid or other regions is none. The planner sees that the nodes disagree."""

    def __init__(self, node: TaskNode, hear: Callable[[int, Route | None], None]) -> None:
        self._node, self._hear, self._message = node, hear, RouteMessage()
        if node.site.floor:
            node.create_subscription(RouteMessage, "route", self._on_message, LATCHED)

    def read(self) -> None:
        """Call it again after an edit, since a route can come before the region that it names."""
        node, message, route = self._node, self._message, None
        names = {*message.forbidden, *message.required}
        if len(message.cells) == node.grid.free.size and names <= node.site.shapes.keys():
            cells, target = np.asarray(message.cells).reshape(node.grid.free.shape), message.target
            forbidden = dict(zip(message.forbidden, message.margins, strict=False))
            rest = tuple(message.required), message.one_move, message.station
            route = Route(cells, complex(target.x, target.y), forbidden, *rest)
        self._hear(message.number, route)

    def _on_message(self, message: RouteMessage) -> None:
        if self._node.is_ours(message):
            self._message = message
            self.read()


def path_message(node: TaskNode, points: np.ndarray, last_yaw: float | None = None) -> Path:
    """From points as x + iy. Each pose faces the next."""
    path, yaws = node.stamp(Path()), np.angle(np.diff(points)).tolist()
    yaws.append(last_yaw if last_yaw is not None else yaws[-1] if yaws else 0.0)
    path.poses = [PoseStamped(header=path.header) for _ in points]
    for each, point, yaw in zip(path.poses, points.tolist(), yaws, strict=False):
        set_pose(each.pose, Pose(point.real, point.imag, yaw))
    return path


class PathPublisher:
    """The way to the next stop, for whoever listens."""

    def __init__(self, node: TaskNode, way: Callable[[], np.ndarray]) -> None:
        self._node, self._way, self._publisher = node, way, node.create_publisher(Path, "path", LATCHED)
        node.every(_PATH_PERIOD, self._publish)

    def _publish(self) -> None:
        if self._publisher.get_subscription_count():
            way = self._way()
            self._publisher.publish(
                path_message(self._node, np.append(way[: -1 : 1 + len(way) // _MOST_POSES], way[-1:]))
            )


def occupancy_grid(node: TaskNode, occupied: np.ndarray) -> OccupancyGrid:
    """From a mask of the node's grid."""
    message = node.stamp(OccupancyGrid())
    message.info.height, message.info.width = occupied.shape
    message.info.resolution = node.grid.cell_size
    message.info.origin.position.x, message.info.origin.position.y = node.grid.origin
    message.data = array.array("b", (100 * occupied[::-1]).astype(np.int8).tobytes())
    return message
