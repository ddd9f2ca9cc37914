"""Automata for the conjuncts that have bounds in seconds. It runs in Spot's process.

Spot keeps a set of all running deadlines, which grows exponentially. This uses formula progression (Bacchus and
Kabanza, 1998), and keeps only the tightest. Under a `G`, Miyano and Hayashi's breakpoint (1984) sees that every
obligation is met in the end. Each letter is one step of time, unless INSTANT holds in it.
"""

import math
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

import spot
from spot import buddy

from .bounds import INSTANT, MARK, seconds_of

Formula = Any


class Node(NamedTuple):
    """A formula in negation normal form. `kind` is "&", "|", "U", "W", a timer "F" or "G", or "" for a Boolean."""

    kind: str
    operands: tuple["Node", ...] = ()
    low: int = 0  # A timer's window, in steps from now.
    high: int = 0
    text: str = ""  # A Boolean's.

    def walk(self) -> Iterator["Node"]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def has(self, kind: str) -> bool:
        return any(each.kind == kind for each in self.walk())


Due = frozenset[frozenset[Node]]  # What the rest of the word must satisfy: any of these sets of nodes.
_YES, _NO = Node("", text="1"), Node("", text="0")
_MET: Due = frozenset([frozenset()])
_FAILED: Due = frozenset()
_DUAL = {"&": "|", "|": "&", "U": "W", "W": "U", "F": "G", "G": "F"}


class Refusal(Exception):
    pass


class TooLarge(Exception):
    pass


def bound_of(formula: Formula) -> str:
    """The operator as typed, if this is one with a bound in seconds. See bounds.mark_bounds."""
    marked = formula.kindstr() == "U" and formula[0].kindstr() == "ap" and formula[0].ap_name().startswith(MARK)
    return formula[0].ap_name().split(MARK)[1] if marked else ""


def is_timed(formula: Formula) -> bool:
    return any(name.ap_name().startswith(MARK) for name in spot.atomic_prop_collect(formula))


def normal_form(formula: Formula, step: float, negated: bool = False) -> Node:
    """Windows are rounded to steps on the safe side: a deadline shrinks, and a wait grows."""
    kind, bound = formula.kindstr(), bound_of(formula)

    def part(operand: Formula, flipped: bool = False) -> Node:
        return normal_form(operand, step, negated != flipped)

    def signed(sign: str) -> str:
        return _DUAL[sign] if negated else sign

    if formula.is_boolean():
        return Node("", text=str(spot.formula.Not(formula) if negated else formula))
    if bound:
        low, high = (round(each / step, 6) for each in seconds_of(bound))
        if signed(bound[0]) == "F":
            return Node("F", (part(formula[1]),), math.ceil(low), max(math.ceil(low), math.floor(high)))
        return Node("G", (part(formula[1]),), math.floor(low), math.ceil(high))
    if kind == "Not":
        return part(formula[0], flipped=True)
    if kind in ("And", "Or"):
        return Node(signed("&" if kind == "And" else "|"), tuple(map(part, formula)))
    if kind in ("F", "G"):
        return Node("U", (_YES, part(formula[0]))) if signed(kind) == "F" else Node("W", (part(formula[0]), _NO))
    if kind in ("U", "W"):
        left, right = map(part, formula)
        return Node(signed(kind), (right, Node("&", (left, right))) if negated else (left, right))
    return part(spot.unabbreviate(formula, "eiMR^"))


def without_bounds(node: Node) -> Formula:
    """A formula that it implies. A deadline's goal is then a goal of the task, and so counts in its laps."""
    make, parts = spot.formula, [without_bounds(each) for each in node.operands]
    if node.kind in ("&", "|"):
        return (make.And if node.kind == "&" else make.Or)(parts)
    if node.kind == "F" or (node.kind == "U" and node.operands[0] == _YES):
        return make.F(parts[-1])
    if node.kind == "G":
        return make.F(parts[0]) if node.low else parts[0]
    if node.kind == "W":
        return make.G(parts[0]) if node.operands[1] == _NO else make.W(*parts)
    return make.U(*parts) if node.kind else make(node.text)


