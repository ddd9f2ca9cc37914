"""From ROS 2 params files to checked settings. rcl's own parser misreads some of them, silently."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..documents import beside, parse_yaml, read_bounded, validate
from ..errors import InputError, blame, suggest
from .schema import LearningSettings, Settings

PACKAGED = Path(__file__).parents[1] / "config"
_PARAMETERS = "ros__parameters"
# To override one key of a pair is to drop the other.
_EITHER_OR = ("formula", "automaton"), ("world.layout", "world.map"), ("world.start_cell", "world.start_position")


def find_task(name: str | Path) -> Path:
    """A file, or else the packaged task of that name."""
    packaged = {path.stem: path for path in PACKAGED.glob("*.yaml") if not path.stem.endswith("_map")}
    path = Path(name).expanduser()
    with blame(name):
        if str(name) in packaged and not path.is_file():
            return packaged[str(name)]
        if not path.exists():
            raise InputError(f"there is no such file or packaged task. {suggest(str(name), packaged)}")
    return path


def read_settings(paths: Sequence[Path], overrides: Mapping[str, Any]) -> Settings:
    """Later files override earlier ones, and `overrides`, by dotted key, override them all."""
    values: dict[str, Any] = {}
    for path in paths:
        with blame(path):
            values |= _read_file(path)
    for pair in _EITHER_OR:
        for given, other in pair, pair[::-1]:
            if overrides.get(given):
                values.pop(other, None)
    with blame(", ".join(map(str, paths))):
        return validate(Settings, nest({**values, **overrides}))


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value with its dotted key, which is its name as a ROS parameter."""
    for key, value in tree.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def nest(values: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `flatten`."""
    tree: dict[str, Any] = {}
    for key, value in sorted(values.items(), key=lambda item: item[0].count(".")):
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            if not isinstance(branch.get(section) or {}, dict):
                raise InputError(f"{key}: `{section}` is given both as a value and as a section")
            branch[section] = branch = dict(branch.get(section) or {})
        branch[name] = value
    return tree


def _read_file(path: Path) -> dict[str, Any]:
    """All nodes share one task, so their sections are merged. Files that it names are relative to it."""
    values: dict[str, Any] = {}
    for section in _sections(parse_yaml(read_bounded(path))):
        for key, value in flatten(section):
            if values.setdefault(key, value) != value:
                raise InputError(f"{key}: it is given twice, with different values. Keep one")
    for key, value in values.items():
        if key in ("regions", "signals", "rewards", "training", "robot", "base") and not value:
            values[key] = {}
        elif isinstance(value, str) and value and _names_a_file(key):
            values[key] = str(beside(path, value))
    return values


def _names_a_file(key: str) -> bool:
    return key in ("world.map", "world.slip_from", "automaton", "robot.record") or (
        key.startswith("regions.") and key.endswith(".mask")
    )


def _sections(tree: Any, name: str = "") -> Iterator[Mapping[str, Any]]:
    """Each `ros__parameters` block, under whatever node names and namespaces."""
    if not isinstance(tree, dict) or not tree:
        where = f"{name}: it stands outside `{_PARAMETERS}`. " if name else ""
        raise InputError(f"{where}A task file starts with `/**:`, then `{_PARAMETERS}:`, with the keys indented below")
    for key, branch in tree.items():
        if key == _PARAMETERS and isinstance(branch, dict):
            yield branch
        else:
            yield from _sections(branch, key)


def read_automaton(settings: LearningSettings) -> str:
    with blame(f"automaton: {settings.automaton}"):
        return read_bounded(Path(settings.automaton)).decode("utf-8-sig", "replace")


def typed_formula(settings: LearningSettings) -> str:
    """The formula, or the automaton's text, without spaces. A robot compares these, since it has no Spot."""
    return "".join((settings.formula or read_automaton(settings)).split())
