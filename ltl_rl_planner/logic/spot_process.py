"""The process that calls Spot. It reads a JSON request and writes a JSON reply.

Spot cannot be interrupted, and can fill all memory, so it gets a process of its own. See translate.py.
"""

import json
import resource
import sys
from collections.abc import Iterator
from typing import Any

try:
    import spot
    from spot import buddy

    from . import spot_timers as timers
    from .spot_patterns import conjuncts_of, find_patterns
except (ImportError, OSError) as error:  # It is absent, or was built for another machine or Python.
    print(json.dumps({"unavailable": str(error)}))
    sys.exit()

_SHAPE = ("parity min odd", "deterministic", "complete", "state-based")
_MOST_STATES_TO_COMPARE = 400
_SIGNS = {"And": "&", "Or": "|", "Implies": "->", "Equiv": "<->", "Xor": "xor", "Not": "!"}


def build(request: dict[str, Any]) -> dict[str, Any]:
    """Tables for a `formula` or an `hoa` text, or else an `error`, or the limit that it is `past`.

    With `split`, the tables are of the conjuncts that fit no pattern, and the others come as `patterns`.
    """
    conjuncts: dict[str, Any] = {}
    try:
        if "hoa" in request:
            # Spot takes text with no newline for a file's name, or even for a command.
            given = spot.automaton(request["hoa"] + "\n")
            automaton, understood = spot.postprocess(given, *_SHAPE), given.get_name() or "(an automaton)"
        else:
            formula = parse(request["formula"])
            if not formula.is_ltl_formula():
                return {"error": "it is not LTL"}
            if len(spot.atomic_prop_collect(formula)) > request["max_propositions"]:
                return {"past": "max_propositions"}
            understood = _bracketed(formula)  # Translating rewrites the formula in place.
            automaton, conjuncts = _translate(formula, request)
    except MemoryError:
        raise
    except timers.TooLarge:
        return {"past": "max_states"}
    except timers.Refusal as error:
        return {"error": str(error)}
    except Exception as error:  # Its class depends on Spot's version.
        return {"error": f"it cannot be read:\n{str(error).strip()}"}
    for limit, amount in ("max_states", automaton.num_states()), ("max_propositions", len(automaton.ap())):
        if amount > request[limit]:
            return {"past": limit}
    if "formula" in request and automaton.num_states() <= _MOST_STATES_TO_COMPARE and not timers.is_timed(formula):
        _begin_with_a_whole_lap(automaton)
    return {"understood": understood, **_tables(automaton), **conjuncts}


def parse(text: str) -> Any:
    """Infix only. Where that fails, `spot.formula` tries prefix notation, and may make sense of a slip."""
    parsed, errors = spot.parse_infix_psl(text), spot.ostringstream()
    if parsed.format_errors(errors):
        raise SyntaxError(errors.str())
    return spot.formula(parsed.f)


