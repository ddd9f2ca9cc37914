"""What a policy foresees around a robot whose moves do not slip."""

from collections.abc import Collection

from ..policy import Policy

Place = tuple[int, int]
_LONGEST_RUN = 8  # Cells.


def guarded_cells(policy: Policy, memory: int, place: Place, labels: Collection[str]) -> list[int]:
    """The cells around a place that it would be a violation to enter."""
    world, (row, column) = policy.world, place
    assert world.grid is not None
    near = world.grid.numbers[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].ravel().tolist()
    violating, signals, valuations = policy.violating(memory), world.state(0, labels), world.valuations
    return [cell for cell in near if cell >= 0 and violating[cell * valuations + signals]]


def straight_run(policy: Policy, memory: int, place: Place, labels: Collection[str]) -> list[Place]:
    """The place, the cell that its action aims at, and those that the same action then leads to."""
    world = policy.world
    assert world.grid is not None and world.aims is not None
    cells, signals = [world.grid.number(*place)], world.state(0, labels)
    first = state = cells[0] * world.valuations + signals
    move = policy.actions[first, memory]
    # A cell with other labels may change the automaton's state, so the look ahead ends there.
    while policy.actions[state, memory] == move and policy.letters[state] == policy.letters[first]:
        cells.append(int(world.aims[cells[-1], move]))
        state = cells[-1] * world.valuations + signals
        if cells[-1] == cells[-2] or len(cells) == _LONGEST_RUN:
            break
    return [(row, column) for row, column in world.grid.places[cells].tolist()]


def waits_for_a_slip(policy: Policy) -> int | None:
    """A cell from which the policy, run from its start, gets nowhere unless a move goes astray."""
    world, seen = policy.world, dict[tuple[int, int], int]()
    assert world.aims is not None
    cell, memory, laps = world.start, policy.initial_memory, 0
    while True:
        step = policy.observe(memory, cell, world.labels(cell * world.valuations))
        if step.finished or step.stuck or step.action is None:
            return None
        laps += step.accepted
        if (cell, step.memory) in seen:
            return cell if seen[cell, step.memory] == laps and step.action.value != world.stay else None
        seen[cell, step.memory] = laps
        cell, memory = int(world.aims[cell, step.action.value]), step.memory
