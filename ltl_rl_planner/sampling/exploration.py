"""Where to sample: evenly at first, then where the choice of action is in doubt."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ..planning.objectives.base import Plan, SamplingConfig
from ..world.experience import Experience
from ..world.world import World
from . import pooling
from .pooling import Estimate, Pool
from .regret import RegretEstimate, estimate_regret

MAX_ROUNDS = 30  # Each solves the estimated world. About ten are usual, or one with a pool.
_ON_ROUTE = 1e-3  # Visits to a cell in two laps.
_AUDIT = 60  # Tries for each visit to a pooled cell. A surprise of one in twenty then shows 19 times in 20.
_STANDARD_ERRORS = 2.0


class Sampler(Protocol):
    """A world that can be tried: the simulator, the gridworld node, or a Gymnasium environment."""

    def sample(self, tries: np.ndarray) -> Experience:
        """Make each move ([state-actions]) about this often."""


class Evidence(NamedTuple):
    experience: Experience
    estimate: Estimate
    plan: Plan  # On that estimate.
    regret: RegretEstimate


Planner = Callable[[Estimate, np.ndarray | None], Plan]


class Explorer:
    """It adds to the experience until `budget` new samples are spent. `keep` gets all of it after each batch."""

    def __init__(
        self,
        world: World,
        config: SamplingConfig,
        experience: Experience,
        flips: np.ndarray,
        sampler: Sampler | None,
        budget: int,
        keep: Callable[[Experience], None],
        success: Sequence[float] | np.ndarray = (),
    ) -> None:
        self._world, self._config, self._flips, self._success = world, config, flips, np.asarray(success)
        self._sampler, self._budget, self._keep = sampler, budget, keep
        self.experience, self._limit = experience, experience.samples + budget
        self.most_even = max(1, budget // (3 * world.cells * len(world.actions)))  # Tries: a third of the budget.
        self._pools = config.pools and pooling.can_pool(world)

    @cached_property
    def pool(self) -> Pool | None:
        return pooling.find_pool(self._world.as_grid(), self.experience) if self._pools else None

    @cached_property
    def estimate(self) -> Estimate:
        estimate = pooling.estimate(self._world, self.experience, self._flips, self.pool)
        return estimate._replace(dynamics=replace(estimate.dynamics, success=self._success))

    @cached_property
    def _tries(self) -> np.ndarray:
        return self.experience.tries(self._world)

    @cached_property
    def _live(self) -> np.ndarray:
        """[cells]: those that are in no pocket."""
        return ~self._world.pockets(self.experience.state_action, self.experience.next_cell)

    def top_up(self, wanted: np.ndarray | float, most: float = np.inf) -> float:
        """Sample up to the wanted number of tries, or the share of that returned. 0 if nothing came of it."""
        missing = np.maximum(np.ceil(wanted) - self._tries, 0) * self._each_action(self._live)
        share = min(1.0, max(0, min(most, self._limit - self.experience.samples)) / max(missing.sum(), 1))
        tries = (missing * share).astype(np.int64)
        if self._sampler is None or not tries.any():
            return 0
        found = self._sampler.sample(tries)
        if not found.samples:
            return 0
        self.experience += found
        for derived in "pool", "estimate", "_tries", "_live":
            vars(self).pop(derived, None)
        self._keep(self.experience)
        return share

    def sample_evenly(self) -> int:
        """It gives the number of tries that it asked for, in the cells that are in no pool."""
        world, even = self._world, min(self._config.first_tries, self.most_even)
        if self._pools:
            first = pooling.first_tries(world.as_grid(), self._live)
            self.top_up(np.tile(np.minimum(first, even), world.cells))
        self.raise_evenly(even)
        while self._unseen() and even < self.most_even:
            self.raise_evenly(even := min(4 * even, self.most_even))
        return even

    def raise_evenly(self, tries: int) -> bool:
        """Give every cell so many tries, of its own or in a pool, and settle which cells belong there."""
        before = self.experience
        while self._sampler:
            wanted: np.ndarray | float = tries
            if pool := self.pool:
                present = self._tries
                growth = np.tile(np.maximum(1, 2 * tries / np.maximum(pool.tries, 1)), self._world.cells)
                growth[(growth < 2) | ~self._each_action(pool.cells)] = 1
                growth[self._each_action(pool.doubtful)] *= 3
                in_pool = np.minimum(present * growth, np.maximum(tries, present))
                wanted = np.where(self._each_action(pool.cells), in_pool, tries)
            if not self.top_up(wanted):
                break
        return self.experience is not before

    def settle(self, planner: Planner, seed: int) -> Evidence:
        """Sample where the choice of action is in doubt, until the noise hardly matters."""
        config, random, guess, confirmed = self._config, np.random.default_rng([seed, 1]), None, 0
        rounds_left = MAX_ROUNDS
        while True:
            plan = planner(estimate := self.estimate, guess)
            regret = estimate_regret(*plan, estimate, random)
            guess, outcomes, tries = plan.actions, len(estimate.dynamics.probability), self._tries
            wanted = _to_settle(regret, tries, config.growth) if regret.ratio > 1 else np.zeros(len(tries))
            route_tries = min(config.route_tries, max(2000, self.most_even))
            if plan.objective.chances and outcomes > confirmed:
                wanted = np.maximum(wanted, route_tries * self._each_action(_on_route(plan, regret)))
            if estimate.pool:
                growth = min(2 * regret.pool_ratio**2, 2 * config.growth) if regret.pool_ratio > 1 else 1
                audit = np.maximum(_audit(plan, regret, route_tries), tries * growth)
                wanted = np.maximum(wanted, audit * self._each_action(estimate.pool.cells))
            # A small budget is spent in instalments, since each shows where the next is needed.
            rounds_left -= 1
            if not rounds_left or not (share := self.top_up(wanted, self._budget // 12)):
                return Evidence(self.experience, estimate, plan, regret)
            if estimate.pool:
                self.raise_evenly(min(config.first_tries, self.most_even))
                if share == 1 and max(regret.ratio, regret.pool_ratio) <= 1 and self._confirms(estimate):
                    return Evidence(self.experience, estimate, plan, regret)
            confirmed = outcomes if share == 1 else 0
            del plan  # The next round needs its memory.

    def _confirms(self, planned: Estimate) -> bool:
        """Whether new samples leave the same cells pooled, and the same outcomes possible."""
        if not (planned.pool and self.pool and np.array_equal(planned.pool.cells, self.pool.cells)):
            return False
        apart = ~self._each_action(self.pool.cells)
        own = (apart[each.state_action].sum() for each in (planned.dynamics, self.experience))
        return np.array_equal(planned.pool.made > 0, self.pool.made > 0) and len(set(own)) == 1

    def _unseen(self) -> bool:
        """Good and Turing's estimate of the chance of an outcome that has not been seen (Good, Biometrika 1953)."""
        count = self.experience.count
        if pool := self.pool:
            count = count[~pool.cells[self.experience.state_action // len(self._world.actions)]]
        return bool(np.sum(count == 1) > self._config.unseen * count.sum())

    def _each_action(self, by_cell: np.ndarray) -> np.ndarray:
        return np.repeat(by_cell, len(self._world.actions))


def _on_route(plan: Plan, regret: RegretEstimate) -> np.ndarray:
    space = plan.objective.product.space
    return (
        np.bincount(space.base_cell[plan.objective.mdp.product_state], regret.runs.visits, space.world.base.cells)
        > _ON_ROUTE
    )


def _audit(plan: Plan, regret: RegretEstimate, most: int) -> np.ndarray:
    """[state-actions]: the tries that show a cell on the route to be unlike its pool, if that could cost the tolerance.

    At stake is the worst that a move from the cell can do, as if it went another way than the policy's.
    """
    (objective, optimum), (_, visits, tolerance) = plan, regret.runs
    mdp, space, used = objective.mdp, objective.product.space, np.flatnonzero(regret.runs.visits > _ON_ROUTE**2)
    worst_step = min(layer.events.reward.min(initial=0) for layer in mdp.layers)
    worst = np.maximum(mdp.backup(optimum.values)[:, used].min(axis=0), optimum.values[used] + worst_step)
    move, base = space.sampled_move(mdp.product_state[used], optimum.actions[used]), space.world.base
    passes, stake = (
        np.bincount(move, visits[used] * each, base.cells * len(base.actions))
        for each in (1, optimum.values[used] - worst)
    )
    return np.floor(np.minimum(np.maximum(_AUDIT * passes, (_STANDARD_ERRORS * stake / tolerance) ** 2), most))


def _to_settle(regret: RegretEstimate, tries: np.ndarray, growth: float) -> np.ndarray:
    """The fewest tries that shrink the variance enough: Neyman's allocation (J. Royal Statistical Society, 1934)."""
    spread = np.sqrt(regret.variance * tries)
    return np.minimum(spread * spread.sum() * growth / max(regret.variance.sum(), 1e-300), 2 * growth * tries)
