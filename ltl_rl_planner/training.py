"""Training from end to end: sample, learn, judge and save."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from .analysis.verdict import Verdict, estimate, evaluate
from .analysis.wording import describe
from .checkpoint import Checkpointer, pack_weights, remove_unfinished
from .errors import InputError, blame
from .files import write_together
from .learning.evidence import runs
from .learning.exploration import Evidence, Sampler, explore
from .learning.greedy import greedy
from .learning.learner import Learned, Monitor, Progress, find_learner
from .locks import claim_folder
from .planning import process
from .planning.objective import Plan, plan
from .planning.product import build_product
from .policy import Policy
from .report.curve import CurvePoint, learning_curve, to_csv
from .report.page import render
from .report.scene import Scene, build_scene
from .task.task import Task, load_task
from .world.experience import Experience
from .world.simulator import Simulator

TRIES_BUDGET = 1_000_000  # For each move, on average, unless the task sets a budget.
THIN = 30  # A move tried less often than this is covered too thinly.
# In tolerances of evidence.py: past these a policy falls short on the evidence.
_LEARNING_LOSS, _SAMPLING_LOSS = 10, 100
_THIN_STEPS = 0.5  # In two laps, on moves covered too thinly.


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
        return f"{self._describe_training()}\n{describe(self.verdict)}"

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


def train(
    task: Task | str | Path,
    experience: Experience | None = None,
    sampler: Sampler | None = None,
    progress: Progress = lambda stage, fraction: None,
    checkpoints: str | Path | None = None,
    tell: Callable[[str], object] = lambda note: None,
) -> Result:
    """Learn a policy for a task, a task file or a packaged task, and judge it.

    Samples come from `sampler`, on top of `experience`. With neither, they come from the task's simulator.
    With `experience` alone nothing is sampled, and the verdict is an estimate.
    It keeps its state in the folder `checkpoints`, and resumes from there, until its result is saved there.
    `tell` hears, at the start, what became of a checkpoint that was there.
    """
    if not isinstance(task, Task):
        task = load_task(task)
    settings, world = task.settings.training, task.world
    learner = find_learner(task.settings.learner)
    started = time.perf_counter()
    simulator = Simulator(world, task.dynamics, settings.seed) if task.dynamics else None
    flips = simulator.sample_flips() if simulator else np.zeros((0, 0, 2))
    known = experience or Experience()
    kept = Checkpointer(checkpoints, task, experience, samples=sampler is not None or experience is None)
    if kept.note:
        tell(kept.note)
    if sampler is None and experience is None:
        sampler = simulator
        if task.dynamics and kept.experience.samples:  # The same draws again would add no evidence.
            sampler = Simulator(world, task.dynamics, np.random.default_rng([settings.seed, kept.experience.samples]))

    def planner(experience: Experience, guess: np.ndarray | None) -> Plan:
        if not experience.samples:
            raise InputError("there are no samples to learn from. Give experience, or a larger training.sample_budget")
        product = build_product(task.space, experience.estimate(world, flips))
        return plan(product, task.settings.objective, task.rewards, experience.tries(world), guess)

    budget = settings.sample_budget or TRIES_BUDGET * world.cells * len(world.actions)
    left = 0 if kept.sampled else budget - (kept.experience.samples - known.samples)
    evidence = explore(
        world,
        task.settings.objective,
        planner,
        kept.experience,
        sampler,
        left,
        settings.seed,
        progress,
        kept.keep_experience,
    )
    monitor = Monitor(progress, kept.state, kept.keep_state)
    objective = evidence.plan.objective
    nothing_to_learn = not objective.process.allowed.any()
    learned = Learned(objective.process.mean_reward) if nothing_to_learn else learner(evidence.plan, settings, monitor)
    actions, tie_breaking_share = greedy(objective, learned.costs)
    policy = Policy(
        task.formula,
        task.typed_formula,
        task.fingerprint,
        task.site_fingerprint,
        world,
        task.automaton,
        actions=task.space.table(objective.actions_of_pairs(actions).astype(np.int16), missing=-1),
        finished=task.space.table(task.space.finished),
        stuck=task.space.table(objective.stuck),
        objective=objective.name,
        settings_fingerprint=task.settings_fingerprint,
    )
    seconds = time.perf_counter() - started

    exact = task.dynamics is not None and sampler is not None
    verdict = evaluate(task, policy) if exact else estimate(task, policy, evidence.plan, evidence.experience)
    verdict = replace(verdict, shortfall=verdict.shortfall or _unsupported(task, evidence, actions, exact))
    tries = evidence.experience.tries(world).reshape(world.cells, -1)
    # Where a world is no grid, a sampler leaves out only the moves and states that are not to be had.
    thin = np.flatnonzero(tries.min(axis=1) < THIN).tolist() if world.grid or sampler is None else []
    summary = {
        "formula": task.formula,
        "objective": objective.name,
        "learner": task.settings.learner,
        "seed": settings.seed,
        "samples": evidence.experience.samples - known.samples,
        "train_seconds": seconds,
        "training_fingerprint": kept.training,
        "checkpoint": kept.note,
        "tie_breaking_share": tie_breaking_share,
        **learned.notes,
        "verdict": asdict(verdict),
        "thin_cells": [world.describe(cell) for cell in thin],
    }
    policy, curve = replace(policy, shortfall=verdict.shortfall), learning_curve(objective, learned.curve)
    scene = build_scene(task.true_product if exact else objective.product, policy) if world.grid else None
    return Result(policy, verdict, evidence.experience, summary, learned.weights, curve, scene)


def _unsupported(task: Task, evidence: Evidence, actions: np.ndarray, exact: bool) -> tuple[str, ...]:
    """Why the samples themselves do not support the policy, if they do not."""
    objective, optimum = evidence.plan
    starts, visits, tolerance = runs(objective, optimum)
    if starts.any():
        loss = starts @ (optimum.values - process.evaluate(objective.process, actions).values)
        if loss > _LEARNING_LOSS * tolerance:
            return ("the learner stopped before it reached what its own samples allow. Raise training.max_passes",)
    if not exact and objective.stuck[task.space.start] and not task.settings.soft:
        return ("the experience shows no way to complete the task. Record more",)
    cells = task.space.state[objective.process.pair] // task.world.valuations
    thin = evidence.experience.tries(task.world)[cells * task.space.actions + actions.clip(0)] < THIN
    if not exact and (evidence.doubt.ratio > _SAMPLING_LOSS or visits[thin].sum() > _THIN_STEPS):
        return ("the experience is too thin to tell good moves from bad ones. Record more",)
    return ()
