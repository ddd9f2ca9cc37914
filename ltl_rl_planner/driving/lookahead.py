"""What a policy foresees around a robot whose moves do not slip."""

from typing import NamedTuple

import numpy as np

from ..policy.stops import after_act
from ..policy.table import Policy, Step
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
    if policy.automaton.timed or world.doors:  # A deadline begins, or a door shuts, at that very moment.
        return Guard(cells, list(range(encoding.valuations)))
    urgent = (violating[near] & ~violating[near, signals, None]).any(axis=0)
    if violating[cell := world.grid.number(row, column), signals]:
        # The robot must move on, so ending its move here would itself be a violation. Do so only if one is certain.
        urgent &= violating[cell if action is None else policy.aims(signals)[cell, action]]
    as_planned = [world.encoding.valuation_of(encoding.signals_on(each)) for each in range(encoding.valuations)]
    return Guard(cells, np.flatnonzero(urgent[as_planned]).tolist())


def straight_run(policy: Policy, automaton_state: int, here: Observation, action: int) -> list[Place]:
    """The robot's place, the cell that its action aims at, and those that the same action then leads to."""
    world = policy.world.as_grid()
    cells, signals = [world.grid.number(*here.place)], world.encoding.valuation_of(here.labels)
    first = state = world.encoding.state(cells[0], signals)
    # A cell with other labels may change the automaton's state, so the look ahead ends there.
    while state == first or (
        policy.actions[state, automaton_state] == action and policy.letters[state] == policy.letters[first]
    ):
        cells.append(int(policy.aims(signals)[cells[-1], action]))
        state = world.encoding.state(cells[-1], signals)
        if cells[-1] == cells[-2] or len(cells) == _LONGEST_RUN:
            break
    return [(row, column) for row, column in world.grid.places[cells].tolist()]


def _next_step(policy: Policy, cell: int, step: Step, valuation: int, after: int) -> tuple[int, Step]:
    """Where the step's action leads if nothing goes wrong, and the signals change from one valuation to another."""
    assert step.action
    cell, world = int(policy.aims(valuation)[cell, step.action.value]), policy.world
    labels = world.labels(world.encoding.state(cell, after))
    if step.action.name in world.actions:
        return cell, policy.observe(step.memory, cell, labels)
    memory, lap = after_act(policy, policy.automaton.letter(labels), step.memory, step.action.name)
    following = policy.observe(memory, cell, labels)
    return cell, following._replace(accepted=lap or following.accepted)


def waits_for_a_slip(policy: Policy) -> int | None:
    """A cell from which the policy, run from its start, gets nowhere unless a move goes astray."""
    world, seen, laps = policy.world.as_grid(), dict[tuple[int, int], int](), 0
    cell, step = world.start, policy.observe(policy.initial_memory, world.start, world.regions_at(world.start))
    while not (step.finished or step.stuck or step.action is None):
        laps += step.accepted
        if (cell, step.memory) in seen:
            idle = seen[cell, step.memory] == laps and step.action.value < (world.stay or len(world.actions))
            return cell if idle and not _signals_lead_on(policy, cell, step) else None
        seen[cell, step.memory] = laps
        cell, step = _next_step(policy, cell, step, 0, 0)
    return None


def _signals_lead_on(policy: Policy, start: int, first: Step) -> bool:
    """Whether some values of the signals take a robot that never slips from here to the end of a lap."""
    seen = {(start, first, 0)}
    for cell, step, valuation in (queue := list(seen)):
        for after in range(policy.world.valuations):
            following = (*_next_step(policy, cell, step, valuation, after), after)
            if following[1].accepted:
                return True
            if following[1].action and following not in seen:
                seen.add(following)
                queue.append(following)
    return False
