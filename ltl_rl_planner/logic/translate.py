"""Turn a formula, or an automaton in HOA, into Rabin tables, within limits of time and memory."""

import json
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


class Translation(NamedTuple):
    automaton: Automaton
    understood: str  # The formula as it was read, with its brackets.
    forbidden: tuple[str, ...]  # The propositions that it only ever forbids.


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
    """A refusal is not cached, since a busy machine can cause one."""
    reply = _run_spot(kind, text)
    if "too_large" in reply:
        raise InputError(
            "its automaton is past the limit of {max_states:,} states, {max_propositions} propositions, or "
            "{seconds} s and {megabytes} MB to build. Split the task, or fix the order of its goals".format(
                **LIMITS, megabytes=LIMITS["max_bytes"] // 2**20
            )
        )
    if "error" in reply:
        raise InputError(reply["error"])
    return Translation(from_tables(reply), reply["understood"], tuple(reply["forbidden"]))


def _run_spot(kind: str, text: str) -> dict[str, Any]:
    command = [sys.executable, str(Path(__file__).with_name("spot_process.py"))]
    request = json.dumps({kind: text, **LIMITS})
    try:
        process = subprocess.run(command, input=request, capture_output=True, text=True, timeout=LIMITS["seconds"])
    except subprocess.TimeoutExpired:
        return {"too_large": True}
    if "ModuleNotFoundError" in process.stderr:
        raise InputError("reading it needs Spot. Run `pip install spottl`, or install conda-forge's spot")
    if process.returncode == 1 and "Traceback" in process.stderr and "MemoryError" not in process.stderr:
        raise RuntimeError(f"Spot failed:\n{process.stderr}")
    return json.loads(process.stdout) if process.returncode == 0 else {"too_large": True}
