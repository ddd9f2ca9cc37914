"""Bounds in seconds, as in `F[0:60s] desk`, which Spot's parser does not have."""

import re

from ..errors import InputError

MARK = "@"  # No label can begin with it.
INSTANT = "@instant"  # The proposition of a letter that takes no time, as a real robot has between its clock's ticks.
_UNITS = {"s": 1, "min": 60, "h": 3600}
_TIME = r"\s*(\d+(?:\.\d+)?|\.\d+)\s*(s|min|h)?\s*"
_WINDOW = re.compile(rf"\[{_TIME}(?:(?::|\.\.|,){_TIME})?\]")
TIMED_BOUND = r"\[[^\[\]\"]*\d\s*[a-z]+[^\[\]\"]*\]"  # Anything that is meant as one.
_UNARY = re.compile(r"[FGX!~]|<>|\[.*\]")


def seconds_of(operator: str) -> tuple[float, float]:
    """The window of an operator such as `F[10:60s]`. A number with no unit has the other's."""
    if not (window := _WINDOW.fullmatch(operator[1:])):
        raise InputError(f"'{operator}' has no readable bound. Write it as {operator[0]}[0:60s], in s, min or h")
    low, low_unit, high, high_unit = window.groups()
    seconds = float(low) * _UNITS[low_unit or high_unit], float(high or low) * _UNITS[high_unit or low_unit]
    if seconds[0] > seconds[1]:
        raise InputError(f"'{operator}' ends before it begins")
    if not high:
        raise InputError(f"'{operator}' could mean within that time, or just then. Give both ends: [0:{low}{low_unit}]")
    return seconds


def mark_bounds(tokens: list[str]) -> list[str]:
    """Rewrite `F[0:60s] x` as `("@F[0:60s]@7" U (x))`, which Spot reads and leaves as it is."""
    tokens = list(tokens)
    for at in reversed([at for at, token in enumerate(tokens) if re.fullmatch(TIMED_BOUND, token)]):
        if not at or tokens[at - 1] not in ("F", "G", "<>"):
            raise InputError(f"only F and G take a bound such as {tokens[at]}")
        operator, end = tokens[at - 1].replace("<>", "F") + "".join(tokens[at].split()), _end_of_operand(tokens, at + 1)
        seconds_of(operator)
        tokens[at - 1 : end] = ["(", f'"{MARK}{operator}{MARK}{at}"', "U", "(", *tokens[at + 1 : end], ")", ")"]
    return tokens


def _end_of_operand(tokens: list[str], begin: int) -> int:
    depth = 0
    for at in range(begin, len(tokens)):
        depth += (tokens[at] == "(") - (tokens[at] == ")")
        if depth <= 0 and not _UNARY.fullmatch(tokens[at]):
            return at + 1
    return len(tokens)
