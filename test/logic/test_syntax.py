import pytest
import spot

from ltl_rl_planner.errors import InputError
from ltl_rl_planner.logic.syntax import quote_names
from ltl_rl_planner.logic.translate import translate


@pytest.mark.parametrize(
    ("typed", "names", "meant"),
    [
        ("G !Forklift", "Forklift", 'G !"Forklift"'),
        ("GFGate & FXray", "Gate Xray", 'GF "Gate" & F "Xray"'),
        ("GFa & XXb", "a b", "GF a & XX b"),
        ("F R & G !X", "R X", 'F "R" & G !"X"'),
        ("F F", "F", 'F "F"'),
        ("!H U G", "G H", '!"H" U "G"'),
        ("G F G & G !F", "G F", 'GF "G" & G !"F"'),
        ("R R U", "R U", '"R" R "U"'),
        ('G "G"', "G", 'G "G"'),
        ("[]<>a && []!b", "a b", "GF a & G !b"),
        ("[] (a -> <> b) || a <-> b", "a b", "(G(a -> F b) | a) <-> b"),
        ("◇(A ∧ ◇T) ∧ □¬C", "A T C", 'F("A" & F "T") & G !"C"'),
        ("□(a → ○b)", "a b", "G(a -> X b)"),
        (r"F a /\ (b \/ a)", "a b", "F a & (b | a)"),
        ("F[1:2] a", "a", "X a | XX a"),
        ("F küche & G True", "küche", 'F "küche"'),
        ("F on & G !N", "on N", 'F "on" & G !"N"'),
    ],
)
def test_a_formula_is_read_as_meant(typed, names, meant):
    assert spot.are_equivalent(spot.formula(quote_names(typed, names.split())), spot.formula(meant))


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("F chrager", "Did you mean 'charger'"),
        ("F Charger", "Did you mean 'charger'"),
        ("F charger and G !lane", "Write &"),
        ("F (charger", "cannot be read"),
        ("F charger lane", "cannot be read"),
        ("& F charger G lane", "prefix notation"),
        ("G F i charger F lane", "prefix notation"),
        ("U ! lane charger", "prefix notation"),
        ("X [] & charger", "cannot be read"),
        ("F .", r"labelled '\.'"),
        ("{charger;lane}", "not LTL"),
        ("F " * 6000, "limit of 10,000 characters"),
    ],
)
def test_a_bad_formula_is_refused_with_its_cause(typed, message):
    with pytest.raises(InputError, match=message):
        translate(typed, ["charger", "lane"])


def test_the_echo_shows_the_brackets():
    echo = translate("GF a & G !lane & low -> F charger", ["a", "lane", "low", "charger"]).understood
    assert echo == "(low & G F a & G !lane) -> F charger"
