"""Read YAML as people type it, and check it against a schema, with errors that name the key."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from .errors import InputError, suggest

MAX_FILE_BYTES = 4 * 2**20
MAX_NESTING = 16

Model = TypeVar("Model", bound=BaseModel)
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_QUOTE = "Put double quotes round the value"
_TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING}"
_BACKSLASH = "In double quotes, YAML takes a backslash for an escape. Use single quotes"


def beside(document: Path, name: str) -> Path:
    """The file that a document names, relative to itself. On Windows its folders are split by backslashes."""
    return document.absolute().parent / Path(PureWindowsPath(name).as_posix()).expanduser()


def read_bounded(path: Path) -> bytes:
    with path.open("rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
    return content


def parse_yaml(content: bytes | str) -> Any:
    """Dictionaries, lists and strings. The schema gives the types, so a region named `on` stays a name."""
    keys: list[str] = []
    try:
        events = yaml.parse(content, _Loader)
        documents = [_node(next(events), events, keys) for e in events if isinstance(e, yaml.DocumentStartEvent)]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}" if error.problem_mark else "not YAML"
        mend = f"{_QUOTE} if it has signs such as ! [ & * or :, and use plain spaces, not tabs or no-break ones"
        if "nesting" in str(error.problem):  # libyaml reads ahead, and may meet its own limit first.
            raise InputError(f"{line}: {_TOO_DEEP}") from None
        if "escape" in str(error.problem):
            mend = _BACKSLASH
        raise InputError(f"{': '.join([line, *keys[-1:]])}: {error.problem}. {mend}") from None
    except yaml.YAMLError:
        raise InputError("it is not UTF-8 text. Save it as UTF-8") from None
    documents = [document for document in documents if document != ""]
    if len(documents) != 1:
        raise InputError("it holds several documents. Keep one" if documents else "it is empty")
    return documents[0]


def _node(event: Any, events: Iterator[Any], keys: list[str]) -> Any:
    """`keys` is the path to this node. It is left at the last key read, for a parse error to name."""
    place = ": ".join([f"line {event.start_mark.line + 1}", *keys[-1:]])
    # A list's tag is harmless, and launch_ros writes one.
    if event.anchor or (isinstance(event, yaml.ScalarEvent) and event.tag):
        raise InputError(f"{place}: YAML takes a leading !, & or * for markup, and drops it. {_QUOTE}")
    if isinstance(event, yaml.ScalarEvent):
        return _scalar(event, place, keys)
    depth = len(keys)
    if depth > MAX_NESTING:
        raise InputError(f"{place}: {_TOO_DEEP}")
    if isinstance(event, yaml.SequenceStartEvent):
        items = []
        while not isinstance(item := next(events), yaml.SequenceEndEvent):
            items.append(_node(item, events, [*keys, *(keys[-1:] or ["a list"])]))
        return items
    mapping = {}
    while not isinstance(item := next(events), yaml.MappingEndEvent):
        key = _node(item, events, [*keys[:depth], "a key"])
        if not isinstance(key, str) or key in mapping:
            raise InputError(f"line {item.start_mark.line + 1}: {key}: give each key once, as a plain name")
        keys[depth:] = [key]
        mapping[key] = _node(next(events), events, keys)
    return mapping


def _scalar(event: Any, place: str, keys: list[str]) -> str:
    # Unquoted, a row would end silently at its first obstacle, which YAML takes for a comment.
    if keys[-1:] == ["layout"] and not event.style:
        raise InputError(f"{place}: YAML reads # in a row as a comment. Put double quotes round each row")
    if re.search(r"[\0-\x08\x0b-\x1f]", event.value):
        raise InputError(f"{place}: {_BACKSLASH}")
    is_null = not event.style and event.value in ("~", "null", "Null", "NULL") and keys[-1:] != ["a key"]
    return "" if is_null else event.value


def validate(schema: type[Model], data: Any) -> Model:
    """Check data against a schema, and report every fault with its key."""
    try:
        return schema.model_validate(data)
    except ValidationError as error:
        raise InputError("\n".join(_explain(schema, fault) for fault in error.errors()[:5])) from None


def _explain(schema: type[BaseModel], fault: Any) -> str:
    location, given = fault["loc"], fault["input"]
    key = ".".join(str(part) for part in location if isinstance(part, str) and part != "[key]")
    if fault["type"] == "extra_forbidden":
        known = [name for name in _keys(schema) if name.count(".") == len(location) - 1]
        homes = [name for name in _keys(schema) if name.rpartition(".")[2] == location[-1]]
        siblings = [name.rpartition(".")[2] for name in known if len(location) == 1 or name.startswith(location[0])]
        text = "there is no such key. " + (f"It belongs at {homes[0]}" if homes else suggest(location[-1], siblings))
    elif fault["type"] == "missing":
        text = "it is missing" if isinstance(location[-1], str) else f"it has too few numbers: {given}"
    elif fault["type"] == "value_error":
        text = str(fault["ctx"]["error"])
    elif fault["type"] in ("model_type", "dict_type"):
        text = "it should hold keys, each on an indented line as `key: value`"
    elif fault["type"] == "string_type":
        text = f"it should be text. {_QUOTE}"
    else:
        wanted = fault["msg"].replace("Input should", "it should").replace("Tuple", "the list").split(", unable")[0]
        text = f"{wanted.replace('valid tuple', 'list, in [ ]')}, but it is {str(given)[:60]!r}"
    return f"{key}: {text}" if key else text


def _keys(schema: type[BaseModel]) -> Iterator[str]:
    """Every dotted key of a schema."""
    for name, field in schema.model_fields.items():
        yield name
        for prefix, kind in [
            (name, field.annotation),
            *((f"{name}.NAME", a) for a in get_args(field.annotation)),
        ]:
            if hasattr(kind, "model_fields"):
                yield from (f"{prefix}.{key}" for key in _keys(kind))  # type: ignore[arg-type]
