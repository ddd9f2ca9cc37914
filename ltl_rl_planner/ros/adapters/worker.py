"""Long work in a thread of its own, so that a node goes on answering."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from ..task_node import HEARTBEAT, TaskNode

WhenDone = Callable[[Future[Any]], object]


class Cancelled(Exception):
    pass


class Worker:
    """One job runs at a time. Its `when_done` is called in the node's own thread."""

    def __init__(self, node: TaskNode) -> None:
        self._thread, self._cancelled = ThreadPoolExecutor(1), threading.Event()
        self._job: tuple[Future[Any], WhenDone] | None = None
        node.every(HEARTBEAT / 2, self._collect)

    @property
    def busy(self) -> bool:
        return self._job is not None

    def begin(self, job: Callable[[], object], when_done: WhenDone) -> None:
        self._cancelled.clear()
        self._job = self._thread.submit(job), when_done

    def cancel(self) -> None:
        self._cancelled.set()

    def check_cancelled(self) -> None:
        """For the job to call, often."""
        if self._cancelled.is_set():
            raise Cancelled

    def close(self) -> None:
        self.cancel()
        self._thread.shutdown()

    def _collect(self) -> None:
        if self._job and self._job[0].done():
            (job, when_done), self._job = self._job, None
            when_done(job)
