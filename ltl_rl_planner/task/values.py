"""The kinds of value that a task file has, and the forms in which people type them."""

import re
from collections.abc import Collection
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..errors import InputError
from ..storage.yaml_text import parse_yaml
from ..world.layout import NAME

_OWN_TOPICS = {
    "pose",
    "labels",
    "action",
    "status",
    "policy",
    "active_policy",
    "verdict",
    "health",
    "blocked",
    "markers",
    "grid",
    "route",
    "matched_pose",
    "path",
    "edits",
    "order_policy",
}


def require_name(text: str) -> str:
    if not re.fullmatch(NAME, text):
        raise InputError(f"'{text}' cannot be a label. Use letters, digits and '_', with no digit first")
    return text


def _topic(text: str) -> str:
    if text and not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", text, re.ASCII):
        raise ValueError(f"'{text}' cannot be a ROS topic. Use ASCII letters, digits and '_', in parts split by '/'")
    if text.removeprefix("/") in _OWN_TOPICS:
        raise ValueError(f"the nodes use '{text}' themselves. Remap that topic at its source, and name it here")
    return text


def three_corners(numbers: tuple[float, ...]) -> tuple[float, ...]:
    if len(numbers) % 2 or len(numbers) < 6:
        raise ValueError("give three corners or more, as [x1, y1, x2, y2, x3, y3]")
    return numbers


def planar(value: Any) -> Any:
    """RViz prints a point with its z, as a list or as `x: ..., y: ..., z: ...`."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = parse_yaml(value)
    if isinstance(value, dict) and value.keys() - {"z"} == {"x", "y"}:
        return [value["x"], value["y"]]
    return value[:2] if isinstance(value, list) and len(value) == 3 else value


def flatten_corners(value: Any) -> Any:
    """Corners may be nested, and in a string, as Nav2 has its footprints."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        value = parse_yaml(value)
    if isinstance(value, list):
        corners = list(map(planar, value))
        if all(isinstance(corner, list) and len(corner) == 2 for corner in corners):
            return [number for corner in corners for number in corner]
    return value


def flatten_rows(value: Any) -> Any:
    nested = isinstance(value, list) and all(isinstance(row, list) for row in value)
    return [number for row in value for number in row] if nested else value


def whole_discs(numbers: tuple[float, ...]) -> tuple[float, ...]:
    if len(numbers) % 3:
        raise ValueError("give x, y and a radius for each")
    return numbers


def _whole(value: Any) -> Any:
    return float(value) if isinstance(value, str) and re.fullmatch(r"\d+(\.\d*)?[eE]\+?\d\d?", value) else value


def npz_name(text: str) -> str:
    if text and not text.lower().endswith(".npz"):
        raise ValueError("name a file that ends in .npz, or leave the key out")
    return text


def none_if_auto(value: Any) -> Any:
    return None if isinstance(value, str) and value.strip().lower() == "auto" else value


def split_lines(value: Any) -> Any:
    return value.strip().splitlines() if isinstance(value, str) else value


def one_of(names: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"it should be one of {', '.join(map(repr, names))}, but it is {name[:60]!r}")
        return name

    return AfterValidator(check)


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Name = Annotated[str, AfterValidator(require_name)]
Topic = Annotated[str, AfterValidator(_topic)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Metres = Annotated[float, Field(ge=-1e7, le=1e7)]
Point = Annotated[tuple[Metres, Metres] | None, BeforeValidator(planar)]
Probability = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=10**13), BeforeValidator(_whole)]
Reward = Annotated[float, Field(ge=-1e9, le=1e9)]
Units = Annotated[int, Field(ge=8, le=4096)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        optional = {name for name, field in cls.model_fields.items() if field.default is None}
        return {
            key: None if key in optional and isinstance(value, str) and not value else value
            for key, value in given.items()
        }

    def _require_one(self, first: str, second: str) -> None:
        if bool(getattr(self, first)) == bool(getattr(self, second)):
            raise ValueError(f"give either `{first}` or `{second}`, and only one of them")
