import numpy as np
import pytest
import spot
from testkit.tasks import random_formula

from ltl_rl_planner.errors import InputError
from ltl_rl_planner.logic import spot_process, translate
from ltl_rl_planner.logic.automaton import check_rabin
from ltl_rl_planner.logic.hoa import to_hoa

NAMES = ("a", "b", "c")


def build(formula):
    return translate.from_tables(spot_process.build({"formula": formula, **translate.LIMITS}))


def spot_word(prefix, cycle):
    def letters(part):
        return [" & ".join(name if name in labels else f"!{name}" for name in NAMES) for labels in part]

    return spot.parse_word("; ".join([*letters(prefix), f"cycle{{{'; '.join(letters(cycle))}}}"])).as_automaton()


def run(automaton, prefix, cycle):
    """Whether CheckRabin accepts the lasso word, and whether it met a violation."""
    state, visited = automaton.initial, []
    for labels in [*prefix, *cycle * (2 * automaton.states)]:
        outcome = check_rabin(automaton, automaton.letter(labels))
        if outcome.violated[state]:
            return False, True
        state = outcome.automaton_state[state]
        visited.append(state)
    for_ever = visited[-len(cycle) * automaton.states :]
    return (automaton.good[:, for_ever].any(1) & ~automaton.bad[:, for_ever].any(1)).any(), False


def test_check_rabin_agrees_with_spot_on_random_formulas_and_lasso_words():
    random, verdicts, several_pairs = np.random.default_rng(0), [], 0
    for number in range(240):
        parts = [random_formula(random, 2, NAMES) for _ in range(3)]
        formula = random_formula(random, 4, NAMES) if number % 3 else "(GF {} -> GF {}) & F {}".format(*parts)
        automaton, reference = build(formula), spot.translate(formula)
        several_pairs += len(automaton.good) > 1
        for _ in range(8):
            prefix, cycle = (
                [{name for name in NAMES if random.random() < 0.5} for _ in range(random.integers(least, 4))]
                for least in (0, 1)
            )
            verdicts.append(run(automaton, prefix, cycle)[0])
            assert verdicts[-1] == reference.intersects(spot_word(prefix, cycle)), (formula, prefix, cycle)
    assert 0.2 < np.mean(verdicts) < 0.8
    assert several_pairs >= 10


def test_a_deadlock_is_reported_and_then_rolled_back():
    automaton = build("F(a & F b) & G !c")
    after_a = check_rabin(automaton, automaton.letter({"a"})).automaton_state[automaton.initial]
    on_c = check_rabin(automaton, automaton.letter({"c"}))
    assert after_a != automaton.initial
    assert on_c.violated[after_a]
    assert on_c.automaton_state[after_a] == after_a
    assert check_rabin(automaton, automaton.letter({"b"})).accepted[after_a]


def test_a_violation_rolled_back_into_an_accepting_state_is_no_lap():
    automaton = build("GF a & G !c")
    at_a = check_rabin(automaton, automaton.letter({"a"})).automaton_state[automaton.initial]
    assert not check_rabin(automaton, automaton.letter({"c"})).accepted[at_a]


@pytest.mark.parametrize("formula", ["F(a & F b) & G !c", "(GF a -> GF b) & G !c", "FG a | FG b", "1", "0"])
def test_exported_hoa_has_the_formulas_language_and_reads_back(formula):
    text = to_hoa(build(formula), 'a "name"')
    assert spot.are_equivalent(spot.automaton(text), spot.formula(formula))
    assert spot.are_equivalent(spot.automaton(to_hoa(translate.read_hoa(text, NAMES).automaton, "")), formula)


def test_a_nondeterministic_hoa_is_made_deterministic():
    text = spot.translate("FG a & GF b", "buchi").to_str("hoa")
    assert spot.are_equivalent(spot.automaton(to_hoa(translate.read_hoa(text, NAMES).automaton, "")), "FG a & GF b")


def test_hoa_text_is_never_run_as_a_command(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        translate.read_hoa(f"touch {tmp_path}/ran |", NAMES)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("formula", "forbidden"),
    [("F a & G !c", {"c"}), ("!c U a", {"c"}), ("G(a -> F b)", set()), ("(!a U b) & GF a & G !c", {"c"})],
)
def test_it_knows_which_labels_are_only_ever_forbidden(formula, forbidden):
    assert set(translate.translate(formula, NAMES).automaton.forbidden(NAMES)) == forbidden
