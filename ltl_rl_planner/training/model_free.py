"""Training `deep_q`: gather, update and check, until the checks are clean or stop improving."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..analysis.rollouts import Rollouts, roll_out
from ..learning.deep.exploration import Gatherer
from ..learning.deep.learner import DeepLearner
from ..learning.deep.rewards import Heads
from ..logic.automaton import Automaton
from ..logic.tracker import Tracker
from ..planning.prices import Rewards
from ..policy.features import choose_features
from ..policy.network import QFunction
from ..policy.network_file import q_arrays, q_in
from ..progress import Progress
from ..registry import OBJECTIVES
from ..report.curve import Check
from ..task.schema import LearningSettings
from ..world.replay import Replay, Stream
from .checkpoint import ReplayCheckpointer
from .scouting import scout

FIRST_STEPS = 10_000  # At random.
_BURST, _CHECK = 250, 2_000  # Updates between gatherings, and between checks.
_PATIENCE, _MOST_UPDATES = 4, 100_000  # Checks that gain nothing, after which it stops; and where it stops anyway.
_UNDISCOVERED = 30_000  # Updates for which it goes on with no success at all.
_FIRST_DISCOUNT = 0.94
_RECKLESS_DISCOUNT = 0.998  # For a policy that mostly violates. Below it, one rushed lap can be worth two safe ones.
_CLEAN = 0.997  # Of a check's episodes. If so many do the task, it stops.
_RESTLESSNESS = 0.3
_FIRST_CHECK_STEPS, _MOST_CHECK_STEPS, _CHECK_EPISODES = 8_000, 30_000, (60, 1_000)
_FAILURES = 20  # That end a check early.


@dataclass
class Schedule:
    """What training adapts to the checks, so that users tune nothing.

    A low discount learns quickest, but takes risks. So the horizon grows while violations are the commoner failure, and
    shrinks if most episodes get stuck. A risk can be too rare for a check to see, so clean checks end no training
    below `sure_discount`. Failures also raise the new steps for each update.
    """

    steps_per_update: float
    last_discount: float
    sure_discount: float = 0.0
    advantage: float = 0.97  # α
    discount: float = _FIRST_DISCOUNT
    updates: int = 0
    idle_checks: int = 0
    best_score: float = -1.0
    check_steps: int = 0
    over: bool = False
    curve: list[Check] = field(default_factory=list)

    def adapt(self, runs: Rollouts) -> bool:
        """Whether this policy is the one to keep. Of two that the episodes cannot tell apart, that is the later."""
        risk, stuck, score = _reckless(runs).mean(), (runs.stuck & ~runs.relapsed).mean(), _score(runs)
        error = math.sqrt(max(runs.satisfied.var(), 0.002) / len(runs.steps))
        keep, gains = score >= self.best_score - error, score > self.best_score + error
        self.best_score = max(score, self.best_score)
        searching = self.best_score < 0.001 and self.updates < _UNDISCOVERED
        clean, sure = bool(runs.satisfied.mean() >= _CLEAN), self.discount >= self.sure_discount
        self.idle_checks = 0 if gains or searching else self.idle_checks + 1
        if risk > stuck or (not sure and stuck <= 0.5):
            growth, last = (2.5, max(self.last_discount, _RECKLESS_DISCOUNT)) if risk > 0.5 else (2, self.last_discount)
            self.discount = max(min(1 - (1 - self.discount) / growth, last), self.discount)
        elif stuck > 0.5 and not searching:
            self.discount = max(1 - (1 - self.discount) * 1.5, _FIRST_DISCOUNT)
        more = 4 if risk + stuck > 0.03 else 1.25
        self.steps_per_update = min(more * self.steps_per_update, max(self.steps_per_update, 32))
        patience = _PATIENCE * (2 if self.best_score < 0.5 and self.last_discount > _FIRST_DISCOUNT else 1)
        self.over = (clean and sure) or self.idle_checks >= patience
        return keep


def _reckless(runs: Rollouts) -> np.ndarray:
    return runs.violated | runs.terminated | runs.relapsed


def _score(runs: Rollouts) -> float:
    """A patrol that is certain to fail in so long an episode still does better the longer it lasts."""
    return float(0.98 * runs.satisfied.mean() + 0.019 * (runs.laps / (1 + runs.laps)).mean())


class Trained(NamedTuple):
    q: QFunction
    replay: Replay
    curve: list[Check]
    notes: dict[str, Any]  # For summary.json.


class Source(NamedTuple):
    """Where a training's transitions come from."""

    stream: Stream
    replay: Replay  # Those in hand.
    budget: int  # Of new steps.
    schedule: Schedule  # As it begins.
    guided: bool  # Whether its episodes must be steered to where there is something to learn.
    has_gaps: bool = False  # Whether some states have no transition, and will get none.


