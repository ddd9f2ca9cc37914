"""Fit a formula's conjuncts to a world: in an order that names do not affect, and stricter if they are too large."""

from dataclasses import replace

from ..logic.conjuncts import Chain, Conjuncts, flatten
from ..world.world import World

WHOLE_EDGES = 6_000_000  # A product of this many transitions trains in about 2 GB.
_ERRAND_CUBES = 20_000  # Nine places in any order, or five deliveries.
_MOST_REQUESTS = 3  # Responses with no patrol. Each multiplies the automaton's edges by 14.
_MOST_RESPONSES = 5  # Beside a patrol, by 5.
_OUTCOMES = 3.4  # Of an action, on a grid that slips.


def fit_to_world(conjuncts: Conjuncts, world: World) -> Conjuncts:
    letters = world.letters(conjuncts.propositions)

    def places(chain: Chain) -> list[bytes]:
        return [(~goal.holds(letters)).tobytes() for goal in chain]

    patrols, errands = (tuple(sorted(chains, key=places)) for chains in (conjuncts.patrols, conjuncts.errands))
    responses = tuple(sorted(conjuncts.responses, key=lambda response: places((*response.chain, response.trigger))))
    conjuncts = replace(conjuncts, patrols=patrols, errands=errands, responses=responses, patrol_order=flatten(patrols))
    if len(errands) > 1 and (conjuncts.errand_cubes > _ERRAND_CUBES or _edges(conjuncts, world) > WHOLE_EDGES):
        conjuncts = conjuncts.with_errands_in_order()
    signals = sum(1 << bit for bit, name in enumerate(conjuncts.propositions) if name in world.signals)
    if world.grid and not patrols and not any(mask & signals for each in responses for mask, _ in each.trigger.cubes):
        return replace(conjuncts, counts_requests=False)  # The robot's own moves trigger them, so the task can finish.
    too_many = len(responses) > (_MOST_REQUESTS if conjuncts.counts_requests else _MOST_RESPONSES)
    # A deadline's signal would have to be tracked all the same.
    if too_many or (len(responses) > 1 and not conjuncts.rest.timed and _edges(conjuncts, world) > WHOLE_EDGES):
        conjuncts = conjuncts.with_responses_as_patrols()
    return conjuncts


def planned_signals(conjuncts: Conjuncts | None, world: World) -> tuple[str, ...]:
    """All of the world's, unless responses became patrols so that their signals could be left out."""
    return (world.with_signals(conjuncts.reads()) if conjuncts and conjuncts.unheeded else world).signals


def restrictions(conjuncts: Conjuncts | None) -> list[str]:
    """In words, how the task that is planned is stricter than its formula."""
    notes = []
    if conjuncts and conjuncts.errand_order:
        notes.append("its goals are too many to plan in every order at once, so the robot keeps to one order")
    if conjuncts and conjuncts.unheeded:
        places = ", ".join(dict.fromkeys(goal.name for _, chain in conjuncts.unheeded for goal in chain))
        notes.append(f"its requests are too many to track, so the robot visits {places} in every lap, asked or not")
    return notes


def _edges(conjuncts: Conjuncts, world: World) -> float:
    """About how many transitions the product has. Each valuation of the signals can lead to each other."""
    return conjuncts.stages * world.cells * len(world.actions) * _OUTCOMES * world.valuations**2
