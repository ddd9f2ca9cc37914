"""The folder in which the nodes keep what outlives them: above all, policies to use again."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .errors import blame
from .policy import Policy
from .world.experience import Experience

if TYPE_CHECKING:
    from .task.task import Task


class Saved(NamedTuple):
    policy: Policy
    experience: Experience
    verdict: str


def home(store: str) -> Path:
    return Path(store) if store else Path(os.environ.get("ROS_HOME") or "~/.ros", "ltl_rl_planner").expanduser()


def folder_for(task: "Task", store: str) -> Path:
    """Each task and way of training has its own, so that no run overwrites another's policy."""
    return home(store) / f"{task.fingerprint}-{task.settings_fingerprint}"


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
