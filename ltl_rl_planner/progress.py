"""How a long computation says how far it has come, and is cancelled."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

# Called with a stage's name and its fraction done. It may raise, to cancel the training.
Progress = Callable[[str, float], None]

_REPORT_PERIOD = 0.2  # Seconds between reports, while waiting for a job.
_MOST_CORES = 8  # Each takes memory.
_COUNTER = ContextVar[Callable[[float], None]]("counter", default=lambda _: None)


def count_work(states: float) -> None:
    """Count the states of a chain that is being solved. It raises if the work has been cancelled."""
    _COUNTER.get()(states)


@contextmanager
def stage(progress: Progress, name: str, usual: float) -> Iterator[None]:
    """Report the work that is counted within it. The fraction is an estimate: 3/4 when the `usual` work is done."""
    done = 0.0

    def count(work: float) -> None:
        nonlocal done
        done += work
        progress(name, min(0.99, 1 - math.pow(0.25, done / max(usual, 1))))

    token = _COUNTER.set(count)
    try:
        count(0)
        yield
        progress(name, 1.0)
    finally:
        _COUNTER.reset(token)


class Jobs:
    """Work on other cores. Unlike an executor's, its threads do not hold up a Ctrl-C: they end at their next solve."""

    def __init__(self) -> None:
        self._closed, self._work = False, 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True

    def start[T](self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        future = Future[T]()

        def run() -> None:
            _COUNTER.set(self._count)
            try:
                future.set_result(function(*arguments))
            except BaseException as error:  # It is raised again where the result is asked for.
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future

    def result[T](self, future: Future[T]) -> T:
        """Wait for it, and count the jobs' work meanwhile as the caller's."""
        before = self._work
        while not wait([future], _REPORT_PERIOD).done:
            work, before = self._work - before, self._work
            count_work(work)
        return future.result()

    def map[T](self, function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
        """The caller works through a share of the items, and so does a job on each other core."""
        cores = max(1, min(os.cpu_count() or 1, len(items), _MOST_CORES))
        others: list[Future[list[T]]] = [
            self.start(list, map(function, items[core::cores])) for core in range(1, cores)
        ]
        shares = [list(map(function, items[::cores])), *map(self.result, others)]
        return [shares[at % cores][at // cores] for at in range(len(items))]

    def _count(self, work: float) -> None:
        if self._closed:
            raise CancelledError
        self._work += work
