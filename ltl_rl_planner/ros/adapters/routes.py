"""A route on the wire, and a grid as RViz and Nav2 take it."""

import array
import secrets
from collections.abc import Callable

import numpy as np
from ltl_rl_msgs.msg import Route as RouteMessage
from nav_msgs.msg import OccupancyGrid

from ...driving.route import Route
from ..task_node import LATCHED, TaskNode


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
                message.required = list(route.required)
            self._publisher.publish(message)
        return self._number


def subscribe_to_routes(node: TaskNode, hear: Callable[[int, Route | None], None]) -> None:
    """A route for another grid or other regions is none. The planner sees that the nodes disagree."""

    def on_message(message: RouteMessage) -> None:
        if not node.is_ours(message):
            return
        names, route = {*message.forbidden, *message.required}, None
        if len(message.cells) == node.grid.free.size and names <= node.site.shapes.keys():
            cells, target = np.asarray(message.cells).reshape(node.grid.free.shape), message.target
            forbidden = dict(zip(message.forbidden, message.margins, strict=False))
            route = Route(cells, complex(target.x, target.y), forbidden, tuple(message.required), message.one_move)
        hear(message.number, route)

    if node.site.floor:
        node.create_subscription(RouteMessage, "route", on_message, LATCHED)


def occupancy_grid(node: TaskNode, occupied: np.ndarray) -> OccupancyGrid:
    """From a mask of the node's grid."""
    message = node.stamp(OccupancyGrid())
    message.info.height, message.info.width = occupied.shape
    message.info.resolution = node.grid.cell_size
    message.info.origin.position.x, message.info.origin.position.y = node.grid.origin
    message.data = array.array("b", (100 * occupied[::-1]).astype(np.int8).tobytes())
    return message
