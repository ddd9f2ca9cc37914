"""Where a policy is going: its run with no slips, to the end of its lap."""

from typing import NamedTuple

from ..logic.bounds import INSTANT
from .table import Policy

_LONGEST = 5_000  # Moves. The planner must not keep its watchdogs waiting.


class Stop(NamedTuple):
    name: str
    way: list[int]  # The cells from the last stop.


def after_act(policy: Policy, letter: int, automaton_state: int, name: str) -> tuple[int, bool]:
    """The automaton's state after an act succeeds where this letter holds, and whether that ends a lap."""
    lap = False
    for outcome in policy.outcome(letter | policy.automaton.letter([name])), policy.outcome(letter):
        lap |= bool(outcome.accepted[automaton_state])
        automaton_state = int(outcome.automaton_state[automaton_state])
    return automaton_state, lap


def stops_ahead(policy: Policy, cell: int, state: int, valuation: int, most: int = _LONGEST) -> list[Stop]:
    """A stop is a place that takes the task further, or where an act is done. The signals stay as they are."""
    world = policy.world
    letters, actions, finished = (
        world.encoding.by_cell(table)[:, valuation] for table in (policy.letters, policy.actions, policy.finished)
    )
    aims, instant = policy.aims(valuation), policy.automaton.letter([INSTANT])
    stops, way, seen = list[Stop](), [cell], set[tuple[int, int]]()
    while (cell, state) not in seen and len(seen) < _LONGEST and len(stops) < most and not finished[cell, state]:
        seen.add((cell, state))
        if (action := int(actions[cell, state])) < 0:
            break
        before, cell = cell, int(aims[cell, action])
        if action >= len(world.actions):
            act = world.acts[action - len(world.actions)]
            state, lap = after_act(policy, int(letters[cell]), state, act.name)
            places = [act.at] if len(way) > 1 and act.at else [act.name] * (len(way) > 1 or not stops)
        else:
            outcome, matters = policy.outcome(int(letters[cell])), policy.outcome(int(letters[cell]) | instant)
            new = letters[cell] & ~letters[before] if matters.automaton_state[state] != state else 0
            places = [name for bit, name in enumerate(policy.automaton.propositions) if new and new >> bit & 1]
            state, lap = int(outcome.automaton_state[state]), bool(outcome.accepted[state])
            way += [cell] * (cell != before)
        if places:
            stops, way = [*stops, Stop(" and ".join(places), way)], [cell]
        if lap and stops:
            break
    if len(way) > 1:  # It ends where it waits.
        stops.append(Stop(" and ".join(sorted(world.regions_at(cell))), way))
    return stops
