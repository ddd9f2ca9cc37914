"""What a real robot's planner leaves on disk, so that the next one cannot forget a violation or a task in hand."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..errors import InputError, blame
from ..files import write_atomically
from .mission import Standing


class Logbook:
    """One line of text: the state that a restarted planner is to be in, and why. No file means nothing to tell."""

    def __init__(self, path: Path, on_error: Callable[[str], object]) -> None:
        self._path, self._on_error = path, on_error
        self._writer = ThreadPoolExecutor(1)  # A slow disk must not hold up the robot.
        self.entry: Standing | None = None
        with blame(path):
            if path.exists():
                state, _, reason = path.read_text("utf-8", "replace").strip().partition(": ")
                self.entry = state, reason

    def note(self, entry: Standing | None) -> None:
        if entry != self.entry:
            self.entry = entry
            self._writer.submit(self._write, entry)

    def close(self) -> None:
        self._writer.shutdown()

    def _write(self, entry: Standing | None) -> None:
        try:
            if entry:
                write_atomically(self._path, ": ".join(entry).encode() + b"\n")
            else:
                with blame(self._path):
                    self._path.unlink(missing_ok=True)
        except InputError as error:
            self._on_error(f"The next planner will not know how this run ended: {error}")
