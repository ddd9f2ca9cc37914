"""Advisory locks on files and folders (flock). The system drops one when its process ends, however that happens."""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError, blame

_claimed: set[tuple[int, int, Path]] = set()  # By which process and thread.


def try_lock(descriptor: int, shared: bool = False) -> bool:
    """False if another holds it. A file system that has no locks, as some network ones, refuses nobody."""
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


@contextmanager
def locked(path: Path, shared: bool = False) -> Iterator[bool]:
    """Whether the lock on an existing file or folder was had. It is held until the block ends."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield try_lock(descriptor, shared)
    finally:
        os.close(descriptor)


@contextmanager
def claim_folder(folder: Path) -> Iterator[None]:
    """Make a folder, and keep other trainings out of it. The holder may claim it again."""
    claim = os.getpid(), threading.get_ident(), folder.resolve()
    if claim in _claimed:
        yield
        return
    with blame(folder):
        if folder.exists() and not (folder.is_dir() and os.access(folder, os.W_OK | os.R_OK)):
            raise InputError("it is not a folder that can be written to")
        folder.mkdir(parents=True, exist_ok=True)
    with locked(folder) as ours:
        if not ours:
            raise InputError(f"{folder}: another training is writing there. Wait for it, or give another folder")
        _claimed.add(claim)
        try:
            yield
        finally:
            _claimed.remove(claim)


@contextmanager
def turn_at(path: Path) -> Iterator[None]:
    """Wait for a turn to read and replace a file. The lock is on a file beside it, since this one is replaced."""
    with blame(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        stream = path.with_name(f".{path.name}.lock").open("a")
    with stream:
        while not try_lock(stream.fileno()):
            time.sleep(0.01)
        yield
