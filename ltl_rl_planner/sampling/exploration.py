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


class Explorer:
    """It adds to the experience until `budget` new samples are spent. `keep` gets all of it after each batch."""

    def __init__(
        self,
        world: World,
        experience: Experience,
        sampler: Sampler | None,
        budget: int,
        keep: Callable[[Experience], None],
    ) -> None:
        self._world, self._sampler, self._budget, self._keep = world, sampler, budget, keep
        self.experience, self._limit = experience, experience.samples + budget
        self.most_even = max(1, budget // (3 * world.cells * len(world.actions)))  # Tries: a third of the budget.

    def top_up(self, wanted: np.ndarray | int, most: float = np.inf) -> float:
        """Sample up to the wanted number of tries, or the share of that returned. 0 if nothing came of it."""
        missing = np.maximum(np.ceil(wanted) - self.experience.tries(self._world), 0)
        share = min(1.0, max(0, min(most, self._limit - self.experience.samples)) / max(missing.sum(), 1))
        tries = (missing * share).astype(np.int64)
        if self._sampler is None or not tries.any():
            return 0
        found = self._sampler.sample(tries)
        self.experience += found
        self._keep(self.experience)
        return share if found.samples else 0

    def sample_evenly(self, config: SamplingConfig) -> int:
        """It gives the number of tries that it asked for."""
        even = min(config.first_tries, self.most_even)
        self.top_up(even)
        # Good and Turing's estimate of the chance of an outcome that has not been seen (Good, Biometrika 1953).
        while np.sum(self.experience.count == 1) > config.unseen * self.experience.samples and even < self.most_even:
            even = min(4 * even, self.most_even)
            self.top_up(even)
        return even

    def settle(self, config: SamplingConfig, planner: Planner, seed: int, progress: Progress) -> Evidence:
        """Sample where the choice of action is in doubt, until the noise hardly matters."""
        world, random, guess, confirmed = self._world, np.random.default_rng([seed, 1]), None, 0
        round_number = 0
        while True:
            plan = planner(experience := self.experience, guess)
            evidence = Evidence(experience, plan, regret := estimate_regret(*plan, experience, random))
            progress("sampling", min(1, max(round_number / MAX_ROUNDS, 1 / max(regret.ratio, 1))))
            wanted = _to_settle(regret, experience.tries(world), config.growth) if regret.ratio > 1 else 0
            if plan.objective.chances and len(experience.count) > confirmed:
                on_route = np.repeat(regret.visits > 1e-3, len(world.actions))
                wanted = np.maximum(wanted, min(config.route_tries, max(2000, self.most_even)) * on_route)
            guess, outcomes = plan.actions, len(experience.count)
            # A small budget is spent in instalments, since each shows where the next is needed.
            round_number += 1
            if round_number == MAX_ROUNDS or not (share := self.top_up(wanted, self._budget // 12)):
                return evidence
            confirmed = outcomes if share == 1 else 0
            del plan, evidence  # The next round needs their memory.


def _to_settle(regret: RegretEstimate, tries: np.ndarray, growth: float) -> np.ndarray:
    """The fewest tries that shrink the variance enough: Neyman's allocation (J. Royal Statistical Society, 1934)."""
    spread = np.sqrt(regret.variance * tries)
    return np.minimum(spread * spread.sum() * growth / max(regret.variance.sum(), 1e-300), 2 * growth * tries)
