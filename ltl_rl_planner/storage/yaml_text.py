"""Read YAML as people type it, and refuse what YAML would silently read as something else."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError

MAX_FILE_BYTES = 4 * 2**20
MAX_NESTING = 16
QUOTE = "Put double quotes round the value"

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING}"
_BACKSLASH = "In double quotes, YAML takes a backslash for an escape. Use single quotes"
_ROW = "YAML reads # in a row as a comment. Put double quotes round each row"
_MARKUP = f"YAML takes a leading !, & or * for markup, and drops it. {QUOTE}"


class Repeated(InputError):
    """A key that is given more than once, with all its values."""

    def __init__(self, error: InputError, earlier: Any, later: Any) -> None:
        super().__init__(*error.args)
        self.values: list[Any] = [*(earlier.values if isinstance(earlier, Repeated) else [earlier]), later]


def read_bounded(path: Path) -> bytes:
    with path.open("rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
    return content


def parse_yaml(content: bytes | str) -> Any:
    """Dictionaries, lists and strings. The schema gives the types, so a region named `on` stays a name."""
    return require_clear(parse_shared_yaml(content))


def parse_shared_yaml(content: bytes | str) -> Any:
    """For a file that other programs read too. A doubtful value is left in the tree, as its InputError."""
    parser = _Parser(content)
    try:
        documents = [document for document in parser.documents() if document != ""]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}" if error.problem_mark else "not YAML"
        hint = f"{QUOTE} if it has signs such as ! [ & * or :, and use plain spaces, not tabs or no-break ones"
        if "nesting" in str(error.problem):  # libyaml reads ahead, and may meet its own limit first.
            raise InputError(f"{line}: {_TOO_DEEP}") from None
        if "escape" in str(error.problem):
            hint = _BACKSLASH
        raise InputError(f"{': '.join(filter(None, [line, parser.key]))}: {error.problem}. {hint}") from None
    except yaml.YAMLError:
        raise InputError("it is not UTF-8 text. Save it as UTF-8") from None
    if len(documents) != 1:
        raise InputError("it holds several documents. Keep one" if documents else "it is empty")
    return documents[0]


def require_clear(tree: Any) -> Any:
    """Raise the first error that `parse_shared_yaml` left in this part of its tree."""
    if isinstance(tree, InputError):
        raise tree
    if not isinstance(tree, str):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            require_clear(branch)
    return tree


class _Parser:
    def __init__(self, content: bytes | str) -> None:
        self._content, self._events = content, _expand_aliases(yaml.parse(content, _Loader))
        self.key = ""  # The last one read, for an error to name.

    def documents(self) -> list[Any]:
        events = self._events
        return [self._node(next(events), 0) for event in events if isinstance(event, yaml.DocumentStartEvent)]

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return self._scalar(event)
        if isinstance(event, yaml.AliasEvent):  # It has no anchor.
            return self._error(event, _MARKUP)
        if depth > MAX_NESTING:
            raise self._error(event, _TOO_DEEP)
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(depth)
        items = []  # A list's tag is harmless, and launch_ros writes one.
        while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
            unquoted_row = (
                self._in_layout and event.flow_style and isinstance(item, yaml.ScalarEvent) and not item.style
            )
            items.append(self._error(item, _ROW) if unquoted_row else self._node(item, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "give each key once, as a plain name")
            self.key = key = event.value
            repeated = self._error(event, "give each key once") if key in mapping else None
            value = self._node(next(self._events), depth + 1)
            mapping[key] = Repeated(repeated, mapping[key], value) if repeated else value
        merged = mapping.get("<<", [])
        defaults = merged if isinstance(merged, list) else [merged]
        if all(isinstance(each, dict) for each in defaults):
            mapping.pop("<<", None)
            for each in defaults:
                mapping = each | mapping
        return mapping

    def _scalar(self, event: Any) -> str | InputError:
        if event.tag:
            return self._error(event, _MARKUP)
        if self._in_layout and not event.style and self._ends_at_a_comment(event):
            return self._error(event, _ROW)
        if re.search(r"[\0-\x08\x0b-\x1f]", event.value):
            return self._error(event, _BACKSLASH)
        return "" if not event.style and event.value in ("~", "null", "Null", "NULL") else event.value

    @property
    def _in_layout(self) -> bool:
        return self.key.rpartition(".")[2] == "layout"

    def _ends_at_a_comment(self, event: Any) -> bool:
        mark = event.end_mark
        return mark.line < len(self._lines) and self._lines[mark.line][mark.column :].lstrip().startswith("#")

    @cached_property
    def _lines(self) -> list[str]:
        reader = yaml.reader.Reader(self._content)
        return reader.prefix(len(self._content)).removeprefix("\ufeff").splitlines()

    def _error(self, event: Any, text: str) -> InputError:
        return InputError(": ".join(filter(None, [f"line {event.start_mark.line + 1}", self.key, text])))


def _expand_aliases(events: Iterator[Any]) -> Iterator[Any]:
    """Replace each `*alias` with the events of its `&anchor`, up to as much again as a file may hold."""
    anchors: dict[str, list[Any]] = {}
    recording: list[tuple[str, int, list[Any]]] = []  # The anchors that are still open, with their depths.
    depth, room = 0, MAX_FILE_BYTES
    for given in events:
        expansion = [given]
        if isinstance(given, yaml.AliasEvent):
            expansion = anchors.get(given.anchor or "", expansion)
            if (room := room - sum(8 + len(getattr(event, "value", "")) for event in expansion)) < 0:
                raise InputError(f"its aliases expand to more than the limit of {MAX_FILE_BYTES // 2**20} MB")
        elif getattr(given, "anchor", None):
            recording.append((given.anchor, depth, []))
        depth += isinstance(given, yaml.CollectionStartEvent) - isinstance(given, yaml.CollectionEndEvent)
        for _, _, recorded in recording:
            recorded += expansion
        if recording and recording[-1][1] == depth:
            name, _, anchors[name] = recording.pop()
        yield from expansion
