"""What every objective is. The learners and the verdict share one, on the estimated product and on the true one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ..mdp import GIVE_UP, SparseMDP
from ..prices import Prices
from ..product import Product
from ..solvers.policy_iteration import SLACK, Solution, solve

if TYPE_CHECKING:
    from ...analysis.metrics import Best, Metrics

Array = Any  # Of NumPy, or of the library passed with it.


class SamplingConfig(NamedTuple):
    """How carefully an objective needs the world sampled."""

    first_tries: int  # Of every state-action.
    unseen: float  # Even sampling goes on while outcomes seen just once are more than this share of all.
    route_tries: int  # Of the state-actions on a route that a probability rests on.
    growth: float  # Of the precision, in each round. More takes more samples, and fewer solves.
    pools: bool  # Whether a large grid's like cells share their samples.


@dataclass(frozen=True, eq=False)
class Objective(ABC):
    """An MDP whose optimal policy is the one wanted, how near to it is near enough, and when a policy falls short."""

    name: ClassVar[str]
    sampling: ClassVar[SamplingConfig]
    uses_rewards: ClassVar[bool] = False  # Whether its values are returns of equation (9).
    wide_range: ClassVar[bool] = False  # Whether a step must stay visible beside costs a million times larger.

    product: Product
    mdp: SparseMDP
    permitted: np.ndarray  # [actions, product states]: see action_mask.
    stuck: np.ndarray  # [product states]: no lap can be completed from here.

    @classmethod
    @abstractmethod
    def plan(cls, product: Product, prices: Prices, tries: np.ndarray | None, guess: np.ndarray | None) -> "Plan":
        """Set it up, and solve it.

        `tries` ([state-actions]) is the evidence for an estimated product. `guess` ([product states]) is a policy
        to start from.
        """

    @abstractmethod
    def tolerance(self, start: int, value: float, steps: float) -> float:
        """The loss of value that does not matter, over a stretch from this state with this value and these steps."""

    @staticmethod
    @abstractmethod
    def shortfall(policy: "Metrics", optimum: "Metrics", best: "Best") -> str:
        """Why a policy is too far from the optimum, if it is."""

    @property
    def chances(self) -> int:
        """How many of the MDP's states, which come first, have a discounted probability as their value."""
        return 0

    def costs(self, values: Array, library: Any = np) -> Array:
        """Values ([..., states]) on one scale, where less is better and a wasted step costs about 1."""
        return -values

    def values(self, costs: Array, library: Any = np) -> Array:
        """The inverse of `costs`."""
        return -costs

    def solved(self, guess: np.ndarray | None) -> "Plan":
        first_guess = None if guess is None else guess[self.mdp.product_state]
        return Plan(self, solve(self.mdp, first_guess, 0 if self.chances else SLACK))

    @cached_property
    def mdp_state_of(self) -> np.ndarray:
        """[product states]: the state of the MDP whose action each takes, or -1."""
        mdp_state_of = np.full(self.product.space.size, -1)
        mdp_state_of[self.mdp.product_state[::-1]] = np.arange(self.mdp.size)[::-1]  # The first is written last.
        return mdp_state_of

    def product_policy(self, actions: np.ndarray) -> np.ndarray:
        """[product states]: a MDP's policy, with the least risky action wherever it gives up; -1 if none is known."""
        product = self.product
        chosen = np.append(actions, GIVE_UP)[self.mdp_state_of]
        idle = np.flatnonzero((chosen == GIVE_UP) & self.permitted.any(axis=0))
        risk = np.where(self.permitted[:, idle], product.chance(product.violated)[:, idle], np.inf)
        chosen[idle] = len(risk) - 1 - risk[::-1].argmin(axis=0)  # The last of the safest: on a grid, STAY.
        return chosen


class Plan(NamedTuple):
    objective: Objective
    solution: Solution  # Its optimum.

    @property
    def actions(self) -> np.ndarray:
        return self.objective.product_policy(self.solution.actions)


def stuck_states(product: Product, allowed: np.ndarray) -> np.ndarray:
    """[product states]: where no path of allowed actions ends a lap."""
    graph, usable = product.graph, product.graph.per_edge(allowed)
    return ~graph.leading_to(graph.source_of(usable & product.accepted), usable)
