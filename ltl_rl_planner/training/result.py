"""What a training gives, and its folder of files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..analysis.verdict import Verdict
from ..analysis.wording import describe
from ..errors import blame
from ..policy.table import Policy
from ..report.curve import CurvePoint, to_csv
from ..report.page import render
from ..report.scene import Scene
from ..storage.files import write_together
from ..storage.locks import claim_folder
from ..task.task import Task
from ..world.experience import Experience
from .checkpoint import pack_weights, remove_unfinished
from .support import THIN


@dataclass(frozen=True)
class Result:
    policy: Policy
    verdict: Verdict
    experience: Experience
    summary: dict[str, Any]
    weights: dict[str, np.ndarray]
    curve: list[CurvePoint]
    scene: Scene | None  # What the report shows, for a grid.

    def save(self, folder: str | Path) -> None:
        """Write policy.npz, experience.npz, summary.json, verdict.txt, curve.csv and report.html.

        A network also gives checkpoint.npz. A world that is no grid has no report.
        """
        folder, policy = Path(folder), self.policy
        page = self.scene and render(self.scene, self.verdict, self.curve, self._describe_training())
        files = {
            "experience.npz": self.experience.to_bytes(policy.world),
            "checkpoint.npz": pack_weights(policy.task_fingerprint, self.weights) if self.weights else None,
            "verdict.txt": f"{describe(self.verdict)}\n".encode(),
            "policy.npz": policy.to_bytes(),
            "curve.csv": to_csv(self.curve).encode(),
            "report.html": page.encode() if page else None,
            "summary.json": json.dumps(self.summary, indent=2).encode() + b"\n",
        }
        with claim_folder(folder):
            write_together({folder / name: content for name, content in files.items() if content})
            with blame(folder):
                for name in (name for name, content in files.items() if not content):
                    (folder / name).unlink(missing_ok=True)  # It would describe the policy that was here before.
            remove_unfinished(folder, self.summary["training_fingerprint"])

    def describe(self) -> str:
        return f"{describe(self.verdict)}\n{self._describe_training()}"

    def _describe_training(self) -> str:
        summary = self.summary
        lines = [
            f"Trained {summary['learner']} for `{summary['objective']}` in {summary['train_seconds']:.2f} s, "
            f"on {self.experience.samples:,} samples ({summary['samples']:,} new). "
            f"Tie-breaking changed {summary['tie_breaking_share']:.1%} of states."
        ]
        if backups := summary.get("target_backups"):
            kind = (
                "one-step targets" if backups == 1 else f"targets of up to {backups:,} backups (in effect model-based)"
            )
            if solves := summary["target_solves"]:
                kind += f", {solves} of them begun by a linear solve"
            lines.append(f"The network made {summary['passes']:,} passes on {summary['device']}, with {kind}.")
        if thin := summary["thin_cells"]:
            cells = ", ".join(thin[:12]) + (", ... (see summary.json)" if len(thin) > 12 else "")
            lines.append(f"{len(thin):,} cells are covered too thinly, with a move tried under {THIN} times: {cells}")
        return "\n".join(lines)


class Saved(NamedTuple):
    policy: Policy
    experience: Experience
    verdict: str


def find_saved(task: Task, folder: Path) -> Saved | None:
    """What `Result.save` left in a folder. None if there is no policy, or one that falls short."""
    with blame(folder):
        if not (folder / "policy.npz").exists():
            return None
        policy = Policy.load(folder / "policy.npz")
        task.require_own(policy)
        experience = Experience.load(folder / "experience.npz", task.world)
        verdict = (folder / "verdict.txt").read_text("utf-8", "replace").strip()
    return None if policy.shortfall else Saved(policy, experience, verdict)
