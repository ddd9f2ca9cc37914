"""The goal of any action type, from a task file's text."""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ...errors import InputError, blame, suggest

_SEQUENCE = re.compile(r"sequence<(.*?)(?:, \d+)?>|(.*)\[\d+\]")
_SCALARS = {"bool": bool, "float": float, "double": float, "int": int, "uint": int, "string": str, "wstring": str}


def action_type(name: str) -> Any:
    """From `nav2_msgs/action/DockRobot`, with or without its middle part."""
    if not (parts := re.fullmatch(r"([a-z]\w*)/(?:action/)?([A-Z]\w*)", name, re.ASCII)):
        raise InputError(f"'{name}' is no action type. Write it as nav2_msgs/action/DockRobot")
    try:
        return getattr(import_module(f"{parts[1]}.action"), parts[2])
    except (ImportError, AttributeError):
        raise InputError(f"{name} is not installed. Install its package, and source its workspace") from None


def filled(message: Any, values: Any) -> Any:
    """The message, with these fields set. Those that are not given keep their defaults."""
    kinds = message.get_fields_and_field_types()
    if not isinstance(values, Mapping):
        raise InputError(f"it should hold keys, such as {', '.join(kinds)}")
    for field, value in values.items():
        with blame(field):
            if field not in kinds:
                raise InputError(f"there is no such field. {suggest(field, kinds)}")
            try:
                setattr(message, field, converted := _converted(kinds[field], value))
                type(message)(check_fields=True, **{field: converted})
            except (AssertionError, OverflowError, ValidationError):
                raise InputError(f"{value!r} is no {kinds[field]}") from None
    return message


def _converted(kind: str, value: Any) -> Any:
    if sequence := _SEQUENCE.fullmatch(kind):
        return [_converted(sequence[1] or sequence[2], each) for each in TypeAdapter(list[Any]).validate_python(value)]
    if "/" in kind:
        package, name = kind.split("/")
        return filled(getattr(import_module(f"{package}.msg"), name)(), value)
    scalar = next((each for prefix, each in _SCALARS.items() if kind.startswith(prefix)), None)
    return TypeAdapter(scalar).validate_python(value) if scalar else bytes([TypeAdapter(int).validate_python(value)])