def learn(
    source: Source,
    automaton: Callable[[Replay], Automaton],
    settings: LearningSettings,
    progress: Progress,
    checkpointer: ReplayCheckpointer,
) -> Trained:
    """`automaton` is built once the first steps have shown which labels there are."""
    began, (replay, header, arrays) = time.perf_counter(), checkpointer.resumed or (source.replay, {}, {})
    paper = Rewards(**settings.rewards.model_dump()) if OBJECTIVES[settings.objective].accepts_violations else None
    saved = header.get("schedule", vars(source.schedule))
    schedule = Schedule(**{name: saved[name] for name in vars(source.schedule)})
    if paper:  # Its discount is its own.
        schedule.last_discount = schedule.sure_discount = _FIRST_DISCOUNT
    schedule.curve, stream, seed = [Check(*each) for each in schedule.curve], source.stream, settings.training.seed
    random = np.random.default_rng([seed, 8, schedule.updates])
    gatherer = Gatherer(stream, replay, source.budget, random)
    gatherer.steps = header.get("steps", 0)
    progress("sampling", 0.0)
    gatherer.gather(min(FIRST_STEPS - replay.samples, max(source.budget // 4, 1)))
    replay.require_some()

    tracker = Tracker(automaton(replay))
    best = q_in(arrays) if arrays else None
    features = best.features if best else choose_features(stream.numbers, replay.observations, random, source.has_gaps)
    learner = DeepLearner(
        replay, features, Heads(tracker.automaton, paper), len(stream.action_values), settings.training
    )
    learner.resume(arrays)
    due, most = gatherer.steps, settings.training.max_updates or _MOST_UPDATES
    while best is None or not (schedule.over or schedule.updates >= most):
        for _ in range(_CHECK // _BURST):
            learner.train(
                burst := min(_BURST, most - schedule.updates), schedule.updates, schedule.discount, schedule.advantage
            )
            schedule.updates += burst
            progress("learning", share := 1 - 0.5 ** (schedule.updates / (2 * _CHECK)))
            # Experience in hand counts towards what is needed, but a few steps always try the policy out.
            missing = FIRST_STEPS + schedule.steps_per_update * schedule.updates / 2 - replay.samples
            due += np.clip(missing, burst, burst * schedule.steps_per_update)
            gatherer.gather(due - gatherer.steps, (tracker, learner.q_function()) if source.guided else None)

        q, runs = _check(stream, tracker, learner.q_function(), random, schedule, may_stir=source.guided)
        rates = float(runs.satisfied.mean()), float(runs.violated.mean())
        schedule.curve.append(
            Check(schedule.updates, time.perf_counter() - began, gatherer.steps, schedule.discount, *rates)
        )
        best = q if schedule.adapt(runs) or paper or not best else best
        unseen = set(tracker.automaton.propositions).difference(*replay.label_sets)
        if source.guided and unseen and len(schedule.curve) == 1 and not runs.laps.any() and schedule.updates < most:
            scout(gatherer, unseen, features, settings.training, random, lambda: progress("learning", share))
            due = gatherer.steps
        state = {"schedule": vars(schedule), "steps": gatherer.steps}
        checkpointer.keep(replay, state, lambda q=best: q_arrays(q) | learner.state())  # type: ignore[misc]
    progress("learning", 1.0)

    notes = {"samples": gatherer.steps, "check_steps": schedule.check_steps, "updates": schedule.updates}
    return Trained(
        best, replay, schedule.curve, notes | {"device": str(learner.device), "checkpoint": checkpointer.note}
    )


def _check(
    stream: Stream, tracker: Tracker, q: QFunction, random: np.random.Generator, schedule: Schedule, may_stir: bool
) -> tuple[QFunction, Rollouts]:
    """Each check is longer than the last. If the noise against false peaks may have done harm, it tries without."""
    seed, steps = random.integers(2**63), min(_FIRST_CHECK_STEPS * 1.2 ** len(schedule.curve), _MOST_CHECK_STEPS)

    def episodes(q: QFunction) -> Rollouts:
        draws = np.random.default_rng(seed)
        runs = roll_out(stream, tracker, q, 10, draws)
        while (~runs.satisfied).sum() < _FAILURES:
            if len(runs.steps) >= np.clip(steps / max(runs.steps.mean(), 1), *_CHECK_EPISODES):
                break
            runs = runs.joined(roll_out(stream, tracker, q, 10, draws))
        schedule.check_steps += int(runs.steps.sum())
        return runs

    first = replace(q, restlessness=_RESTLESSNESS * may_stir)
    candidates = [(first, runs := episodes(first))]
    if may_stir and (_reckless(runs) & runs.stirred).any():
        candidates.append((q, episodes(q)))
    return max(candidates, key=lambda each: _score(each[1]))


def checkpointer_for(folder: str | Path | None, training: str, tell: Callable[[str], object]) -> ReplayCheckpointer:
    if (checkpointer := ReplayCheckpointer(folder, training)).note:
        tell(checkpointer.note)
    return checkpointer
