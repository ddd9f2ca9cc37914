"""Bounds in seconds, against the textbook semantics on ultimately periodic words."""

import random
from functools import cache

import pytest

from ltl_rl_planner import InputError
from ltl_rl_planner.logic.bounds import INSTANT
from ltl_rl_planner.logic.composition import compose
from ltl_rl_planner.logic.history import Letter, state_after
from ltl_rl_planner.logic.translate import translate

A, B = ("a",), ("b",)
TREES = {
    "G(a -> F[0:3s] b)": ("G", ("|", ("!", A), ("F", B, 0, 3))),
    "G(a -> F[2s:3s] b)": ("G", ("|", ("!", A), ("F", B, 2, 3))),
    "G(a -> G[0:2s] !b)": ("G", ("|", ("!", A), ("G", ("!", B), 0, 2))),
    "GF G[0:2s] a & GF b": ("&", ("G", ("F", ("G", A, 0, 2))), ("G", ("F", B))),
    "G(a -> F G[0:1s] b)": ("G", ("|", ("!", A), ("F", ("G", B, 0, 1)))),
    "F[0:2s](a & F[1:2s] b)": ("F", ("&", A, ("F", B, 1, 2)), 0, 2),
    "!F[0:2s] a | F b": ("|", ("!", ("F", A, 0, 2)), ("F", B)),
    "G F[0:2s] a & G F[0:4s] b": ("&", ("G", ("F", A, 0, 2)), ("G", ("F", B, 0, 4))),
    "!(a U G[0:1s] b)": ("!", ("U", A, ("G", B, 0, 1))),
}


def holds(tree, word, loop):
    def at(position):
        return position if position < len(word) else loop + (position - loop) % (len(word) - loop)

    @cache
    def true(node, position):
        kind, *parts = node
        if kind in "FG":
            window = range(parts[1], parts[2] + 1) if parts[1:] else range(len(word))
            return (any if kind == "F" else all)(true(parts[0], at(position + each)) for each in window)
        if kind == "U":
            later = [at(position + each) for each in range(len(word))]
            return any(
                true(parts[1], end) and all(true(parts[0], each) for each in later[:count])
                for count, end in enumerate(later)
            )
        values = [true(each, position) for each in parts]
        return {"!": not any(values), "&": all(values), "|": any(values)}.get(kind, kind in word[position])

    return true(tree, 0)


def accepts(automaton, word, loop):
    state, visited = automaton.initial, []
    for labels in word[:loop] + word[loop:] * 2 * automaton.states:
        visited.append(state := automaton.successors(automaton.letter(labels))[state])
    cycle = visited[-len(word[loop:]) * automaton.states :]
    return bool((automaton.good[:, cycle].any(axis=1) & ~automaton.bad[:, cycle].any(axis=1)).any())


def automaton_of(formula, step=1.0):
    whole, _, conjuncts = translate(formula, ["a", "b"], split=True, step_seconds=step)
    return compose(conjuncts) if conjuncts else whole


@pytest.mark.parametrize("formula", TREES)
def test_the_automaton_accepts_the_words_that_satisfy_the_formula(formula):
    automaton, draw, seen = automaton_of(formula), random.Random(0), set()
    for _ in range(150):
        word = draw.choices(["", "a", "b", "ab"], [draw.random() ** 2 for _ in range(4)], k=draw.randint(1, 8))
        loop = draw.randrange(len(word))
        seen.add(expected := holds(TREES[formula], word, loop))
        assert accepts(automaton, [set(each) for each in word], loop) == expected, (word, loop)
    assert seen == {True, False}


def ticks_until(automaton, labels, is_over):
    state = automaton.successors(automaton.letter(labels))[automaton.initial]
    for ticks in range(1, 1000):
        state = automaton.successors(automaton.letter([*labels, INSTANT]))[state]
        if is_over[state := automaton.successors(automaton.letter(labels))[state]]:
            return ticks


@pytest.mark.parametrize(("step", "deadline", "wait"), [(1.25, 48, 48), (0.7, 85, 86), (0.25, 240, 240)])
def test_a_minute_is_a_minute_on_the_safe_side_whatever_the_step(step, deadline, wait):
    late, waited = automaton_of("G(a -> F[0:1min] b)", step), automaton_of("F G[0:60 s] a", step)
    assert ticks_until(late, ["a"], late.deadlock) == deadline
    assert ticks_until(waited, ["a"], waited.lap) == wait


def test_progress_carries_over_to_another_length_of_step():
    fine, history = automaton_of("G(a -> F[0:10s] b)", 0.5), [Letter(("a",), 0.0), *[Letter((), 2.0)] * 3]
    state = state_after(fine, history, 0.5)
    for _ in range(8):
        assert not fine.deadlock[state]
        state = fine.successors(0)[state]
    assert fine.deadlock[state]


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("F[60s] a", "Give both ends"),
        ("F[0:60sec] a", "in s, min or h"),
        ("F[9s:3s] a", "ends before it begins"),
        ("a U[0:5s] b", "only F and G"),
        ("F[0:5s] a & X b", "both moves and seconds"),
        ("F(G a & F[0:5s] b)", "Split it"),
        ("G(a -> F[0:9h] b)", "limit of 5,000 states"),
        ("F[0:5s]", "cannot be read"),
    ],
)
def test_a_bound_that_cannot_be_kept_to_is_refused(formula, words):
    with pytest.raises(InputError, match=words):
        automaton_of(formula)
