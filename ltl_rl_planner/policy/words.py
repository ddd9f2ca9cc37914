"""A formula, and each stage of it, in plain words. A part that fits no pattern stays LTL, so no sentence is wrong."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ..logic.bounds import seconds_of
from ..world.acts import failure_of
from ..world.world import World

_TOKEN = re.compile(r"[FG]\[[^\]]*\]|<->|->|\w+|\S")
_UNARY, _BINARY = {"!", "F", "G", "X"}, {"&", "|", "->", "<->", "xor", "U", "W", "R", "M"}


class Tree(NamedTuple):
    sign: str  # An operator, or a label.
    operands: tuple["Tree", ...] = ()

    @property
    def boolean(self) -> bool:
        return not self.operands or (self.sign in ("!", "&", "|") and all(each.boolean for each in self.operands))

    def __str__(self) -> str:
        parts = [f"({each})" if len(each.operands) > 1 else str(each) for each in self.operands]
        if len(parts) == 1:
            return self.sign + " " * (self.sign != "!" and not parts[0].startswith("(")) + parts[0]
        return f" {self.sign} ".join(parts) or self.sign


def _parse(tokens: list[str]) -> Tree:
    """A formula as understood, which has brackets round every inner binary operator. It takes the tokens it reads."""

    def operand() -> Tree:
        if (token := tokens.pop(0)) == "(":
            return (_parse(tokens), tokens.pop(0))[0]
        return Tree(token, (operand(),)) if token in _UNARY or "[" in token else Tree(token)

    operands, sign = [operand()], ""
    while tokens and tokens[0] in _BINARY:
        sign = tokens.pop(0)
        operands.append(operand())
    return Tree(sign, tuple(operands)) if sign else operands[0]


class Words:
    """With no world, a label is only something that holds."""

    def __init__(self, world: World | None = None) -> None:
        self._places = set(world.regions) if world and world.grid else set()
        self._signals, self._acts = (
            set(world.signals if world else ()),
            {act.name for act in world.acts} if world else set(),
        )
        self._failures = {failure_of(name): name for name in self._acts}

    def task(self, formula: str, propositions: Collection[str]) -> list[str]:
        """A sentence for each conjunct."""
        tokens = _TOKEN.findall(formula)
        try:
            tree = _parse(tokens)
        except (IndexError, RecursionError):
            tree = Tree("?")
        # An automaton's name is no formula, and a label such as G would be read as an operator.
        if str(tree) != formula or {*propositions} & (_UNARY | _BINARY) or not set(_labels(tree)) <= {*propositions}:
            return [f"Satisfy {formula}."]
        orders = (self._order(each) or f"satisfy {each}" for each in (tree.operands if tree.sign == "&" else [tree]))
        return [f"{each[0].upper()}{each[1:]}." for each in orders]

    def stage(self, after: Collection[str], heading: str, signals: Collection[str], finished: bool = False) -> str:
        """`after` has the labels of the last letter that took the task further."""
        behind = " and ".join(sorted({*after} & {*self._acts, *self._failures} or {*after} - self._signals))
        ahead = "done" if finished else f"heading for {heading}" if heading else "waiting"
        return "; ".join([f"after {behind}, " * bool(behind) + ahead, *(f"{name} is on" for name in sorted(signals))])

    def _order(self, tree: Tree) -> str:
        """What the formula asks from now on, or "" if it fits no pattern."""
        (sign, within), operands = _bound(tree.sign), tree.operands
        if sign in ("U", "W") and operands[0].boolean and operands[1].boolean:
            ending = "which must happen" if sign == "U" else "or for ever"
            return f"{self._keep(operands[0])} until {self._clause(operands[1])}, {ending}"
        if sign == "G" and operands[0].boolean:
            return f"{self._keep(operands[0])} {f'for {within}' if within else 'at all times'}"
        if sign == "G" and not within:
            inner = operands[0]
            if inner.sign == "->" and inner.operands[0].boolean and (then := self._order(inner.operands[1])):
                return f"whenever {self._clause(inner.operands[0])}: {then}"
            if _bound(inner.sign)[0] == "F" and (then := self._order(inner)):
                return f"{'again and again' if inner.sign == 'F' else 'from every moment'}: {then}"
        return self._steps(operands[0], f" within {within}" * bool(within)) if sign == "F" else ""

    def _steps(self, goal: Tree, within: str) -> str:
        """Of `F goal`."""
        if goal.boolean:
            return self._reach(goal) + within
        if _bound(goal.sign)[0] == "G" and goal.operands[0].boolean:
            return f"from some moment{within}, {self._order(goal)}"
        now, later = ([each for each in goal.operands if each.boolean == kind] for kind in (True, False))
        if goal.sign == "&" and now and len(later) == 1 and (then := self._order(later[0])):
            return f"{self._reach(now[0] if len(now) == 1 else Tree('&', tuple(now)))}{within}, then {then}"
        return ""

    def _reach(self, goal: Tree) -> str:
        parts = goal.operands if goal.sign == "&" else (goal,)
        if main := next((each for kind in (self._acts, self._places) for each in parts if each.sign in kind), None):
            others = " and ".join(self._clause(each, nested=True) for each in parts if each is not main)
            return f"{'do' if main.sign in self._acts else 'reach'} {main.sign}" + f" while {others}" * bool(others)
        return f"get to where {self._clause(goal)}"

    def _keep(self, rule: Tree) -> str:
        if rule.sign == "!" and all(each.sign in self._places for each in _options(rule.operands[0])):
            return "keep out of " + " and ".join(each.sign for each in _options(rule.operands[0]))
        return f"stay in {rule.sign}" if rule.sign in self._places else f"see that {self._clause(rule)}"

    def _clause(self, tree: Tree, nested: bool = False, holds: bool = True) -> str:
        name = tree.sign
        if name == "!":
            return self._clause(tree.operands[0], nested, not holds)
        if tree.operands:
            text = (" and " if (name == "&") == holds else " or ").join(
                self._clause(each, True, holds) for each in tree.operands
            )
            return f"({text})" if nested else text
        if name in self._places:
            return f"the robot is {'in' if holds else 'outside'} {name}"
        if name in self._signals:
            return f"{name} is {'on' if holds else 'off'}"
        if name in self._acts or name in self._failures:
            ending = "just been done" if name in self._acts else "just failed"
            return f"{self._failures.get(name, name)} has {'not ' * (not holds)}{ending}"
        return f"{name} {'holds' if holds else 'does not hold'}"


def _options(tree: Tree) -> Sequence[Tree]:
    return tree.operands if tree.sign == "|" else [tree]


def _labels(tree: Tree) -> Iterator[str]:
    yield from (name for each in tree.operands for name in _labels(each)) if tree.operands else [tree.sign]


def _bound(sign: str) -> tuple[str, str]:
    """An operator without its bound, and the bound's end. A window that begins later has no pattern."""
    if "[" not in sign:
        return sign, ""
    low, high = seconds_of(sign)
    return ("", "") if low else (sign[0], f"{high:g} s")
