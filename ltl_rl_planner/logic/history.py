"""A task's progress as letters, which any automaton for its formula reads. A state's number is one automaton's."""

from collections.abc import Sequence
from typing import NamedTuple

from .automaton import Automaton, check_rabin
from .bounds import INSTANT


class Letter(NamedTuple):
    labels: tuple[str, ...]
    seconds: float  # That it took, in a task that counts them.


History = Sequence[Letter]


def replay(automaton: Automaton, history: History, step_seconds: float) -> list[tuple[Letter, int]]:
    """The letters as this automaton reads them, in its own steps of time, each with the state that it leads to."""
    run, state, spare = [], automaton.initial, 0.0
    for labels, seconds in history:
        ticks = int((spare := spare + seconds) / step_seconds + 1e-6) if automaton.timed else 0
        spare -= ticks * step_seconds
        for _ in range(ticks or 1):
            letter = automaton.letter(labels if ticks else (*labels, INSTANT))
            state = int(check_rabin(automaton, letter).automaton_state[state])
            run.append((Letter(labels, step_seconds * bool(ticks)), state))
    return run


def state_after(automaton: Automaton, history: History, step_seconds: float) -> int:
    return replay(automaton, history, step_seconds)[-1][1] if history else automaton.initial
