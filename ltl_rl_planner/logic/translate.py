"""Turn a formula, or an automaton in HOA, into Rabin tables, within limits of time and memory."""

import json
import signal
import subprocess
import sys
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, suggest
from .automaton import Automaton
from .syntax import quote_names

LIMITS = {"max_states": 5_000, "max_propositions": 62, "max_bytes": 900 * 2**20, "seconds": 8}
_LIMITS_IN_WORDS = {
    "max_states": f"{LIMITS['max_states']:,} states",
    "max_propositions": f"{LIMITS['max_propositions']} propositions",
    "max_bytes": f"{LIMITS['max_bytes'] // 2**20} MB to build",
    "seconds": f"{LIMITS['seconds']} s of processor time to build",
}


class Translation(NamedTuple):
    automaton: Automaton
    understood: str  # The formula as it was read, with its brackets.


def translate(formula: str, names: Collection[str]) -> Translation:
    """Translate LTL over the given propositions."""
    return _ask_spot("formula", quote_names(formula, names))


def read_hoa(text: str, names: Collection[str]) -> Translation:
    """Read an automaton with any acceptance condition, and make it deterministic if it is not."""
    translation = _ask_spot("hoa", text)
    for name in translation.automaton.propositions:
        if name not in names:
            raise InputError(f"nothing in the world is labelled '{name}'. {suggest(name, names)}")
    return translation


def from_tables(tables: dict[str, Any]) -> Automaton:
    """The automaton in a reply of spot_process.build."""
    states = len(tables["deadlock"])
    return Automaton(
        propositions=tuple(tables["propositions"]),
        initial=tables["initial"],
        edges=np.array(tables["edges"], np.int64),
        good=np.array(tables["good"], bool).reshape(-1, states),
        bad=np.array(tables["bad"], bool).reshape(-1, states),
        deadlock=np.array(tables["deadlock"], bool),
        recurrent=np.array(tables["recurrent"], bool),
    )


@lru_cache(maxsize=8)
def _ask_spot(kind: str, text: str) -> Translation:
    reply = _run_spot(kind, text)
    if "unavailable" in reply:
        raise InputError(
            f"reading it needs Spot, which cannot be loaded ({reply['unavailable']}). On x86-64, run `pip install "
            "spottl`; elsewhere, install conda-forge's `spot`. Or train on another machine, and give its policy"
        )
    if "past" in reply:
        limit = _LIMITS_IN_WORDS[reply["past"]]
        raise InputError(f"its automaton is past the limit of {limit}. Split the task, or fix the order of its goals")
    if "error" in reply:
        raise InputError(reply["error"])
    return Translation(from_tables(reply), reply["understood"])


def _run_spot(kind: str, text: str) -> dict[str, Any]:
    command = [sys.executable, str(Path(__file__).with_name("spot_process.py"))]
    process = subprocess.run(command, input=json.dumps({kind: text, **LIMITS}), capture_output=True, text=True)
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
