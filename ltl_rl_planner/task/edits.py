"""Changes to a running task: its regions, and the robot's speed. The cells stay as they are."""

import re
from collections.abc import Mapping
from typing import Any

from ..errors import InputError, blame, suggest
from ..storage.validation import validate
from .schema import RegionSettings, RobotSettings, Settings
from .site import Site
from .values import require_name

SPEED = "robot.max_speed"
EDITABLE = re.compile(rf"regions\.[^.]+\.[^.]+|{re.escape(SPEED)}")
_SHAPES = "polygon", "mask", "point"

Edits = Mapping[str, Any]  # For `regions.NAME`, all of its keys, or None if it is gone. For SPEED, a number.


def value_of(settings: Settings, key: str) -> Any:
    """As in Edits."""
    if key == SPEED:
        return settings.robot.max_speed
    region = settings.regions.get(key.partition(".")[2])
    return region and region.model_dump(mode="json", exclude_defaults=True)


def with_parameter(edits: Edits, settings: Settings, key: str, value: Any) -> Edits:
    """Set one key of the settings in force. An empty shape removes its region, and a new region is forbidden."""
    if key == SPEED:
        return {**edits, SPEED: value}
    _, name, field = key.split(".")
    key, empty = f"regions.{name}", value is None or value in ("", "[]", [])
    region = edits[key] if key in edits else value_of(settings, key)
    if region is None and (empty or field not in _SHAPES):
        raise InputError(f"{key}: there is no such region, so give its shape first. {suggest(name, settings.regions)}")
    if empty and field in _SHAPES:
        return {**edits, key: None}
    dropped = {field, *(_SHAPES * (field in _SHAPES)), *(["yaw"] * (field in _SHAPES[:2]))}
    kept = {"forbidden": True} if region is None else {k: each for k, each in region.items() if k not in dropped}
    return {**edits, key: kept if empty else kept | {field: value}}


def edited(site: Site, edits: Edits) -> Site:
    """`site` is the task file's."""
    if not edits:
        return site
    robot, regions = site.settings.robot, dict(site.settings.regions)
    for key, value in edits.items():
        with blame(key.removesuffix(".max_speed")):
            if key == SPEED:
                robot = validate(RobotSettings, robot.model_dump() | {"max_speed": value})
            elif value is None:
                regions.pop(key.partition(".")[2], None)
            else:
                regions[require_name(key.partition(".")[2])] = validate(RegionSettings, value)
    return site.with_settings(site.settings.model_copy(update={"robot": robot, "regions": regions}))
