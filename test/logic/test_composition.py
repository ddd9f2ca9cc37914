"""The composed automaton has the formula's language, by Spot's own translation, in whatever order."""

from dataclasses import replace

import numpy as np
import spot
from testkit.tasks import random_formula

from ltl_rl_planner.logic import spot_process, translate
from ltl_rl_planner.logic.composition import compose
from ltl_rl_planner.logic.hoa import to_hoa

GOALS = ["a", "b", "c", "!a", "(a & !b)", "(b | c)"]
PATTERNS = [
    "GF {}",
    "GF({} & F({} & F {}))",
    "G(F {} & F {})",
    "GF({} & X F {})",
    "GF({} & F {} & F {})",
    "F {}",
    "F({} & F {})",
    "G({} -> F {})",
    "G({} -> F({} & F {}))",
    "G(!{} | F({} & F({} & F {})))",
    "G({} -> X F {})",
    "FG {}",
    "(GF {} -> GF {})",
]


def conjuncts_of(formula):
    reply = spot_process.build({"formula": formula, "split": True, **translate.LIMITS})
    return translate.conjuncts_in(reply, translate.from_tables(reply))


def as_spot(automaton):
    return spot.automaton(to_hoa(automaton, ""))


def test_random_conjunctions_keep_their_language_and_their_deadlocks():
    random, composed = np.random.default_rng(0), 0
    for _ in range(150):
        parts = [each.format(*random.choice(GOALS, 4)) for each in random.choice(PATTERNS, random.integers(1, 4))]
        formula = " & ".join(parts + [random_formula(random, 2, "abc")] * (random.random() < 0.4))
        if conjuncts := conjuncts_of(formula):
            order = tuple(conjuncts.patrol_order[at] for at in random.permutation(len(conjuncts.patrol_order)))
            automaton, composed = compose(replace(conjuncts, patrol_order=order)), composed + 1
            assert spot.are_equivalent(as_spot(automaton), spot.formula(formula)), formula
            for state in random.integers(automaton.states, size=3):
                assert as_spot(replace(automaton, initial=state)).is_empty() == automaton.deadlock[state], formula
    assert composed > 120


def test_the_stricter_tasks_imply_the_formula():
    formula = "F(a & F b) & F c & G(a -> F(c & F b)) & GF a"
    stricter = conjuncts_of(formula).with_errands_in_order().with_responses_as_patrols()
    assert spot.contains(spot.formula(formula), as_spot(compose(stricter)))
