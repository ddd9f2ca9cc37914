"""Which nodes make up each kind of run, for the launch files and for `ltl-rl run`."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from ...storage.paths import PACKAGE
from ...task.params_file import SIMULATION_NAMESPACE


class Graph(NamedTuple):
    mode: str  # What moves: the `grid` world, simulated `wheels`, or a real `robot`.
    nodes: tuple[str, ...]

    @property
    def simulated(self) -> bool:
        return self.mode != "robot"


_TRAINING, _DRIVING = ("gridworld", "trainer"), ("labeller", "planner", "driver", "display")
GRAPHS = {
    "grid": Graph("grid", (*_TRAINING, "planner", "display")),
    "wheels": Graph("wheels", (*_TRAINING, *_DRIVING, "base_simulator")),
    "robot": Graph("robot", (*_TRAINING, *_DRIVING)),
    "trainer": Graph("robot", _TRAINING),
}
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_PROFILES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"  # Jazzy's name, and the later one.


def nodes_of(graph: Graph, options: Mapping[str, str]) -> list[str]:
    """Leave out the nodes that these options make idle."""
    idle = set()
    if options.get("policy") or options.get("train", "").lower() == "false":
        idle |= set(_TRAINING)
    if options.get("experience"):
        idle.add("gridworld")
    return [node for node in graph.nodes if node not in idle or (node, graph.mode) == ("gridworld", "grid")]


def namespace_of(graph: Graph, namespace: str) -> str:
    """A simulation always has a namespace of its own, apart from any real robot's. A relative one stays relative."""
    parts = filter(None, [namespace.strip("/"), SIMULATION_NAMESPACE * graph.simulated])
    return "/" * namespace.startswith("/") + "/".join(parts)


def environment_of(graph: Graph) -> dict[str, str]:
    """Unless the user says otherwise, a simulation stays off the network, and its nodes find each other at once."""
    if not graph.simulated or os.environ.get(_RANGE, "SUBNET") not in (
        "SUBNET",
        "LOCALHOST",
    ):  # ROS itself sets SUBNET.
        return {}
    environment = {_RANGE: "LOCALHOST"}
    if not any(map(os.environ.get, _PROFILES)):
        variable = _PROFILES[os.environ.get("ROS_DISTRO", "jazzy") != "jazzy"]
        environment[variable] = str(PACKAGE / "config" / "quick_discovery.xml")
    return environment
