"""What RViz shows: the grid, the regions, the policy's arrows and the robot's trail.

Markers are slow to build in Python, so they have a node of their own, and never delay the planner.
"""

import colorsys
from argparse import Namespace
from collections import deque
from collections.abc import Iterable

import numpy as np
from geometry_msgs.msg import Point
from ltl_rl_msgs.msg import Policy as PolicyMessage
from ltl_rl_msgs.msg import Status
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from ...driving.observation import Observation
from ...errors import InputError
from ...policy.table import Policy
from ...world.grid import MOVES
from ..adapters.observations import ObservationSubscriber
from ..adapters.routes import occupancy_grid
from ..launch.lifetime import Lifetime
from ..task_node import LATCHED, TaskNode

MOST_ARROWS = 2_000  # Those nearest the robot.
TRAIL_LENGTH = 500
# An arrow as three lines, along and across its direction, in cells.
_ARROW = np.array([(-0.3, 0), (0.3, 0), (0.3, 0), (0.1, 0.15), (0.3, 0), (0.1, -0.15)])


class Display(TaskNode):
    WATCHES_THE_ROBOT = False

    def __init__(self, name: str, options: Namespace, lifetime: Lifetime) -> None:
        super().__init__(name, options, lifetime)
        self._policy: Policy | None = None
        self._trail: deque[Observation] = deque(maxlen=TRAIL_LENGTH)
        self._automaton_state, self._changed = -1, True
        self._regions: list[Marker] = []
        self._arrows: tuple[object, list[Marker]] = None, []
        self._markers = self.create_publisher(MarkerArray, "markers", LATCHED)
        self._grids = self.create_publisher(OccupancyGrid, "grid", LATCHED)
        self._grids.publish(occupancy_grid(self, ~self.grid.free))
        self.create_subscription(PolicyMessage, "active_policy", self._on_policy, LATCHED)
        self.create_subscription(Status, "status", self._on_status, LATCHED)
        ObservationSubscriber(self, self._trail.append)
        self.every(0.25, self._draw)

    def _on_policy(self, message: PolicyMessage) -> None:
        if self.is_ours(message):
            self._policy, self._regions, self._changed = None, [], True
            try:
                policy = Policy.from_bytes(message.data.tobytes())
                if policy.world.floor_fingerprint != self.site.world.floor_fingerprint:
                    raise InputError("it is for another map")
                self._policy = policy
            except InputError as error:
                self.log.warning(f"The policy is not drawn: {error}")

    def _on_status(self, status: Status) -> None:
        self._automaton_state, self._changed = status.automaton_state, True

    def _draw(self) -> None:
        if not self._changed or not self._markers.get_subscription_count():
            return
        self._changed, self._regions = False, self._regions or list(self._draw_regions())
        trail = self._centres(np.array([observation.place for observation in self._trail]).reshape(-1, 2))
        markers = [*self._regions, *self._draw_arrows()]
        if len(trail) > 1:
            markers.append(self._marker("trail", Marker.LINE_STRIP, 0.1, (0.1, 0.4, 1.0, 1.0), trail, 0.03))
        markers.append(self._marker("robot", Marker.SPHERE_LIST, 0.6, (0.1, 0.4, 1.0, 1.0), trail[-1:], 0.1))
        self._markers.publish(MarkerArray(markers=markers))

    def _draw_regions(self) -> Iterable[Marker]:
        world = self._policy.world if self._policy else self.site.world
        for number, (name, cells) in enumerate(sorted(world.regions.items())):
            if cells.any():
                centres, colour = (
                    self._centres(self.grid.places[cells]),
                    colorsys.hsv_to_rgb(number * 0.618 % 1, 0.7, 0.9),
                )
                squares = self._marker(f"regions/{name}", Marker.CUBE_LIST, 1.0, (*colour, 0.6), centres, 0.005)
                squares.scale.z = 0.01
                text = self._marker(
                    f"names/{name}", Marker.TEXT_VIEW_FACING, 0.6, (0.0, 0.0, 0.0, 1.0), centres[:0], 0.0
                )
                text.text, (text.pose.position.x, text.pose.position.y) = name, centres[len(centres) // 2].tolist()
                text.pose.position.z = 0.2
                yield from (squares, text)

    def _draw_arrows(self) -> list[Marker]:
        """For the present automaton state and signals."""
        policy = self._policy
        if policy is None or not self._trail or self._automaton_state >= policy.automaton.states:
            return []
        observation, world = self._trail[-1], policy.world
        automaton_state = self._automaton_state if self._automaton_state >= 0 else policy.initial_memory
        signals = world.encoding.valuation_of(observation.labels)
        view = (
            policy,
            automaton_state,
            signals,
            np.floor_divide(observation.place, 8).tolist() if world.cells > MOST_ARROWS else None,
        )
        if view != self._arrows[0]:
            actions = world.encoding.by_cell(policy.actions)[:, signals, automaton_state]
            cells = np.argsort(np.square(self.grid.places - observation.place).sum(axis=1))[:MOST_ARROWS]
            cells = cells[(actions[cells] >= 0) & (actions[cells] < (world.stay or len(world.actions)))]
            down, right = np.array(list(MOVES.values()))[actions[cells]].T
            axes = np.stack([np.stack([right, -down], 1), np.stack([down, right], 1)], 1)
            ends = self._centres(self.grid.places[cells])[:, None] + self.grid.cell_size * _ARROW @ axes
            self._arrows = (
                view,
                [self._marker("policy", Marker.LINE_LIST, 0.05, (0.2, 0.2, 0.2, 1.0), ends.reshape(-1, 2), 0.02)],
            )
        return self._arrows[1]

    def _centres(self, places: np.ndarray) -> np.ndarray:
        return np.stack(self.grid.centre(places[:, 0], places[:, 1]), axis=1)

    def _marker(
        self, name: str, kind: int, cells: float, colour: tuple[float, ...], points: np.ndarray, z: float
    ) -> Marker:
        """Its stamp is 0, so that RViz draws it at any time."""
        marker = Marker(ns=name, type=kind, color=ColorRGBA(**dict(zip("rgba", colour, strict=True))))
        marker.header.frame_id = self.settings.robot.map_frame
        marker.scale.x = marker.scale.y = marker.scale.z = cells * self.grid.cell_size
        marker.points = [Point(x=x, y=y, z=z) for x, y in points.tolist()]
        return marker
