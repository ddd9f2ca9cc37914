"""What a real robot's planner leaves on disk, so that the next one cannot forget a violation or a task in hand."""

import os
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ..errors import InputError, blame
from ..storage.files import write_atomically
from ..storage.locks import try_lock
from .reasons import Cause, Reason
from .restarts import FAULT, WAITING, Progress, RestartRecord

_SIZE = 4096  # Bytes. The line is padded to this and rewritten in place, so a disk that fills up later still takes it.
_CLEAR, _RESUMABLE = "clear", "resumable"


class Logbook:
    """A write-ahead log of one line: the state that a restarted planner is to be in, and why.

    The progress of a task in hand is in a file beside it, which is written first.
    One planner holds it at a time. Another neither reads nor writes it until the first has ended.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._progress_path, self.held = path, path.with_suffix(".progress.json"), False
        self._progress = TypeAdapter(Progress)
        self._writer = ThreadPoolExecutor(1)  # A slow disk must not hold up a stop.
        self._record: RestartRecord | None = None
        self._writing: Future[None] | None = None
        self._failure: Reason | None = None
        with blame(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)

    def take_over(self) -> RestartRecord | None:
        """Try to become its holder. On success it gives what the last planner left, if anything."""
        if self.held or not try_lock(self._descriptor):
            return None
        with blame(self._path):
            line = os.pread(self._descriptor, _SIZE, 0).decode("utf-8", "replace").strip()
        state, _, text = line.partition(": ")
        self.held, self._record = True, None if line in ("", _CLEAR) else RestartRecord(state, text)
        if state == _RESUMABLE:
            try:
                self._record = RestartRecord(
                    WAITING, text, self._progress.validate_json(self._progress_path.read_bytes())
                )
            except (OSError, ValidationError):
                self._record = RestartRecord(
                    FAULT, f"{self._progress_path} is gone or damaged, so the last run's end is unknown; call `reset`"
                )
        self._begin_writing()  # This claims the room on the disk.
        return self._record

    @property
    def fault(self) -> Reason | None:
        if not self.held:
            return Reason(Cause.NODE_DUPLICATED, "a second planner is running for this robot. End one")
        return self._failure

    def note(self, record: RestartRecord | None) -> None:
        """Write in the background. Call it often, since it also tries again after a failure."""
        failed = self._failure and self._writing and self._writing.done()
        if self.held and (record != self._record or failed):
            self._record = record
            self._begin_writing()

    def commit(self, record: RestartRecord) -> Reason | None:
        """Write, and wait until it is on the disk."""
        if self.held:
            self._record = record
            self._begin_writing().result()
        return self.fault

    def close(self) -> None:
        self._writer.shutdown()
        os.close(self._descriptor)

    def _begin_writing(self) -> Future[None]:
        self._writing = self._writer.submit(self._write, self._record)
        return self._writing

    def _write(self, record: RestartRecord | None) -> None:
        """Without the progress, a task in hand needs a reset. So removing it latches a stop even if no write works."""
        line = f"{_RESUMABLE if record.progress else record.state}: {record.text}" if record else _CLEAR
        try:
            if record and record.progress:
                if not self._path.parent.is_dir():
                    raise InputError("its folder is gone")
                write_atomically(self._progress_path, self._progress.dump_json(record.progress))
            else:
                self._progress_path.unlink(missing_ok=True)
            # By name, so that a folder that was removed or unmounted is noticed.
            with os.fdopen(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as stream:
                stream.write(line.encode()[: _SIZE - 1].ljust(_SIZE - 1) + b"\n")
                stream.flush()
                os.fsync(stream.fileno())
            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)  # A new file's name is not safe from a power cut until then.
            finally:
                os.close(folder)
        except (OSError, InputError) as error:
            cause = str(error).rpartition(": ")[2] if isinstance(error, InputError) else error.strerror
            text = f"the logbook {self._path} cannot be written ({cause}), so a violation could be forgotten"
            self._failure = Reason(Cause.LOGBOOK_FAILED, text)
        else:
            self._failure = None
