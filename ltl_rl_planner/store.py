"""The folder in which the trainer keeps its policies, to use them again."""

import os
from pathlib import Path
from typing import NamedTuple

from .errors import blame
from .policy import Policy
from .task.task import Task
from .world.experience import Experience


class Saved(NamedTuple):
    policy: Policy
    experience: Experience
    verdict: str


def folder_for(task: Task, store: str) -> Path:
    """Each task and way of training has its own, so that no run overwrites another's policy."""
    home = Path(os.environ.get("ROS_HOME") or "~/.ros") / "ltl_rl_planner"
    return Path(store or home).expanduser() / f"{task.fingerprint}-{task.settings_fingerprint}"


def find_saved(task: Task, folder: Path) -> Saved | None:
    """None if there is no policy, or one that falls short."""
    with blame(folder):
        if not (folder / "policy.npz").exists():
            return None
        policy = Policy.load(folder / "policy.npz")
        task.require_own(policy)
        experience = Experience.load(folder / "experience.npz", task.world)
        verdict = (folder / "verdict.txt").read_text("utf-8", "replace").strip()
    return None if policy.shortfall else Saved(policy, experience, verdict)
