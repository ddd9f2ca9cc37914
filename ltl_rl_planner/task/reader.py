"""From ROS 2 params files to checked settings. rcl's own parser misreads some of them, silently."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, blame, suggest
from ..storage.paths import PACKAGE, expand
from ..storage.validation import validate
from ..storage.yaml_text import read_bounded
from .params_file import FILE_KEYS, Recipient, overridden, read_parameters
from .schema import EnvironmentTask, LearningSettings, Settings

PACKAGED = PACKAGE / "config"


class NamesAnEnvironment(InputError):
    def __init__(self, task: EnvironmentTask) -> None:
        super().__init__("it names a Gymnasium environment, which only `ltl-rl check`, `train` and `evaluate` take")
        self.task = task


def find_task(name: str | Path) -> Path:
    """A file, or else the packaged task of that name."""
    packaged = {path.stem: path for path in PACKAGED.glob("*.yaml") if not path.stem.endswith("_map")}
    with blame(name):
        path = expand(name)
        if str(name) in packaged and not path.is_file():
            return packaged[str(name)]
        if not path.exists():
            raise InputError(f"there is no such file or packaged task. {suggest(str(name), packaged)}")
    return path


def read_settings(
    paths: Sequence[Path], overrides: Mapping[str, Any], recipient: Recipient
) -> tuple[Settings, list[str]]:
    """The settings, and the sections that were skipped. `overrides`, by dotted key, override every file."""
    values, skipped = read_parameters(paths, recipient)
    with blame(", ".join(map(str, paths))):
        changes = {
            key: str(expand(value)) if value and isinstance(value, str) and FILE_KEYS.fullmatch(key) else value
            for key, value in overrides.items()
        }
        if "environment" in (tree := nest(overridden(values, changes))):
            raise NamesAnEnvironment(validate(EnvironmentTask, tree))
        return validate(Settings, tree), skipped


def nest(values: Mapping[str, Any]) -> dict[str, Any]:
    """From dotted keys to sections within sections."""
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


def read_automaton(settings: LearningSettings) -> str:
    with blame(f"automaton: {settings.automaton}"):
        return read_bounded(Path(settings.automaton)).decode("utf-8-sig", "replace")


def typed_formula(settings: LearningSettings) -> str:
    """The formula, or the automaton's text, without spaces. A robot compares these, since it has no Spot."""
    return "".join((settings.formula or read_automaton(settings)).split())
