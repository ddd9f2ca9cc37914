"""Finding labels that random steps do not reach: return to rare places, then explore (Ecoffet et al., Nature 2021).

Visits are counted by SimHash (Tang et al., NeurIPS 2017). A second network learns the task `F rare`, from the same
transitions.
"""

from collections.abc import Callable, Collection

import numpy as np

from ..analysis.rollouts import Rollouts
from ..learning.deep.exploration import Gatherer
from ..learning.deep.learner import DeepLearner
from ..learning.deep.rewards import Heads
from ..learning.learner import State
from ..logic.automaton import Automaton
from ..logic.tracker import Tracker
from ..logic.translate import translate
from ..policy.features import Features
from ..task.schema import TrainingSettings
from ..world.replay import Replay

_ROUNDS, _UPDATES, _STEPS = 30, 400, 5_000  # The last two are of a round.
_DISCOUNT, _ADVANTAGE = 0.97, 0.97
_PLANES = 32  # That cut the observations into places.
_HASHES = 8  # Whose counts are summed. In one alone, a sliver of well-trodden ground looks rare.
_RAREST = 30  # Transitions. With more, the scout stops at the nearest of them, and not at the frontier.
_SIGHTINGS = 100  # Of a label, which are enough to learn from.


def missing_labels(automaton: Automaton, replay: Replay, check: Rollouts) -> set[str]:
    """Those never seen, unless the check shows that the task can be done without them."""
    return set() if check.laps.any() else set(automaton.propositions).difference(*replay.label_sets)


def seldom_seen(replay: Replay, labels: Collection[str]) -> set[str]:
    transitions = replay.transitions
    counts = np.bincount(transitions.labels, transitions.weight, len(replay.label_sets))
    return {name for name in labels if counts @ [name in each for each in replay.label_sets] < _SIGHTINGS}


def scout(
    gatherer: Gatherer,
    labels: Collection[str],
    features: Features,
    settings: TrainingSettings,
    random: np.random.Generator,
    beat: Callable[[], object],
) -> None:
    """Gather until each label has been seen often, or half of the budget is spent."""
    tracker, state, replay = Tracker(translate("F rare", ["rare"]).automaton), State(), gatherer.replay
    for _ in range(_ROUNDS):
        if not seldom_seen(replay, labels) or 2 * gatherer.steps >= gatherer.budget:
            return
        heads, actions = Heads(tracker.automaton, None), len(gatherer.stream.action_values)
        learner = DeepLearner(labelled_by_rarity(replay, features, random), features, heads, actions, settings)
        learner.resume(state)
        learner.train(_UPDATES, 0, _DISCOUNT, _ADVANTAGE)
        gatherer.gather(_STEPS, (tracker, learner.q_function()), far=True)
        state = learner.state()
        beat()


def labelled_by_rarity(replay: Replay, features: Features, random: np.random.Generator) -> Replay:
    """A copy. A step that terminates leads nowhere new, and is never rare."""
    copy, scale = replay.copy(), features.scale + (features.scale == 0)
    transitions = copy.transitions
    targets, goes_on = copy.observations[transitions.target] * scale, transitions.terminal == 0
    visits = np.sum([_visits(targets, random) for _ in range(_HASHES)], axis=0)
    is_rare = goes_on & (visits <= np.sort(visits[goes_on])[:_RAREST].max(initial=0))
    common, rare = copy.label_numbers([frozenset(), frozenset(["rare"])])
    transitions.labels[:] = np.where(is_rare, rare, common)
    return copy


def _visits(rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each row, how many share its place among some random planes."""
    heights = rows @ random.standard_normal((rows.shape[1], _PLANES), np.float32)
    sides = heights > random.uniform(heights.min(axis=0), heights.max(axis=0))
    _, place, visits = np.unique(sides @ (1 << np.arange(_PLANES)), return_inverse=True, return_counts=True)
    return visits[place]
