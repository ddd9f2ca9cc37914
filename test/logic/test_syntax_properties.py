"""Seeded random formulas, typed in every notation, against the same ones fully quoted and bracketed."""

import random

import pytest
import spot

from ltl_rl_planner.errors import InputError
from ltl_rl_planner.logic import spot_process
from ltl_rl_planner.logic.syntax import quote_names

PLAIN = ["a", "b_1", "Forklift", "Gate", "Xray", "küche", "on", "N", "U2", "Wall", "truest", "_x", "xorb", "GFz"]
OPERATORS = ["F", "G", "X", "R", "U", "M"]
UNARY = {"F": ["F", "<>", "◇"], "G": ["G", "[]", "□"], "X": ["X", "○"], "!": ["!", "¬", "~"]}
BINARY = {
    "&": ["&", "&&", "∧", "/\\"],
    "|": ["|", "||", "∨", "\\/"],
    "->": ["->", "=>", "→"],
    "<->": ["<->", "<=>", "↔"],
    "U": [" U "],
    "W": [" W "],
    "R": [" R ", " V "],
}


def typed_and_meant(draw, names, depth):
    gap = draw.choice(["", " ", " ", "\t", "\n  ", "\N{NO-BREAK SPACE}"])
    if depth == 0 or draw.random() < 0.15:
        name = draw.choice(names)
        return draw.choice([name, name, name, f'"{name}"', f"({name})"]), f'"{name}"'
    typed, meant = typed_and_meant(draw, names, depth - 1)
    if draw.random() < 0.5:
        operator = draw.choice(list(UNARY))
        touching = gap or " " * (names is not PLAIN)  # `FG` would be two readings at once.
        return draw.choice(UNARY[operator]) + touching + typed, f"{operator}({meant})"
    operator, (other_typed, other_meant) = draw.choice(list(BINARY)), typed_and_meant(draw, names, depth - 1)
    return f"({typed}{gap}{draw.choice(BINARY[operator])}{gap}{other_typed})", f"({meant} {operator} {other_meant})"


def test_any_notation_and_spacing_gives_the_formula_that_was_meant():
    draw = random.Random(0)
    for _ in range(2000):
        typed, meant = typed_and_meant(draw, PLAIN, 4)
        assert spot.formula(quote_names(typed, PLAIN)) == spot.formula(meant), typed


def test_a_label_that_is_also_an_operator_is_read_as_meant_or_refused_by_name():
    draw, names, refusals = random.Random(1), [*OPERATORS, "a"], []
    for _ in range(2000):
        typed, meant = typed_and_meant(draw, names, 3)
        try:
            quoted = quote_names(typed, names)
        except InputError as error:
            refusals.append(str(error))
        else:
            assert spot.formula(quoted) == spot.formula(meant), typed
    assert len(refusals) < 600
    assert all("both operators and labels" in refusal for refusal in refusals)


@pytest.mark.parametrize("seed", range(2))
def test_any_text_gives_a_formula_over_known_labels_or_a_refusal(seed):
    draw, names, read = random.Random(seed), ["a", "Gate", "R"], 0
    pieces = [*names * 4, *"FGXUW!&|()" * 2, *"\"'[]{};:*=<>-+^,.0129\\/#\0é", "[]", "<>", "->", "[1:2]", "true"]
    for _ in range(4000):
        text = draw.choice(["", " "]).join(draw.choices(pieces, k=draw.randint(1, 6)))
        try:
            formula = spot_process.parse(quote_names(text, names))
        except (InputError, SyntaxError):
            continue
        read += 1
        assert {each.ap_name() for each in spot.atomic_prop_collect(formula)} <= set(names), text
    assert read > 150
