"""Write an automaton in the Hanoi Omega-Automata format."""

import numpy as np

from .automaton import Automaton


def to_hoa(automaton: Automaton, name: str) -> str:
    """The automaton with its own state numbers and Rabin pairs, which a policy's memory refers to."""
    rabin_pairs, propositions = len(automaton.good), automaton.propositions
    condition = " | ".join(f"(Fin({2 * pair}) & Inf({2 * pair + 1}))" for pair in range(rabin_pairs))
    lines = [
        "HOA: v1",
        f"name: {_quoted(name)}",
        f"States: {automaton.states}",
        f"Start: {automaton.initial}",
        " ".join([f"AP: {len(propositions)}", *map(_quoted, propositions)]),
        f"acc-name: Rabin {rabin_pairs}",
        f"Acceptance: {2 * rabin_pairs} {condition or 'f'}",
        "properties: trans-labels explicit-labels state-acc complete deterministic",
        "--BODY--",
    ]
    marks = np.stack([automaton.bad, automaton.good], axis=1).reshape(2 * rabin_pairs, automaton.states)
    for state in range(automaton.states):
        sets = " ".join(map(str, np.flatnonzero(marks[:, state])))
        lines.append(f"State: {state} {{{sets}}}" if sets else f"State: {state}")
        for _, mask, value, target in automaton.edges[automaton.edges[:, 0] == state].tolist():
            tested = [bit for bit in range(len(propositions)) if mask >> bit & 1]
            guard = "&".join(f"{bit}" if value >> bit & 1 else f"!{bit}" for bit in tested)
            lines.append(f"[{guard or 't'}] {target}")
    return "\n".join([*lines, "--END--", ""])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
