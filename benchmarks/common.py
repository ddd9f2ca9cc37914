"""What the benchmarks share: a fresh process for each measurement, and the rows of the table."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ltl_rl_planner.analysis.metrics import measure


class Row(NamedTuple):
    work: str
    ours: str
    peer: str
    ratio: str

    def __str__(self):
        return f"| {' | '.join(self)} |"


def _with_memory(function, arguments):
    result = function(*arguments)
    # Unlike getrusage, this does not count the parent's memory from before the exec.
    status = Path("/proc/self/status")
    if status.exists():
        return result, int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def isolated(function, *arguments):
    """The function's result and its peak megabytes, from a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_memory, function, arguments).result()


def score(task, choose):
    """The exact figures of any policy, given as a function from arrays of world and automaton states to actions."""
    return measure(
        task.true_product, np.asarray(choose(task.space.world_state, task.space.automaton_state)), task.rewards
    )