def _translate(formula: Any, request: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The automaton, and with `split`, the patterns that it leaves out."""
    timed, untimed, names = [], formula, list(spot.atomic_prop_collect(formula))
    if timers.is_timed(formula):
        if not request.get("step_seconds"):
            raise timers.Refusal("this world has no clock. Give its bounds in steps, as in F[0:10]")
        if not formula.is_syntactic_stutter_invariant():
            raise timers.Refusal("it counts both moves and seconds. Give every bound in seconds, and leave out X")
        parts = list(conjuncts_of(formula))
        timed = [timers.normal_form(each, request["step_seconds"]) for each in parts if timers.is_timed(each)]
        untimed = spot.formula.And([each for each in parts if not timers.is_timed(each)])
        names = [*(name for name in names if not timers.is_timed(name)), spot.formula.ap(timers.INSTANT)]
    conjuncts: dict[str, Any] = {}
    if request.get("split"):
        *patterns, rest = find_patterns(untimed)
        for node in timed:
            for known, implied in zip(patterns, find_patterns(timers.without_bounds(node)), strict=False):
                known += [chain for chain in implied if chain not in known]
        if any(patterns):
            untimed, conjuncts = spot.formula.And(rest), _in_cubes(patterns, names)
    automaton = spot.translate(untimed, *_SHAPE)
    for node in timed:
        automaton = spot.product(automaton, timers.timer_automaton(node, request["max_states"]))
        if automaton.num_states() > request["max_states"]:
            raise timers.TooLarge
    return spot.postprocess(automaton, *_SHAPE, "low") if timed else automaton, conjuncts


def _in_cubes(patterns: list[Any], names: list[Any]) -> dict[str, Any]:
    """Each goal is its text and its cubes."""
    owner = spot.make_twa_graph()
    bits = {owner.register_ap(name): 1 << bit for bit, name in enumerate(names)}

    def goal(each: Any) -> tuple[str, list[tuple[int, int]]]:
        return _bracketed(each), list(_cubes(spot.formula_to_bdd(each, owner.get_dict(), owner), bits))

    chains = [[list(map(goal, chain)) for chain in kind] for kind in patterns]
    return {"patterns": chains, "all_propositions": [name.ap_name() for name in names]}


def _bracketed(formula: Any, nested: bool = False) -> str:
    """The formula with brackets round every inner binary operator."""
    if formula.is_leaf():
        return {"1": "true", "0": "false"}.get(str(formula)) or formula.ap_name()
    bound = timers.bound_of(formula)
    sign = bound or _SIGNS.get(formula.kindstr(), formula.kindstr())
    operands = [_bracketed(operand, nested=True) for operand in list(formula)[bool(bound) :]]
    if len(operands) == 1:
        return sign + ("" if sign == "!" or operands[0].startswith("(") else " ") + operands[0]
    text = f" {sign} ".join(operands)
    return f"({text})" if nested else text


def _begin_with_a_whole_lap(automaton: Any) -> None:
    """Spot may enter a patrol part-way round, so that `GF a & GF b` ends its first lap without b.

    Where it does, enter at a state of the same language from which every goal is still to come.
    """
    tables = _tables(automaton)
    good = {state for rabin_pair in tables["good"] for state, member in enumerate(rabin_pair) if member}
    partial: set[int] = set()
    for bit in range(len(tables["propositions"])):
        without = {(source, target) for source, _, value, target in tables["edges"] if not value >> bit & 1}
        lasting = good
        while lasting != (lasting := lasting & _leading_to(lasting, without)):
            pass
        if not lasting:  # No endless run does without this proposition.
            partial |= _leading_to(good, without)
    if tables["initial"] not in partial:
        return
    recurrent, language = tables["recurrent"], spot.language_map(automaton)
    entries = {
        language[state]: state for state in range(len(language)) if recurrent[state] and state not in partial | good
    }
    if recurrent[initial := tables["initial"]]:
        automaton.set_init_state(entries.get(language[initial], initial))
    for edge in automaton.edges():
        if recurrent[edge.dst] and not recurrent[edge.src] and edge.dst in partial | good:
            edge.dst = entries.get(language[edge.dst], edge.dst)
    automaton.purge_unreachable_states()


def _leading_to(goals: set[int], edges: set[tuple[int, int]]) -> set[int]:
    """The states with a path of one edge or more to a goal."""
    found: set[int] = set()
    while goals := {source for source, target in edges if target in goals} - found:
        found |= goals
    return found


def _tables(automaton: Any) -> dict[str, Any]:
    states = range(automaton.num_states())
    bits = {automaton.register_ap(name): 1 << bit for bit, name in enumerate(automaton.ap())}
    components = spot.scc_info(automaton)
    components.determine_unknown_acceptance()
    recurrent = [components.is_accepting_scc(components.scc_of(state)) for state in states]

    # The least colour seen for ever decides, and a state with none has the greatest.
    # So each accepting colour is a Rabin pair, whose B holds the rejecting colours below it.
    colours = [min(automaton.state_acc_sets(state).sets(), default=automaton.num_sets()) for state in states]
    accepts = [automaton.acc().accepting(automaton.state_acc_sets(state)) for state in states]
    rabin_pairs = sorted({colours[state] for state in states if accepts[state] and recurrent[state]})
    return {
        "propositions": [name.ap_name() for name in automaton.ap()],
        "initial": automaton.get_init_state_number(),
        "edges": [
            (edge.src, mask, value, edge.dst) for edge in automaton.edges() for mask, value in _cubes(edge.cond, bits)
        ],
        "good": [[colours[state] == rabin_pair and recurrent[state] for state in states] for rabin_pair in rabin_pairs],
        "bad": [[colours[state] < rabin_pair and not accepts[state] for state in states] for rabin_pair in rabin_pairs],
        "deadlock": [not components.is_useful_state(state) for state in states],
        "recurrent": recurrent,
    }


def _cubes(condition: Any, bits: dict[int, int], mask: int = 0, value: int = 0) -> Iterator[tuple[int, int]]:
    """The paths through a decision diagram, as disjoint (mask, value) tests on a letter."""
    if condition == buddy.bddtrue:
        yield mask, value
    elif condition != buddy.bddfalse:
        bit = bits[buddy.bdd_var(condition)]
        yield from _cubes(buddy.bdd_low(condition), bits, mask | bit, value)
        yield from _cubes(buddy.bdd_high(condition), bits, mask | bit, value | bit)


def main() -> None:
    request = json.load(sys.stdin)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (request["max_bytes"],) * 2)
    # Processor time is the same on a busy machine, and its SIGXCPU ends this process even if its parent was killed.
    resource.setrlimit(resource.RLIMIT_CPU, (request["seconds"], request["seconds"] + 1))
    try:
        print(json.dumps(build(request)))
    except MemoryError:
        print(json.dumps({"past": "max_bytes"}))


if __name__ == "__main__":
    main()
