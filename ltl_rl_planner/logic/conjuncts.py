"""A formula as its conjuncts: patrols, errands, responses, and an automaton for the rest."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .automaton import Automaton


class Goal(NamedTuple):
    """A Boolean formula. It holds in a letter if `letter & mask == value` for one of its cubes."""

    name: str
    cubes: tuple[tuple[int, int], ...]

    def holds(self, letters: np.ndarray) -> np.ndarray:
        return np.any([np.zeros(letters.shape, bool), *(letters & mask == value for mask, value in self.cubes)], axis=0)


Chain = tuple[Goal, ...]  # Goals to meet in this order.


class Response(NamedTuple):
    trigger: Goal
    chain: Chain


class Ordering(NamedTuple):
    errands: Chain
    patrol: Chain
    bound: float | None = None  # No order's lap costs less. None if that is not known.
    lead: float = np.inf  # The share by which the next order that was solved costs more, if violations can occur.


@dataclass(frozen=True, eq=False)
class Conjuncts:
    propositions: tuple[str, ...]  # Of the whole formula. The goals' bits refer to these.
    rest: Automaton
    patrols: tuple[Chain, ...]  # GF(a & F(b & ...))
    errands: tuple[Chain, ...]  # F(a & F(b & ...))
    responses: tuple[Response, ...]  # G(trigger -> F(a & F(b & ...)))
    # Any order of the patrols' goals gives the same language, so it is the planner's to choose.
    patrol_order: Chain = ()
    counts_requests: bool = False  # Whether a lap is a request served, and not a round.
    # The last two make the task stricter than its formula, where the whole product would be too large.
    errand_order: Chain = ()  # The errands' goals count only in this order.
    unheeded: tuple[Response, ...] = ()  # Responses that became patrols: their places are visited, asked or not.

    @property
    def has_choice(self) -> bool:
        """Whether there is an order to choose."""
        return len(self.patrols) > 1 or bool(self.errand_order)

    @property
    def errand_chains(self) -> tuple[Chain, ...]:
        return (self.errand_order,) if self.errand_order else self.errands

    @property
    def stages(self) -> int:
        """About how many automaton states can go with one world state."""
        rest = max(1, int((~self.rest.deadlock).sum()))
        errands = math.prod(len(chain) + 1 for chain in self.errand_chains)
        # Of a signal's values and the progress of its response, about half the combinations can occur.
        responses = math.prod((len(chain) + 1) * (len(chain) + 2) / 4 for _, chain in self.responses)
        counter = len(self.patrol_order) + len(self.responses) / 2 + self.counts_requests
        return math.ceil(rest * errands * responses * max(1, counter))

    @property
    def errand_cubes(self) -> int:
        """About how many edges the errands' automaton has."""
        return math.prod((len(chain) + 1) * (len(chain) + 2) // 2 for chain in self.errand_chains)

    def with_errands_in_order(self) -> Self:
        return replace(self, errand_order=flatten(self.errands))

    def with_responses_as_patrols(self) -> Self:
        """`GF a` implies `G(trigger -> F a)`, and needs no memory of the trigger."""
        patrols = tuple(dict.fromkeys([*self.patrols, *(chain for _, chain in self.responses)]))
        return replace(
            self,
            patrols=patrols,
            patrol_order=flatten(patrols),
            responses=(),
            counts_requests=False,
            unheeded=self.responses,
        )

    def reads(self) -> set[str]:
        """The propositions that matter to it."""
        chains = *self.patrols, *self.errands, *((trigger, *chain) for trigger, chain in self.responses)
        masks = [mask for goal in flatten(chains) for mask, _ in goal.cubes]
        tested = (name for bit, name in enumerate(self.propositions) if any(mask >> bit & 1 for mask in masks))
        return {*tested, *self.rest.propositions}


def flatten(chains: tuple[Chain, ...]) -> Chain:
    return tuple(goal for chain in chains for goal in chain)


def in_turn(names: tuple[str, ...]) -> str:
    return ", ".join(f"({name})" if " " in name else name for name in names)
