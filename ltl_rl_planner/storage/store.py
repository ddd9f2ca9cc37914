"""The folder in which the nodes keep what outlives them: above all, policies to use again."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .locks import locked
from .paths import expand

MAX_MEGABYTES = 1000
_ENTRY = re.compile(r"[0-9a-f]{20}-[0-9a-f]{20}")  # Nothing else is ever removed, so a logbook never is.
_IN_USE = ".in_use"  # Each user of an entry holds a shared lock on this file.


def home(store: str) -> Path:
    return Path(store) if store else expand(os.environ.get("ROS_HOME") or "~/.ros") / "ltl_rl_planner"


def entry_for(store: str, task_fingerprint: str, settings_fingerprint: str) -> Path:
    """Each task and way of training has its own folder, so that no run overwrites another's policy."""
    return home(store) / f"{task_fingerprint}-{settings_fingerprint}"


@contextmanager
def in_use(folder: Path) -> Iterator[None]:
    """Keep an entry from being pruned, and mark it as the most recently used. There need be no such entry."""
    with ExitStack() as stack:
        with suppress(OSError):
            (folder / _IN_USE).touch()
            stack.enter_context(locked(folder / _IN_USE, shared=True))
        yield


def prune(store: str, megabytes: float) -> None:
    """Remove the least recently used entries until the rest fit. Those in use stay, even if they do not fit."""
    entries = []
    for folder in home(store).glob("*-*"):
        if _ENTRY.fullmatch(folder.name):
            with suppress(OSError, ValueError):  # Another trainer is removing it.
                files = [path.stat() for path in [folder, *folder.rglob("*")]]
                entries.append((max(file.st_mtime for file in files), sum(file.st_size for file in files), folder))
    excess = sum(size for _, size, _ in entries) - megabytes * 1e6
    for _, size, folder in sorted(entries):
        if excess <= 0:
            return
        with suppress(OSError):
            os.close(os.open(folder / _IN_USE, os.O_CREAT, 0o666))
            with locked(folder / _IN_USE) as unused:
                if unused:
                    shutil.rmtree(folder)
                    excess -= size
