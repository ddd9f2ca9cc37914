"""On a map, what a policy asks of the driver: where to go next, and what to keep out of on the way."""

from typing import NamedTuple

import numpy as np

from ..policy.table import Policy
from ..task.site import Site
from .monitor import Monitor
from .observation import Observation

GOAL, KEEP_OUT = 1, 2  # As in Route.msg.
_ONWARD = 1.0  # Metres past the goal, to the target.
_MOST_STAGES = 3  # That a route may pass by moving alone. With more, the formula counts moves.


class Route(NamedTuple):
    cells: np.ndarray  # [rows, columns] of the grid: GOAL, KEEP_OUT, or 0.
    target: complex  # Where the policy goes on to, a little past the goal, as x + iy.
    forbidden: dict[str, float]  # The regions that it is a violation to enter, or to come this near.
    required: tuple[str, ...] = ()  # Those that it is a violation to leave.
    one_move: bool = False  # The goal is the next cell, so every move needs a new route.

    def same_as(self, other: "Route | None") -> bool:
        return other is not None and self[1:] == other[1:] and np.array_equal(self.cells, other.cells)


def plan_route(policy: Policy, site: Site, automaton_state: int, here: Observation) -> Route:
    """Follow the policy, with no slips, until it enters a place that matters to the task or comes to rest.

    The goal is the part of the floor that would do as well. Any other place that would change the automaton's state is
    kept out of, so whichever way the driver takes, the automaton goes through the same states.
    """
    from ..world.floor import flood
    from ..world.regions import overlapped

    world, grid = policy.world.as_grid(), site.world.grid
    signals = here.labels.intersection(world.signals)
    letters, actions, stuck = (
        world.encoding.by_cell(table)[:, world.encoding.valuation_of(signals)]
        for table in (policy.letters, policy.actions, policy.stuck)
    )
    distinct, kind = np.unique(letters, return_inverse=True)
    outcomes = [policy.outcome(letter) for letter in distinct.tolist()]

    def successors(state: int) -> np.ndarray:
        """[cells]: the automaton's state on entering each, or -1 for a violation."""
        return np.array([-1 if each.violated[state] else each.automaton_state[state] for each in outcomes])[kind]

    def aim(cell: int, state: int) -> int:
        return int(world.aims[cell, actions[cell, state]]) if actions[cell, state] >= 0 else cell

    cell = start = world.cell_at(here.place)
    own = letters == letters[start]
    plain = own | (letters == policy.automaton.letter(signals))
    state, following, seen = automaton_state, successors(automaton_state), set[tuple[int, int]]()
    keep_out, goal, stages = following < 0, np.zeros(world.cells, bool), 0
    while (cell, state) not in seen and stages < _MOST_STAGES:
        seen.add((cell, state))
        before, cell = cell, aim(cell, state)
        if (entered := following[cell]) == state and cell != before:
            continue
        keep_out |= (following != state) & (following != entered) & ~(own & (stages > 0))
        if cell == before and entered == state:
            goal = (letters == letters[cell]) & (following == state) & (actions[:, state] >= 0)
            goal &= world.aims[np.arange(world.cells), actions[:, state]] == np.arange(world.cells)
            break
        if not plain[cell] or entered < 0:
            goal = (following == entered) & ~plain & ~stuck[:, entered]
            break
        state, following, stages = entered, successors(entered), stages + 1

    # A robot that records its moves must make the policy's own.
    if one_move := bool(not goal[cell] or goal[start] or keep_out[start] or entered < 0 or site.settings.robot.record):
        cell, following = aim(start, automaton_state), successors(automaton_state)
        goal, keep_out = (
            np.arange(world.cells) == cell,
            (following != following[cell]) & (np.arange(world.cells) != start),
        )
    cells = np.zeros(grid.free.shape, np.uint8)
    cells[grid.free] = goal
    goal_cells = flood(cells > 0, tuple(grid.places[cell]))
    cells[grid.free] = KEEP_OUT * (keep_out & ~goal)
    for _ in range(0 if one_move else round(_ONWARD / grid.cell_size)):
        state = int(outcomes[kind[cell]].automaton_state[state])
        cell = aim(cell, state)

    def violates(labels: frozenset[str]) -> bool:
        return bool(policy.outcome(policy.automaton.letter(labels)).violated[automaton_state])

    labels, grown = world.regions_at(start) | signals, policy.automaton.forbidden(site.shapes)
    hazards = [name for name in site.shapes if violates(labels | {name}) and violates(signals | {name})]
    forbidden = {name: site.settings.world.robot_radius * (name in grown) for name in hazards if not violates(labels)}
    for name, margin in forbidden.items():  # The driver can go where no cell is free.
        cells[overlapped(grid, site.shapes[name], margin) & ~grid.free] = KEEP_OUT
    cells[goal_cells] = GOAL
    required = tuple(
        name for name in site.shapes if name in labels and not violates(labels) and violates(labels - {name})
    )
    return Route(cells, complex(*grid.centre(*grid.places[cell])), forbidden, required, one_move)


class Routes:
    """The route in force. It changes with the stage of the task, and not with each move."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._situation: object = None
        self._route: Route | None = None

    def current(self, monitor: Monitor | None, here: Observation | None, moving: bool) -> Route | None:
        if not (self._site.floor and monitor and here):
            self._situation = self._route = None
            return None
        policy, world = monitor.policy, monitor.policy.world.as_grid()
        place = here.place if self._route and self._route.one_move else None
        situation = policy, monitor.automaton_state, world.regions_at(world.cell_at(here.place)) | here.labels, moving
        if (situation, place) != self._situation:
            route = plan_route(policy, self._site, monitor.automaton_state, here)
            self._situation = situation, here.place if route.one_move else None
            self._route = self._route if route.same_as(self._route) else route
        return self._route
