"""Training `deep_q`: gather, update and check, until the checks are clean or stop improving."""

import time
from collections.abc import Callable
from dataclasses import replace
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
from .pacing import FIRST_DISCOUNT, Pacing, score_of
from .scouting import missing_labels, scout

FIRST_STEPS = 10_000  # At random.
_BURST, _CHECK = 250, 2_000  # Updates between gatherings, and between checks.
_MOST_UPDATES = 100_000
_RESTLESSNESS = 0.3
_FIRST_CHECK_STEPS, _MOST_CHECK_STEPS, _CHECK_EPISODES = 8_000, 30_000, (60, 1_000)
_FAILURES = 20  # That end a check early.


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
    pacing: Pacing  # As it begins.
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
    saved = header.get("schedule", vars(source.pacing))
    pacing = Pacing(**{name: saved[name] for name in vars(source.pacing)})
    if paper:  # Its discount is its own.
        pacing.last_discount = pacing.sure_discount = FIRST_DISCOUNT
    pacing.curve, stream, seed = [Check(*each) for each in pacing.curve], source.stream, settings.training.seed
    random = np.random.default_rng([seed, 8, pacing.updates])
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
    while best is None or not (pacing.over or pacing.updates >= most):
        for _ in range(_CHECK // _BURST):
            learner.train(
                burst := min(_BURST, most - pacing.updates), pacing.updates, pacing.discount, pacing.advantage
            )
            pacing.updates += burst
            progress("learning", share := 1 - 0.5 ** (pacing.updates / (2 * _CHECK)))
            # Experience in hand counts towards what is needed, but a few steps always try the policy out.
            missing = FIRST_STEPS + pacing.steps_per_update * pacing.updates / 2 - replay.samples
            due += np.clip(missing, burst, burst * pacing.steps_per_update)
            gatherer.gather(due - gatherer.steps, (tracker, learner.q_function()) if source.guided else None)

        q, runs = _check(stream, tracker, learner.q_function(), random, pacing, may_stir=source.guided)
        rates = float(runs.satisfied.mean()), float(runs.violated.mean())
        pacing.curve.append(Check(pacing.updates, time.perf_counter() - began, gatherer.steps, pacing.discount, *rates))
        best = q if pacing.adapt(runs) or paper or not best else best
        may_scout = source.guided and len(pacing.curve) == 1 and pacing.updates < most
        if may_scout and (unseen := missing_labels(tracker.automaton, replay, runs)):
            scout(gatherer, unseen, features, settings.training, random, lambda: progress("learning", share))
            due = gatherer.steps
        state = {"schedule": vars(pacing), "steps": gatherer.steps}
        checkpointer.keep(replay, state, lambda q=best: q_arrays(q) | learner.state())  # type: ignore[misc]
    progress("learning", 1.0)

    notes = {"samples": gatherer.steps, "check_steps": pacing.check_steps, "updates": pacing.updates}
    return Trained(best, replay, pacing.curve, notes | {"device": str(learner.device), "checkpoint": checkpointer.note})


def _check(
    stream: Stream, tracker: Tracker, q: QFunction, random: np.random.Generator, pacing: Pacing, may_stir: bool
) -> tuple[QFunction, Rollouts]:
    """Each check is longer than the last. If the noise against false peaks may have done harm, it tries without."""
    seed, steps = random.integers(2**63), min(_FIRST_CHECK_STEPS * 1.2 ** len(pacing.curve), _MOST_CHECK_STEPS)

    def episodes(q: QFunction) -> Rollouts:
        draws = np.random.default_rng(seed)
        runs = roll_out(stream, tracker, q, 10, draws)
        while (~runs.satisfied).sum() < _FAILURES:
            if len(runs.steps) >= np.clip(steps / max(runs.steps.mean(), 1), *_CHECK_EPISODES):
                break
            runs = runs.joined(roll_out(stream, tracker, q, 10, draws))
        pacing.check_steps += int(runs.steps.sum())
        return runs

    first = replace(q, restlessness=_RESTLESSNESS * may_stir)
    candidates = [(first, runs := episodes(first))]
    if may_stir and (runs.reckless & runs.stirred).any():
        candidates.append((q, episodes(q)))
    return max(candidates, key=lambda each: score_of(each[1]))


def checkpointer_for(folder: str | Path | None, training: str, tell: Callable[[str], object]) -> ReplayCheckpointer:
    if (checkpointer := ReplayCheckpointer(folder, training)).note:
        tell(checkpointer.note)
    return checkpointer
