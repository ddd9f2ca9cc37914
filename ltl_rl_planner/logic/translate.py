"""Turn a formula, or an automaton in HOA, into Rabin tables, within limits of time and memory."""

import json
import signal
import subprocess
import sys
from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, suggest
from ..storage.paths import PACKAGE
from .automaton import Automaton
from .bounds import INSTANT, MARK
from .composition import MAX_STATES
from .conjuncts import Conjuncts, Goal, Response, flatten
from .syntax import quote_names

LIMITS = {"max_states": MAX_STATES, "max_propositions": 62, "max_bytes": 900 * 2**20, "seconds": 8}
_LIMITS_IN_WORDS = {
    "max_states": f"{LIMITS['max_states']:,} states",
    "max_propositions": f"{LIMITS['max_propositions']} propositions",
    "max_bytes": f"{LIMITS['max_bytes'] // 2**20} MB to build",
    "seconds": f"{LIMITS['seconds']} s of processor time to build",
}


class Translation(NamedTuple):
    automaton: Automaton  # With `conjuncts`, that of their rest alone.
    understood: str  # The formula as it was read, with its brackets.
    conjuncts: Conjuncts | None = None


def translate(formula: str, names: Collection[str], split: bool = False, step_seconds: float = 0.0) -> Translation:
    """Translate LTL over the given propositions. With `split`, Spot leaves out its patrols, errands and responses."""
    quoted = quote_names(formula, names)
    return _ask_spot("formula", quoted, split, step_seconds * (MARK in quoted))


def read_hoa(text: str, names: Collection[str]) -> Translation:
    """Read an automaton with any acceptance condition, and make it deterministic if it is not."""
    translation = _ask_spot("hoa", text)
    for name in translation.automaton.propositions:
        if name not in (*names, INSTANT):
            raise InputError(f"nothing in the world is labelled '{name}'. {suggest(name, names)}")
    return translation


def from_tables(tables: dict[str, Any]) -> Automaton:
    """The automaton in a reply of spot_process.build."""
    states = len(tables["deadlock"])
    good = np.array(tables["good"], bool).reshape(-1, states)
    return Automaton(
        propositions=tuple(tables["propositions"]),
        initial=tables["initial"],
        edges=np.array(tables["edges"], np.int64),
        good=good,
        bad=np.array(tables["bad"], bool).reshape(-1, states),
        deadlock=np.array(tables["deadlock"], bool),
        recurrent=np.array(tables["recurrent"], bool),
        lap=np.logical_or.reduce(good),
    )


@lru_cache(maxsize=8)
def _ask_spot(kind: str, text: str, split: bool = False, step_seconds: float = 0.0) -> Translation:
    reply = _run_spot({kind: text, "split": split, "step_seconds": step_seconds})
    if "unavailable" in reply:
        raise InputError(
            f"reading it needs Spot, which cannot be loaded ({reply['unavailable']}). Under Python 3.12 or 3.13 "
            "on x86-64, run `pip install spottl`; elsewhere, install conda-forge's `spot`. Or train on another "
            "machine, and give its policy"
        )
    if "past" in reply:
        limit = _LIMITS_IN_WORDS[reply["past"]]
        hint = (
            f"shorten its bounds, which count steps of {step_seconds:g} s"
            if step_seconds
            else "fix the order of its goals"
        )
        raise InputError(f"its automaton is past the limit of {limit}. Split the task, or {hint}")
    if "error" in reply:
        raise InputError(reply["error"])
    return Translation(automaton := from_tables(reply), reply["understood"], conjuncts_in(reply, automaton))


def conjuncts_in(reply: dict[str, Any], rest: Automaton) -> Conjuncts | None:
    if "patterns" not in reply:
        return None
    patrols, errands, responses = (
        tuple(tuple(Goal(name, tuple(map(tuple, cubes))) for name, cubes in chain) for chain in kind)
        for kind in reply["patterns"]
    )
    # The patrol already meets a response whose goals are all its own.
    duties = tuple(Response(chain[0], chain[1:]) for chain in responses if not {*chain[1:]} <= {*flatten(patrols)})
    return Conjuncts(
        tuple(reply["all_propositions"]), rest, patrols, errands, duties, flatten(patrols), bool(duties and not patrols)
    )


def _run_spot(request: dict[str, Any]) -> dict[str, Any]:
    command = [sys.executable, "-m", f"{__package__}.spot_process"]
    # In that folder it finds this very package, and none of the user's own files.
    process = subprocess.run(
        command, input=json.dumps(request | LIMITS), capture_output=True, text=True, cwd=PACKAGE.parent
    )
    code, errors = process.returncode, process.stderr
    if code == 0:
        return json.loads(process.stdout)
    if code == -signal.SIGXCPU:
        return {"past": "seconds"}
    # Where memory runs out in Spot's C++, it aborts or crashes.
    if "memory" in errors.lower() or code in (-signal.SIGABRT, -signal.SIGSEGV):
        return {"past": "max_bytes"}
    if code < 0:
        raise InputError(f"Spot was ended by {signal.Signals(-code).name} before it had built the automaton")
    raise RuntimeError(f"Spot failed:\n{errors}")
