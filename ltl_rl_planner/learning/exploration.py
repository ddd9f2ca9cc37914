"""Where to sample: evenly at first, then where the choice of action is in doubt."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ..planning.objective import Plan
from ..world.experience import Experience
from ..world.world import World
from .evidence import Doubt, assess
from .learner import Progress

MAX_ROUNDS = 30


class Sampler(Protocol):
    """A world that can be tried: the simulator, the gridworld node, or a Gymnasium environment."""

    def sample(self, tries: np.ndarray) -> Experience:
        """Make each move ([moves]) about this often."""


class Care(NamedTuple):
    first_tries: int  # Of every move.
    unseen: float  # Even sampling goes on while outcomes seen just once are more than this share of all.
    route_tries: int  # Of the moves on a route that a probability rests on.
    most_growth: float  # Of the precision, in one round.


# One rare slip, unseen, can turn a probability of 1 into 0. Under the paper's rewards it costs little.
_CARE = {"safest": Care(1024, 0.0, 10_000, 16.0), "paper": Care(64, 1e-3, 0, 1.5)}


class Evidence(NamedTuple):
    experience: Experience
    plan: Plan  # On the estimated world.
    doubt: Doubt


Planner = Callable[[Experience, np.ndarray | None], Plan]


def explore(
    world: World,
    objective: str,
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
    care, random = _CARE[objective], np.random.default_rng([seed, 1])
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
    even = min(care.first_tries, most_even)
    top_up(even)
    while np.sum(experience.count == 1) > care.unseen * experience.samples and even < most_even:
        even = min(4 * even, most_even)
        top_up(even)

    guess, confirmed = None, 0
    for round_number in range(MAX_ROUNDS):
        plan = planner(experience, guess)
        evidence = Evidence(experience, plan, doubt := assess(*plan, experience, random))
        progress("sampling", min(1, max(round_number / MAX_ROUNDS, 1 / max(doubt.ratio, 1))))
        wanted = _to_settle(doubt, experience.tries(world), care) if doubt.ratio > 1 else 0
        if plan.objective.chances and len(experience.count) > confirmed:
            on_route = np.repeat(doubt.visits > 1e-3, len(world.actions))
            wanted = np.maximum(wanted, min(care.route_tries, max(2000, most_even)) * on_route)
        guess, outcomes = plan.actions, len(experience.count)
        # A small budget is spent in instalments, since each shows where the next is needed.
        if round_number + 1 == MAX_ROUNDS or not (share := top_up(wanted, budget // 12)):
            break
        confirmed = outcomes if share == 1 else 0
    return evidence


def _to_settle(doubt: Doubt, tries: np.ndarray, care: Care) -> np.ndarray:
    """The fewest tries that shrink the variance enough: Neyman's allocation."""
    growth = np.clip(2 * doubt.ratio**1.5, None, care.most_growth)
    spread = np.sqrt(doubt.variance * tries)
    return np.minimum(spread * spread.sum() * growth / max(doubt.variance.sum(), 1e-300), 2 * growth * tries)
