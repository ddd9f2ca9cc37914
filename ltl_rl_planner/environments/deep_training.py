"""`deep_q` on a Gymnasium environment, and its verdict by rollouts."""

import re
import time
from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..analysis.rollouts import RolloutVerdict, judge_rollouts, roll_out
from ..errors import InputError, blame
from ..logic.automaton import Automaton
from ..logic.composition import compose
from ..logic.syntax import words_in
from ..logic.tracker import Tracker
from ..logic.translate import Translation, read_hoa, translate
from ..policy.network import NetworkPolicy
from ..progress import Progress
from ..registry import OBJECTIVES
from ..task.reader import read_automaton, typed_formula
from ..task.schema import LearningSettings
from ..training.pacing import Pacing
from ..training.result import NetworkResult, summary_of
from ..world.replay import HORIZON, Replay
from ..world.world import fingerprint
from .stream import EnvStream

STEP_BUDGET = 1_000_000
_VERDICT_STEPS, _VERDICT_EPISODES = 60_000, (100, 3_000)


def train_network(
    stream: EnvStream,
    settings: LearningSettings,
    experience: Replay | None,
    progress: Progress,
    checkpoints: str | Path | None,
    tell: Callable[[str], object],
) -> NetworkResult:
    from ..training.model_free import Source, checkpointer_for, learn  # Judging a policy needs no torch.

    started, training = time.perf_counter(), settings.training
    translate_for(settings, stream.names)  # A slip in the formula is refused before any step is taken.
    replay = experience.copy() if experience else Replay(stream.fingerprint, len(stream.numbers.low), stream.dtype)
    stream.bring_up_to_date(replay)
    shaping = settings.model_dump(exclude={"formula": True, "automaton": True, "training": {"device"}})
    key = fingerprint(typed_formula(settings), stream.fingerprint, stream.name, shaping, replay.samples)

    translations: list[Translation] = []

    def automaton_for(first: Replay) -> Automaton:
        translations.append(translate_for(settings, stream.names.union(*first.label_sets)))
        return translations[0].automaton

    # A large observation needs more steps, or the network learns them by heart.
    pace, last_discount = max(4, len(stream.numbers.low) // 10), max(0.99, 1 - 5 / (stream.time_limit or 0.5 * HORIZON))
    source = Source(stream, replay, training.sample_budget or STEP_BUDGET, Pacing(pace, last_discount), guided=True)
    trained = learn(source, automaton_for, settings, progress, checkpointer_for(checkpoints, key, tell))
    automaton, formula, _ = translations[0]
    policy = NetworkPolicy(formula, stream.fingerprint, automaton, stream.parts, trained.q, stream.action_values)
    seconds, traces = time.perf_counter() - started, list[tuple[np.ndarray, bool]]()
    progress("judging", 0.0)
    verdict = judge_in(stream, policy, training.seed, frozenset[str]().union(*trained.replay.label_sets), traces)
    progress("judging", 1.0)
    summary = (
        summary_of(formula, settings, seconds, key) | trained.notes | {"learner": "deep_q", "verdict": asdict(verdict)}
    )
    return NetworkResult(
        policy.with_shortfall(verdict.shortfall), verdict, trained.replay, summary, trained.curve, traces
    )


def judge_in(
    stream: EnvStream, policy: NetworkPolicy, seed: int, observed: Collection[str] = (), traces: list | None = None
) -> RolloutVerdict:
    """On episodes of their own. A few that do not count show how many there is time for."""
    if policy.spaces != stream.fingerprint:
        raise InputError("the policy was trained in an environment with other observations or actions")
    tracker, random = Tracker(policy.automaton), np.random.default_rng([seed, 9])
    steps = roll_out(stream, tracker, policy.q, 10, random).steps.mean()
    runs = roll_out(
        stream, tracker, policy.q, int(np.clip(_VERDICT_STEPS / max(steps, 1), *_VERDICT_EPISODES)), random, traces
    )
    unseen = (name for name in policy.automaton.propositions if name not in {*observed, *tracker.labels_seen})
    return judge_rollouts(runs, stream.time_limit, tuple(unseen))


def translate_for(settings: LearningSettings, names: Collection[str]) -> Translation:
    """A labelling function does not list its labels, so any other word of the formula is taken for one."""
    if settings.automaton:
        with blame(f"automaton: {settings.automaton}"):
            return read_hoa(text := read_automaton(settings), re.findall(r'"([^"]*)"', text))
    with blame("formula"):
        words, split = words_in(settings.formula, names), OBJECTIVES[settings.objective].counts_rounds
        automaton, understood, conjuncts = translate(settings.formula, words, split)
        if conjuncts:
            automaton = compose(conjuncts)
        if automaton.deadlock[automaton.initial]:
            raise InputError("it contradicts itself, so nothing can satisfy it")
    return Translation(automaton, understood)