def _implies(one: Node, other: Node) -> bool:
    if one.kind in ("F", "G") and one[:2] == other[:2]:
        inner, outer = (one, other) if one.kind == "F" else (other, one)
        return outer.low <= inner.low and inner.high <= outer.high
    return one == other


def _either(*options: Due) -> Due:
    def stricter(one: frozenset[Node], other: frozenset[Node]) -> bool:
        return one != other and all(any(_implies(mine, each) for mine in one) for each in other)

    clauses = frozenset[frozenset[Node]]().union(*options)
    return frozenset(one for one in clauses if not any(stricter(one, other) for other in clauses))


def _both(one: Due, other: Due) -> Due:
    joined = (left | right for left in one for right in other)
    return _either(
        frozenset(frozenset(a for a in nodes if not any(a != b and _implies(b, a) for b in nodes)) for nodes in joined)
    )


def _pending(node: Node) -> Due:
    return frozenset([frozenset([node])])


def _progress(node: Node, true: frozenset[str]) -> Due:
    """What is left of a formula after a letter in which these Booleans hold."""
    parts = [_progress(each, true) for each in node.operands]
    if node.kind in ("&", "|"):
        return reduce(_both if node.kind == "&" else _either, parts)
    if node.kind in ("U", "W"):
        return _either(parts[1], _both(parts[0], _pending(node)))
    if node.kind:
        join, nothing = (_either, _FAILED) if node.kind == "F" else (_both, _MET)
        return join(nothing if node.low else parts[0], _pending(node) if node.high else nothing)
    return _MET if node.text in true else _FAILED


def _advance(due: Due, true: frozenset[str]) -> Due:
    def later(node: Node) -> Due:
        runs = node.kind in ("F", "G") and _INSTANT not in true
        return _progress(node._replace(low=max(node.low - 1, 0), high=node.high - 1) if runs else node, true)

    return _either(*(reduce(_both, map(later, nodes), _MET) for nodes in due))


_INSTANT = str(spot.formula.ap(INSTANT))
_State = tuple[Due, Due, bool]  # The old obligations, those since the last breakpoint, and whether it accepts.


def _step(node: Node, state: _State | None, true: frozenset[str]) -> _State:
    if not (node.has("U") and node.has("W")):
        due = _advance(state[0], true) if state else _progress(node, true)
        return due, _MET, due == _MET or node.has("W")
    each_time = node.operands[0]
    due, later = (_advance(each, true) for each in state[:2]) if state else (_progress(each_time, true), _MET)
    recurs = each_time.kind == "U" and each_time.operands[0] == _YES  # Under `GF`, the newest obligation covers all.
    later = _pending(each_time) if recurs else _both(later, _progress(each_time, true))
    return (later, _MET, True) if due == _MET else (due, later, False)


def timer_automaton(node: Node, most_states: int) -> Any:
    """A deterministic Büchi automaton."""
    if node.has("U") and node.has("W") and (node.kind != "W" or node.operands[1] != _NO or node.operands[0].has("W")):
        raise Refusal(
            "a part with a bound in seconds may have `F` and `U`, or `G` and `W`, or one `G` round the first kind. "
            "Split it into parts joined by `&`"
        )
    automaton = spot.make_twa_graph()
    automaton.set_buchi()
    automaton.prop_state_acc(True)
    letters = [(frozenset[str](), buddy.bddtrue)]
    for text in sorted({each.text for each in node.walk() if not each.kind} | {_INSTANT}):
        for name in spot.atomic_prop_collect(boolean := spot.formula(text)):
            automaton.register_ap(name)
        holds = spot.formula_to_bdd(boolean, automaton.get_dict(), automaton)
        split = [(true | {text}, test & holds) for true, test in letters]
        split += [(true, test - holds) for true, test in letters]
        letters = [(true, test) for true, test in split if test != buddy.bddfalse]

    states: list[_State | None] = [None]
    number = {states[0]: automaton.new_state()}
    for source, state in enumerate(states):
        for true, test in letters:
            if _FAILED not in (target := _step(node, state, true))[:2]:
                if target not in number:
                    number[target] = automaton.new_state()
                    states.append(target)
                automaton.new_edge(source, number[target], test, [0] if state and state[2] else [])
        if len(states) > most_states:
            raise TooLarge
    automaton.merge_edges()
    return automaton
