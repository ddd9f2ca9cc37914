"""A label as a condition on the observation, such as `abs(x[2]) > 0.2`. It is parsed, and never run as code."""

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InputError

MAX_LENGTH = 1_000
Reader = Callable[[Any], Any]
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_HINT = (
    "Use the observation `x`, its items as `x[0]` or `x['key']`, numbers, + - * / **, abs, comparisons, and, or, not"
)


def condition(text: str, example: Any) -> Reader:
    """It is tried on an example of the observation."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"it is longer than the limit of {MAX_LENGTH:,} characters")
    try:
        holds = _reader(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, RecursionError, OverflowError, MemoryError):
        raise InputError(f"it cannot be read. {_HINT}") from None
    try:
        with np.errstate(all="ignore"):
            if isinstance(holds(example), bool | np.bool_):
                return holds
    except (LookupError, TypeError, ValueError):
        pass
    raise InputError(f"it is not true or false of an observation such as {str(example)[:80]}")


def _reader(node: ast.expr) -> Reader:
    match node:
        case ast.Name(id="x"):
            return lambda x: x
        case ast.Constant(value=int() | float() as value):
            number = np.float64(value)  # Unlike Python's, its powers and quotients neither raise nor take for ever.
            return lambda _: number
        case ast.Subscript(value=whole, slice=ast.Constant(value=int() | str() as key)):
            container = _reader(whole)
            return lambda x: container(x)[key]
        case ast.Call(func=ast.Name(id="abs"), args=[argument], keywords=[]):
            return _applied(abs, argument)
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
            return _applied(_OPERATORS[type(sign)], operand)
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            return _applied(_OPERATORS[type(sign)], left, right)
        case ast.BoolOp(op=sign, values=values):
            return _applied(lambda *truths: (all if isinstance(sign, ast.And) else any)(truths), *values)
        case ast.Compare(left=left, ops=signs, comparators=others) if set(map(type, signs)) <= _OPERATORS.keys():
            tests = [_OPERATORS[type(each)] for each in signs]
            return _applied(
                lambda *sides: all(test(*sides[at : at + 2]) for at, test in enumerate(tests)), left, *others
            )
    raise InputError(f"'{ast.unparse(node)}' cannot be part of a label. {_HINT}")


def _applied(function: Callable[..., Any], *operands: ast.expr) -> Reader:
    readers = list(map(_reader, operands))
    return lambda x: function(*[each(x) for each in readers])
