"""The task file that is being edited. Only keys that change are written, so its comments and other keys stay."""

import io
import os
from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from ..errors import InputError, blame
from ..storage.files import write_atomically
from ..storage.validation import validate
from ..storage.yaml_text import parse_shared_yaml, read_bounded
from ..task.params_file import Recipient, blocks, flatten, read_parameters
from ..task.reader import nest
from ..task.schema import ActionSettings, RegionSettings, Settings, SignalSettings, WorldSettings
from ..task.values import Name, Point, Section

_NEW = """\
# Written by `ltl-rl edit`. Every key is in the manual's docs/task-file.md.
/**:
  ros__parameters:
    formula: ""
    world:
      map: ""
"""


class _Start(Section):
    start_position: Point = None


class Draft(Section):
    """The keys that the page shows."""

    formula: str = ""
    world: _Start = _Start()
    regions: dict[Name, RegionSettings] = {}  # noqa: RUF012  Pydantic copies a default.
    signals: dict[Name, SignalSettings] = {}  # noqa: RUF012
    actions: dict[Name, ActionSettings] = {}  # noqa: RUF012


class Document:
    def __init__(self, given: Path, out: Path | None, namespace: str) -> None:
        """`given` is a task file, or a map for which a new one is written to `out`."""
        with blame(given):
            content = read_bounded(given)
            is_map = isinstance(tree := parse_shared_yaml(content), dict) and "image" in tree
        if out and not is_map:
            raise InputError(f"--out is for a new task, and {given} is no map. To keep it as it is, edit a copy")
        self.path = (out or Path("task.yaml") if is_map else given).resolve()
        self._on_disk = None if is_map else content
        if is_map and self.path.exists():
            raise InputError(f"{self.path} exists already. Edit that file, or name another with --out")
        self._recipient, self._text, self._skipped = (
            Recipient(namespace),
            _NEW.encode() if is_map else content,
            list[str](),
        )
        if is_map:
            near = Path(os.path.commonpath([place := given.resolve(), self.path])) != Path(place.anchor)
            self._text = self._with({"world.map": os.path.relpath(place, self.path.parent) if near else str(place)}, [])

        values, self._skipped = read_parameters([self.path], self._recipient, self._text)
        with blame(self.path):
            tree = nest(values)
            world = tree.get("world") or {}
            if not world.get("map") or "start_cell" in world or tree.get("automaton"):
                raise InputError("the editor needs a task with `formula`, `world.map` and no `world.start_cell`")
            self.world = validate(WorldSettings, world | {"start_position": [0, 0]})
            shown = {key: tree[key] for key in Draft.model_fields if key in tree}
            start = {key: world[key] for key in _Start.model_fields if key in world}
            self.saved = validate(Draft, shown | {"world": start}).model_dump(mode="json", exclude_unset=True)
        self._opened = dict(flatten(self.saved))

    @property
    def exists(self) -> bool:
        return self._on_disk is not None

    def text(self, draft: Mapping[str, Any]) -> bytes:
        values = {key: value for key, value in flatten(draft) if value != {}}
        changes = {key: value for key, value in values.items() if self._opened.get(key) != value}
        gone = [key for key, value in self._opened.items() if key not in values and value != {}]
        return self._with(changes, gone) if changes or gone else self._text

    def settings(self, draft: Mapping[str, Any]) -> Settings:
        """As every other command will read them, once they are saved."""
        return validate(Settings, nest(read_parameters([self.path], self._recipient, self.text(draft)).values))

    def save(self, draft: Mapping[str, Any]) -> None:
        validate(Draft, draft)  # An unfinished task is saved too, but never one that could not be opened again.
        with blame(self.path):
            if (self.path.read_bytes() if self.path.exists() else None) not in (self._on_disk, None):
                raise InputError("another program has changed it. Move that file aside, and save again")
        write_atomically(self.path, text := self.text(draft))
        self._on_disk, self.saved = text, dict(draft)

    def _with(self, changes: Mapping[str, Any], gone: list[str]) -> bytes:
        yaml = YAML()
        yaml.preserve_quotes, yaml.width, yaml.allow_duplicate_keys = True, 4096, False
        yaml.indent(mapping=2, sequence=4, offset=2)
        try:
            root = yaml.load(self._text)
        except YAMLError as error:
            raise InputError(f"{self.path}: the editor cannot rewrite it: {error}") from None
        sections = [tree for name, tree in blocks(root) if name not in self._skipped]
        for key in gone:
            for section in sections:
                _remove(section, key)
        main = next((each for each in sections if any(_places(each, "world.map"))), sections[0])
        for key, value in changes.items():
            for holder, name in [place for each in sections for place in _places(each, key)] or [_new_place(main, key)]:
                holder[name] = _styled(value)
        yaml.dump(root, content := io.BytesIO())
        return content.getvalue()


def _places(tree: Any, key: str) -> Iterator[tuple[MutableMapping[str, Any], str]]:
    """Where a dotted key is given. A file may nest its parts, or join them with dots."""
    for name, branch in tree.items() if isinstance(tree, Mapping) else ():
        if str(name) == key:
            yield tree, name
        elif key.startswith(f"{name}."):
            yield from _places(branch, key.removeprefix(f"{name}."))


def _new_place(tree: MutableMapping[str, Any], key: str) -> tuple[MutableMapping[str, Any], str]:
    *sections, name = key.split(".")
    for section in sections:
        if not tree.get(section):
            tree[section] = CommentedMap()
        tree = tree[section]
    return tree, name


def _remove(tree: MutableMapping[str, Any], key: str) -> None:
    """With it goes each section that it leaves empty."""
    for name in list(tree):
        if key.startswith(f"{name}.") and isinstance(tree[name], MutableMapping):
            _remove(tree[name], key.removeprefix(f"{name}."))
        if str(name) == key or (key.startswith(f"{name}.") and not tree[name]):
            del tree[name]


def _styled(value: Any) -> Any:
    if isinstance(value, list):
        (value := CommentedSeq(value)).fa.set_flow_style()
    return DoubleQuotedScalarString(value) if isinstance(value, str) else value
