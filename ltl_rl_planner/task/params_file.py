"""ROS 2 params files: which sections apply to which node, and what they then give."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, blame
from ..storage.paths import beside
from ..storage.yaml_text import Repeated, parse_shared_yaml, read_bounded, require_clear

NODES = "trainer", "planner", "driver", "labeller", "gridworld", "display", "base_simulator"
SIMULATION_NAMESPACE = "simulation"
_PARAMETERS = "ros__parameters"
OF_ROS_ITSELF = re.compile(r"qos_overrides(\..*)?|start_type_description_service")
FILE_KEYS = re.compile(r"world\.(map|slip_from)|automaton|robot\.record|regions\..*\.mask")
_SECTIONS = re.compile(r"regions|signals|actions|rewards|training|robot|base|actions\.\w+\.goal")
_EITHER_OR = ("formula", "automaton"), ("world.layout", "world.map"), ("world.start_cell", "world.start_position")
# What the robot must do, and where. Other keys concern one node, and may differ between nodes.
_OF_THE_TASK = re.compile(
    r"formula|automaton|(world|regions)\..*|actions\..*\.at|signals\..*\.(\w+_probability|clears_at)"
)


class Recipient(NamedTuple):
    """Who reads a params file."""

    namespace: str = ""
    node: str = ""  # Empty for the command line, which stands for all of a robot's nodes.
    simulated: bool = False  # A simulation, in NAMESPACE/simulation, also takes the sections of its robot.

    def full_names(self, node: str) -> list[str]:
        parts = list(filter(None, self.namespace.split("/")))
        if self.simulated and parts[-1:] == [SIMULATION_NAMESPACE]:
            parts.pop()
        return ["/".join(["", *parts, *inner, node]) for inner in ([], [SIMULATION_NAMESPACE])[: 1 + self.simulated]]


class Section(NamedTuple):
    """One `ros__parameters` block."""

    name: str  # A node's full name, in which `*` is any one part and `**` any number of parts.
    tree: Any
    path: Path

    def matches(self, full_name: str) -> bool:
        wildcards = {"*": r"/\w+", "**": r"(?:/\w+)*"}
        parts = re.sub(r"(/\*\*)+", "/**", self.name).split("/")[1:]
        return bool(re.fullmatch("".join(wildcards.get(part) or re.escape(f"/{part}") for part in parts), full_name))

    @property
    def narrowness(self) -> tuple[int, int]:
        parts = self.name.split("/")[1:]
        return sum(part not in ("*", "**") for part in parts), -parts.count("**")


class Parameters(NamedTuple):
    values: dict[str, Any]  # By dotted key.
    skipped: list[str]  # The sections that are for other nodes or robots.


def read_parameters(paths: Sequence[Path], recipient: Recipient, content: bytes | None = None) -> Parameters:
    """A node takes the sections that match its name, as in ROS. A later file wins, then the narrower section.

    The nodes share one robot, so a key that those sections lack is taken from the sections of its other nodes.
    `content` stands for that of a file which is not saved yet.
    """
    shared: dict[str, Any] = {}
    by_node: dict[str, dict[str, Any]] = {}
    skipped, known_nodes = [], dict.fromkeys([*NODES, recipient.node or NODES[0]])
    for section in (each for path in paths for each in _sections(path, content)):
        nodes = [node for node in known_nodes if any(map(section.matches, recipient.full_names(node)))]
        if not nodes:
            skipped.append(section.name)
            continue
        values = _values(section)
        if recipient.simulated or nodes != ["base_simulator"]:  # What is for that node alone is no real robot's.
            shared = overridden(shared, values)
        for node in nodes:
            by_node[node] = overridden(by_node.get(node, {}), values)
    with blame(", ".join(map(str, paths))):
        if not by_node:
            raise InputError(
                f"no section is for the nodes in the namespace '/{recipient.namespace.strip('/')}': it has "
                f"{', '.join(skipped[:5])}. Give the robot's namespace, as with --namespace, or begin with `/**:`"
            )
        _require_one_task(by_node)
    return Parameters(overridden(shared, by_node.get(recipient.node, {})), skipped)


def overridden(values: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """To give one key of an either-or pair is to drop the other."""
    dropped = {other for pair in _EITHER_OR for given, other in (pair, pair[::-1]) if changes.get(given)}
    return {key: value for key, value in values.items() if key not in dropped} | dict(changes)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its dotted key, which is its name as a ROS parameter."""
    for key, value in tree.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _sections(path: Path, content: bytes | None = None) -> list[Section]:
    """From the widest to the narrowest."""
    with blame(path):
        sections = [
            Section(name, tree, path) for name, tree in blocks(parse_shared_yaml(content or read_bounded(path)))
        ]
    return sorted(sections, key=lambda section: section.narrowness)


def blocks(tree: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each `ros__parameters` block, with the namespaces and the node's name above it joined."""
    if isinstance(tree, Repeated):  # As when files are joined. ROS reads each.
        for each in tree.values:
            yield from blocks(each, name)
        return
    if isinstance(tree, InputError):
        raise tree
    if not isinstance(tree, dict) or not tree:
        where = f"{name.rpartition('/')[2]}: it stands outside `{_PARAMETERS}`. " if name else ""
        raise InputError(f"{where}A task file starts with `/**:`, then `{_PARAMETERS}:`, with the keys indented below")
    for key, branch in tree.items():
        if key == _PARAMETERS and (branch == "" or isinstance(branch, dict)):
            yield name or "/**", branch or {}
        else:
            yield from blocks(branch, f"{name}/{key.strip('/')}".rstrip("/"))


def _values(section: Section) -> dict[str, Any]:
    """By dotted key. Files that it names are relative to its own."""
    values: dict[str, Any] = {}
    with blame(section.path):
        for key, value in flatten(require_clear(section.tree)):
            if _SECTIONS.fullmatch(key) and not value:
                value = {}
            elif isinstance(value, str) and value and FILE_KEYS.fullmatch(key):
                with blame(key):
                    value = str(beside(section.path, value))
            if not OF_ROS_ITSELF.fullmatch(key) and values.setdefault(key, value) != value:
                raise InputError(f"{key}: it is given twice, with different values. Keep one")
    return values


def _require_one_task(by_node: Mapping[str, Mapping[str, Any]]) -> None:
    first: dict[str, tuple[str, Any]] = {}
    for node, values in by_node.items():
        for key in filter(_OF_THE_TASK.fullmatch, values):
            other, value = first.setdefault(key, (node, values[key]))
            if value is not values[key] and _as_numbers(value) != _as_numbers(values[key]):
                raise InputError(
                    f"{key}: the {other} and the {node} get different values, so they would disagree about the task. "
                    "Give every node the same, under `/**:`"
                )


def _as_numbers(value: Any) -> Any:
    """So that `1` and `1.0` are the same."""
    if isinstance(value, list):
        return list(map(_as_numbers, value))
    try:
        return float(value)
    except (TypeError, ValueError):
        return value
