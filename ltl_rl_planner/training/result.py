"""What a training gives, and its folder of files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..analysis.rollouts import RolloutVerdict
from ..analysis.verdict import Verdict
from ..analysis.wording import describe
from ..errors import blame
from ..policy.network import NetworkPolicy
from ..policy.table import Policy
from ..report.curve import Check, Curve, to_csv
from ..report.page import render, render_rollouts
from ..report.scene import Scene
from ..storage.files import write_together
from ..storage.locks import claim_folder
from ..task.schema import LearningSettings
from ..task.task import Task
from ..world.experience import Experience
from ..world.replay import Replay
from .checkpoint import pack_weights, remove_unfinished
from .support import THIN


@dataclass(frozen=True)
class Result:
    policy: Policy
    verdict: Verdict
    experience: Experience
    summary: dict[str, Any]
    weights: dict[str, np.ndarray]
    curve: Curve
    scene: Scene | None  # What the report shows, for a grid.

    def save(self, folder: str | Path) -> None:
        """Write policy.npz, experience.npz, summary.json, verdict.txt, curve.csv and report.html.

        A network also gives checkpoint.npz. A world that is no grid has no report.
        """
        policy = self.policy
        weights = pack_weights(policy.task_fingerprint, self.weights) if self.weights else None
        _save(self, Path(folder), self.experience.to_bytes(policy.world), weights, self.report())

    def report(self) -> str:
        """The page of report.html, or "" for a world that is no grid."""
        return render(self.scene, self.verdict, self.curve, self._describe_training()) if self.scene else ""

    def describe(self) -> str:
        return f"{describe(self.verdict)}\n{self._describe_training()}"

    def _describe_training(self) -> str:
        return _describe_training(self.summary, self.experience.samples)


@dataclass(frozen=True)
class NetworkResult:
    """Of `deep_q` on an environment. It saves the same files as a Result, and its policy is the network."""

    policy: NetworkPolicy
    verdict: RolloutVerdict
    experience: Replay
    summary: dict[str, Any]
    curve: list[Check]
    traces: list[tuple[np.ndarray, bool]]  # A few of the verdict's episodes, and whether each did the task.

    def save(self, folder: str | Path) -> None:
        training = _describe_training(self.summary, self.experience.samples)
        page = render_rollouts(self.policy, self.verdict, self.traces, self.curve, training)
        _save(self, Path(folder), self.experience.to_bytes(), None, page)

    def describe(self) -> str:
        return f"{describe(self.verdict)}\n{_describe_training(self.summary, self.experience.samples)}"


def _save(result: Result | NetworkResult, folder: Path, experience: bytes, weights: bytes | None, page: str) -> None:
    files = {
        "experience.npz": experience,
        "checkpoint.npz": weights,
        "verdict.txt": f"{describe(result.verdict)}\n".encode(),
        "policy.npz": result.policy.to_bytes(),
        "curve.csv": to_csv(result.curve).encode(),
        "report.html": page.encode(),
        "summary.json": json.dumps(result.summary, indent=2).encode() + b"\n",
    }
    with claim_folder(folder):
        write_together({folder / name: content for name, content in files.items() if content})
        with blame(folder):
            for name in (name for name, content in files.items() if not content):
                (folder / name).unlink(missing_ok=True)  # It would describe the policy that was here before.
        remove_unfinished(folder, result.summary["training_fingerprint"])


def _describe_training(summary: dict[str, Any], samples: int) -> str:
    lines = [
        f"Trained {summary['learner']} for `{summary['objective']}` in {summary['train_seconds']:.2f} s, "
        f"on {samples:,} samples ({summary['samples']:,} new)."
    ]
    if "tie_breaking_share" in summary:
        lines[0] += f" Tie-breaking changed {summary['tie_breaking_share']:.1%} of states."
    if updates := summary.get("updates"):
        lines.append(
            f"The network made {updates:,} updates on {summary['device']}. "
            f"Its checks took {summary['check_steps']:,} steps more."
        )
    if backups := summary.get("target_backups"):
        kind = "one-step targets" if backups == 1 else f"targets of up to {backups:,} backups (in effect model-based)"
        if solves := summary["target_solves"]:
            kind += f", {solves} of them begun by a linear solve"
        lines.append(f"The network made {summary['passes']:,} passes on {summary['device']}, with {kind}.")
    if thin := summary.get("thin_cells"):
        cells = ", ".join(thin[:12]) + (", ... (see summary.json)" if len(thin) > 12 else "")
        lines.append(f"{len(thin):,} cells are covered too thinly, with a move tried under {THIN} times: {cells}")
    return "\n".join(lines)


def summary_of(formula: str, settings: LearningSettings, seconds: float, training: str) -> dict[str, Any]:
    """What every summary.json has."""
    return {
        "formula": formula,
        "objective": settings.objective,
        "learner": settings.chosen_learner,
        "seed": settings.training.seed,
        "train_seconds": seconds,
        "training_fingerprint": training,
    }


def table_policy(task: Task, objective: str, actions: np.ndarray, stuck: np.ndarray) -> Policy:
    """Both arrays are [product states]."""
    space = task.space
    return Policy(
        task.formula,
        task.typed_formula,
        task.fingerprint,
        task.site_fingerprint,
        space.world.base,
        task.automaton,
        actions=space.table(actions.astype(np.int16), missing=-1, busy=space.world.stay),
        finished=space.table(space.finished),
        stuck=space.table(stuck),
        objective=objective,
        settings_fingerprint=task.settings_fingerprint,
        order=task.order if task.conjuncts else None,
    )


class Saved(NamedTuple):
    policy: Policy
    experience: Experience
    verdict: str


def find_saved(task: Task, folder: Path) -> Saved | None:
    """What `Result.save` left in a folder. None if there is no policy, or one that falls short."""
    with blame(folder):
        if not (folder / "policy.npz").exists():
            return None
        policy = Policy.load_table(folder / "policy.npz")
        task.require_own(policy)
        experience = Experience.load(folder / "experience.npz", task.world)
        verdict = (folder / "verdict.txt").read_text("utf-8", "replace").strip()
    return None if policy.shortfall else Saved(policy, experience, verdict)
