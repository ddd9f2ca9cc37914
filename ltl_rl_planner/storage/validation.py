"""Check data against a schema, with errors that name the key."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from ..errors import InputError, suggest
from .yaml_text import QUOTE


def validate[Model: BaseModel](schema: type[Model], data: Any) -> Model:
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
        text = f"it should be text. {QUOTE}"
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
