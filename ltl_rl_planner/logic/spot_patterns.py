"""Find the patrols, errands and responses among a formula's conjuncts. It runs in Spot's process.

They are read as they were typed, since Spot's simplifier forgets the order in `GF(a & F(b & F c))`.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import spot

Formula = Any


class Patterns(NamedTuple):
    """Each goal is a Boolean formula, and each chain a list of goals to meet in that order."""

    patrols: list[list[Formula]]  # GF(a & F(b & ...))
    errands: list[list[Formula]]  # F(a & F(b & ...))
    responses: list[list[Formula]]  # G(trigger -> F(a & F(b & ...))), with the trigger first.
    rest: list[Formula]


def find_patterns(formula: Formula) -> Patterns:
    found = Patterns([], [], [], [])
    for conjunct in conjuncts_of(formula):
        if not _file(conjunct, found):
            # `GF(a & F b & F c)` and `!FG !a` are patrols too, once simplified.
            simpler = Patterns([], [], [], [])
            if _has(conjunct, "F") and all(_file(each, simpler) for each in conjuncts_of(spot.simplify(conjunct))):
                found.patrols.extend(simpler.patrols)
                found.errands.extend(simpler.errands)
                found.responses.extend(simpler.responses)
            else:
                found.rest.append(conjunct)
    return found


def _has(formula: Formula, kind: str) -> bool:
    return formula.kindstr() == kind or any(_has(operand, kind) for operand in formula)


def conjuncts_of(formula: Formula) -> Iterator[Formula]:
    """G distributes over a conjunction."""
    if formula.kindstr() == "And":
        for operand in formula:
            yield from conjuncts_of(operand)
    elif formula.kindstr() == "G" and not formula[0].is_boolean():
        yield from map(spot.formula.G, conjuncts_of(formula[0]))
    else:
        yield formula


def _file(conjunct: Formula, found: Patterns) -> bool:
    """Add a conjunct to its list, if it fits a pattern."""
    if chain := _chain(conjunct):
        found.errands.append(chain)
    elif conjunct.kindstr() != "G":
        return False
    elif chain := _chain(conjunct[0], endless=True):
        found.patrols.append(chain)
    elif chain := _response(conjunct[0]):
        found.responses.append(chain)
    return bool(chain)


def _chain(formula: Formula, endless: bool = False) -> list[Formula]:
    """The goals of `F(a & F(b & ...))`, or none. In an endless task, `X F` means the same as `F`."""
    while endless and formula.kindstr() == "X":
        formula = formula[0]
    if formula.kindstr() != "F":
        return []
    if formula[0].is_boolean():
        return [formula[0]]
    now, later = _boolean_and_other(formula[0], "And")
    following = _chain(later[0], endless) if now and len(later) == 1 else []
    return following and [spot.formula.And(now), *following]


def _response(formula: Formula) -> list[Formula]:
    if formula.kindstr() == "Implies":
        formula = spot.formula.Or([spot.formula.Not(formula[0]), formula[1]])
    excuses, duties = _boolean_and_other(formula, "Or")
    chain = _chain(duties[0]) if excuses and len(duties) == 1 else []
    return chain and [spot.formula.Not(spot.formula.Or(excuses)), *chain]


def _boolean_and_other(formula: Formula, kind: str) -> tuple[list[Formula], list[Formula]]:
    operands = list(formula) if formula.kindstr() == kind else []
    return [each for each in operands if each.is_boolean()], [each for each in operands if not each.is_boolean()]
