"""What a policy foresees around a robot whose moves do not slip."""

from typing import NamedTuple

import numpy as np

from ..policy.table import Policy
from ..world.encoding import StateEncoding
from .observation import Observation, Place

_LONGEST_RUN = 8  # Cells.


class Guard(NamedTuple):
    """What the labeller must report at once, and not only when the move ends."""

    cells: list[int]  # Those around the robot that it would be a violation to enter.
    valuations: list[int]  # The values of the signals that would make a new violation here or next door.


def guard(
    policy: Policy, automaton_state: int, here: Observation, action: int | None, encoding: StateEncoding
) -> Guard:
    """`encoding` is the labeller's. A policy may leave out signals that it does not read."""
    world, (row, column) = policy.world.as_grid(), here.place
    near = world.grid.numbers[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
    near, signals = near[near >= 0], world.encoding.valuation_of(here.labels)
    violating = world.encoding.by_cell(policy.violating(automaton_state))
    cells = near[violating[near, signals]].tolist()
    if not world.signals:
        return Guard(cells, [])
    urgent = (violating[near] & ~violating[near, signals, None]).any(axis=0)
    if violating[cell := world.grid.number(row, column), signals]:
        # The robot must move on, so ending its move here would itself be a violation. Do so only if one is certain.
        urgent &= violating[cell if action is None else world.aims[cell, action]]
    as_planned = [world.encoding.valuation_of(encoding.signals_on(each)) for each in range(encoding.valuations)]
    return Guard(cells, np.flatnonzero(urgent[as_planned]).tolist())


def straight_run(policy: Policy, automaton_state: int, here: Observation) -> list[Place]:
    """The robot's place, the cell that its action aims at, and those that the same action then leads to."""
    world = policy.world.as_grid()
    cells, signals = [world.grid.number(*here.place)], world.encoding.valuation_of(here.labels)
    first = state = world.encoding.state(cells[0], signals)
    action = policy.actions[first, automaton_state]
    # A cell with other labels may change the automaton's state, so the look ahead ends there.
    while policy.actions[state, automaton_state] == action and policy.letters[state] == policy.letters[first]:
        cells.append(int(world.aims[cells[-1], action]))
        state = world.encoding.state(cells[-1], signals)
        if cells[-1] == cells[-2] or len(cells) == _LONGEST_RUN:
            break
    return [(row, column) for row, column in world.grid.places[cells].tolist()]


def waits_for_a_slip(policy: Policy) -> int | None:
    """A cell from which the policy, run from its start, gets nowhere unless a move goes astray."""
    world, seen = policy.world.as_grid(), dict[tuple[int, int], int]()
    cell, automaton_state, laps = world.start, policy.initial_memory, 0
    while True:
        step = policy.observe(automaton_state, cell, world.regions_at(cell))
        if step.finished or step.stuck or step.action is None:
            return None
        laps += step.accepted
        if (cell, step.memory) in seen:
            idle = seen[cell, step.memory] == laps and step.action.value != world.stay
            return cell if idle and not _signals_lead_on(policy, (cell, automaton_state)) else None
        seen[cell, step.memory] = laps
        cell, automaton_state = int(world.aims[cell, step.action.value]), step.memory


def _signals_lead_on(policy: Policy, start: tuple[int, int]) -> bool:
    """Whether some values of the signals take a robot that never slips from here to the end of a lap."""
    world, seen = policy.world.as_grid(), {start}
    for cell, automaton_state in (queue := list(seen)):
        for valuation in range(world.valuations):
            step = policy.observe(automaton_state, cell, world.labels(world.encoding.state(cell, valuation)))
            if step.accepted:
                return True
            if step.action and (following := (int(world.aims[cell, step.action.value]), step.memory)) not in seen:
                seen.add(following)
                queue.append(following)
    return False
