"""Each sentence is read back by a reader of English that knows no LTL, and held against Spot's automaton."""

import random
import re

import pytest
import spot
from testkit.tasks import make_task

from ltl_rl_planner.logic.translate import translate
from ltl_rl_planner.policy.words import Words

NAMES = "a", "b", "c", "low", "photo", "photo_failed", "x"
FORMULAS = [
    "F a",
    "F photo",
    "F low",
    "F(a | !x)",
    "F(a & !low & (b | x))",
    "F(photo & a)",
    "F(a & F(photo & F b))",
    "F(a & (!b U c))",
    "F(a & G !b)",
    "FG a",
    "G a",
    "G !a",
    "G !(a | b)",
    "G !(low & (a | !photo_failed))",
    "!a U b",
    "a W !low",
    "GF a",
    "GF(a & F b)",
    "G(low -> F a)",
    "G(photo -> (a U photo_failed))",
    "G(a -> G !b)",
    "F[0:3s] a",
    "F[0:3s](a & F[0:2s] b)",
    "G[0:2s] !a",
    "F G[0:2s] a",
    "F[0:3s] G[0:1s] a",
    "G F[0:3s] a",
    "G(low -> F[0:2s] a)",
    "G(a -> G[0:2s] !photo)",
]
FACTS = [
    (r"the robot is outside (\w+)|(\w+) is off|(\w+) has not just been done|(\w+) does not hold", "~{}"),
    (r"the robot is in (\w+)|(\w+) is on|(\w+) has just been done|(\w+) holds", "{}"),
    (r"(\w+) has not just failed", "~{}_failed"),
    (r"(\w+) has just failed", "{}_failed"),
]


def fact(text, letter):
    for pattern, meaning in FACTS:
        text = re.sub(pattern, lambda found, meaning=meaning: meaning.format(found[found.lastindex]), text)
    return eval(text.replace("~", "not "), {name: name in letter for name in NAMES})


def obeyed(text, word, now):
    """`word(moment)` is a letter, and a moment is a second. Twenty moments show all that a short lasso has."""

    def span(seconds):
        return range(now, now + (int(seconds) + 1 if seconds else 20))

    def kept(rule, moment):
        if found := re.fullmatch(r"keep out of (.*)", rule):
            return not word(moment) & {*found[1].split(" and ")}
        return (
            rule[8:] in word(moment)
            if rule.startswith("stay in ")
            else fact(rule.removeprefix("see that "), word(moment))
        )

    if found := re.fullmatch(r"(?:again and again|from every moment|whenever (.*?)): (.*)", text):
        return all(obeyed(found[2], word, at) for at in span(None) if not found[1] or fact(found[1], word(at)))
    if found := re.fullmatch(r"from some moment(?: within (\d+) s)?, (.*)", text):
        return any(obeyed(found[2], word, at) for at in span(found[1]))
    if found := re.fullmatch(
        r"(?:(?:reach|do) (\w+)(?: while (.*?))?|get to where (.*?))(?: within (\d+) s)?(?:, then (.*))?", text
    ):
        goal, condition, then = found[1], found[2] or found[3], found[5]
        return any(
            (not goal or goal in word(at))
            and (not condition or fact(condition, word(at)))
            and (not then or obeyed(then, word, at))
            for at in span(found[4])
        )
    if found := re.fullmatch(r"(.*) until (.*), (which must happen|or for ever)", text):
        end = next((at for at in span(None) if fact(found[2], word(at))), None)
        return (end is not None or found[3] == "or for ever") and all(
            kept(found[1], at) for at in range(now, now + 20 if end is None else end)
        )
    found = re.fullmatch(r"(.*) (?:at all times|for (\d+) s)", text)
    return all(kept(found[1], at) for at in span(found[2]))


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    keys = {"signals": {"low": {"on_probability": 0.1}}, "actions": {"photo": {"service": "photo"}}}
    return Words(make_task(tmp_path_factory.mktemp("words"), "F a", ["a b c"], **keys).world)


def sentences(words, formula):
    automaton, understood, _ = translate(formula, NAMES, step_seconds=1)
    return words.task(understood, automaton.propositions)


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_sentence_means_what_its_formula_does(words, formula):
    (sentence,) = sentences(words, formula)
    automaton, draw, seen = spot.translate(formula.replace("s]", "]")), random.Random(0), set()
    for _ in range(120):
        chances = {name: draw.choice([0.05, 0.5, 0.95]) for name in NAMES}
        word = [{name for name in NAMES if draw.random() < chances[name]} for _ in range(draw.randint(1, 7))]
        loop = draw.randrange(len(word))
        letters = [" & ".join("!" * (name not in letter) + name for name in NAMES) for letter in word]
        lasso = spot.parse_word("; ".join([*letters[:loop], f"cycle{{{'; '.join(letters[loop:])}}}"]))
        seen.add(expected := automaton.intersects(lasso.as_automaton()))
        endless = (word[:loop] + word[loop:] * 100).__getitem__
        assert obeyed(sentence[0].lower() + sentence[1:-1], endless, 0) == expected, (sentence, word, loop)
    assert seen == {True, False}


@pytest.mark.parametrize(
    "formula", ["F a | F b", "X a", "F[2s:3s] a", "G F a -> G F b", "F(a & F b & F c)", "G(a <-> b)"]
)
def test_a_part_with_no_pattern_stays_ltl(words, formula):
    assert sorted(sentences(words, f"({formula}) & G !x")) == sorted(
        [f"Satisfy {translate(formula, NAMES, step_seconds=1).understood}.", "See that x does not hold at all times."]
    )


def test_a_label_that_looks_like_an_operator_is_not_guessed_at(words):
    assert words.task("F G U a", ["G", "a"]) == ["Satisfy F G U a."]


def test_a_stage_is_named(words):
    assert words.stage({"a", "low"}, "b", {"low"}) == "after a, heading for b; low is on"
