"""Where to sample: evenly at first, then where the choice of action is in doubt."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ..planning.objectives.base import Plan, SamplingConfig
from ..world.experience import Experience
from ..world.world import World
from .regret import RegretEstimate, estimate_regret

MAX_ROUNDS = 30  # Each solves the estimated world. About ten are usual.

# Called with a stage's name and its fraction done. It may raise, to cancel the training.
Progress = Callable[[str, float], None]


class Sampler(Protocol):
    """A world that can be tried: the simulator, the gridworld node, or a Gymnasium environment."""

    def sample(self, tries: np.ndarray) -> Experience:
        """Make each move ([state-actions]) about this often."""


class Evidence(NamedTuple):
    experience: Experience
    plan: Plan  # On the estimated world.
    regret: RegretEstimate


Planner = Callable[[Experience, np.ndarray | None], Plan]


def explore(
    world: World,
    config: SamplingConfig,
    planner: Planner,
    experience: Experience,
    sampler: Sampler | None,
    budget: int,
    seed: int,
    progress: Progress,
    keep: Callable[[Experience], None],
) -> Evidence:
    """Add to the experience until its noise hardly matters, or `budget` new samples are spent.

    `keep` gets all the experience after each batch.
    """
    random = np.random.default_rng([seed, 1])
    limit = experience.samples + budget

    def top_up(wanted: np.ndarray | int, most: int = budget) -> float:
        """Sample up to the wanted number of tries, or the share of that returned. 0 if nothing came of it."""
        nonlocal experience
        missing = np.maximum(np.ceil(wanted) - experience.tries(world), 0)
        share = min(1.0, max(0, min(most, limit - experience.samples)) / max(missing.sum(), 1))
        tries = (missing * share).astype(np.int64)
        if sampler is None or not tries.any():
            return 0
        found = sampler.sample(tries)
        keep(experience := experience + found)
        return share if found.samples else 0

    progress("sampling", 0.0)
    most_even = max(1, budget // (3 * world.cells * len(world.actions)))
    even = min(config.first_tries, most_even)
    top_up(even)
    # Good and Turing's estimate of the chance of an outcome that has not been seen (Good, Biometrika 1953).
    while np.sum(experience.count == 1) > config.unseen * experience.samples and even < most_even:
        even = min(4 * even, most_even)
        top_up(even)

    guess, confirmed = None, 0
    for round_number in range(MAX_ROUNDS):
        plan = planner(experience, guess)
        evidence = Evidence(experience, plan, regret := estimate_regret(*plan, experience, random))
        progress("sampling", min(1, max(round_number / MAX_ROUNDS, 1 / max(regret.ratio, 1))))
        wanted = _to_settle(regret, experience.tries(world), config) if regret.ratio > 1 else 0
        if plan.objective.chances and len(experience.count) > confirmed:
            on_route = np.repeat(regret.visits > 1e-3, len(world.actions))
            wanted = np.maximum(wanted, min(config.route_tries, max(2000, most_even)) * on_route)
        guess, outcomes = plan.actions, len(experience.count)
        # A small budget is spent in instalments, since each shows where the next is needed.
        if round_number + 1 == MAX_ROUNDS or not (share := top_up(wanted, budget // 12)):
            break
        confirmed = outcomes if share == 1 else 0
    return evidence


def _to_settle(regret: RegretEstimate, tries: np.ndarray, config: SamplingConfig) -> np.ndarray:
    """The fewest tries that shrink the variance enough: Neyman's allocation (J. Royal Statistical Society, 1934)."""
    growth = np.clip(2 * regret.ratio**1.5, None, config.most_growth)
    spread = np.sqrt(regret.variance * tries)
    return np.minimum(spread * spread.sum() * growth / max(regret.variance.sum(), 1e-300), 2 * growth * tries)
