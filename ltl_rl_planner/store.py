"""The folder in which the nodes keep what outlives them: above all, policies to use again."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .errors import blame
from .locks import locked
from .paths import expand
from .policy import Policy
from .world.experience import Experience

if TYPE_CHECKING:
    from .task.task import Task

MAX_MEGABYTES = 1000
_ENTRY = re.compile(r"[0-9a-f]{20}-[0-9a-f]{20}")  # Nothing else is ever removed, so a logbook never is.
_IN_USE = ".in_use"  # Each user of an entry holds a shared lock on this file.


class Saved(NamedTuple):
    policy: Policy
    experience: Experience
    verdict: str


def home(store: str) -> Path:
    return Path(store) if store else expand(os.environ.get("ROS_HOME") or "~/.ros") / "ltl_rl_planner"


def folder_for(subject: "Task | Policy", store: str) -> Path:
    """Each task and way of training has its own, so that no run overwrites another's policy."""
    task = subject.task_fingerprint if isinstance(subject, Policy) else subject.fingerprint
    return home(store) / f"{task}-{subject.settings_fingerprint}"


def find_saved(task: "Task", folder: Path) -> Saved | None:
    """None if there is no policy, or one that falls short."""
    with blame(folder):
        if not (folder / "policy.npz").exists():
            return None
        policy = Policy.load(folder / "policy.npz")
        task.require_own(policy)
        experience = Experience.load(folder / "experience.npz", task.world)
        verdict = (folder / "verdict.txt").read_text("utf-8", "replace").strip()
    return None if policy.shortfall else Saved(policy, experience, verdict)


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
