"""A policy's route on a map, from its runs with no slips."""

from typing import NamedTuple

import numpy as np

from ..logic.bounds import INSTANT
from ..policy.table import Policy
from ..task.site import Site
from ..world.floor import flood
from ..world.regions import overlapped
from .job import Job
from .observation import Observation
from .route import GOAL, KEEP_OUT, Route

_ONWARD = 1.0  # Metres past the goal, to the target.
_MOST_STAGES = 3  # That a route may pass by moving alone. With more, the formula counts moves.
_MOST_OTHER_GOALS = 20  # That are looked at. The planner must not keep its watchdogs waiting.


class _Leg(NamedTuple):
    goal: np.ndarray  # [cells]
    keep_out: np.ndarray  # [cells]
    cell: int  # Where the policy reaches the goal,
    state: int  # and the automaton's state until then.


class _Rollouts:
    """A policy's runs with no slips, while the signals stay as they are."""

    def __init__(self, policy: Policy, signals: frozenset[str]) -> None:
        self.world = world = policy.world.as_grid()
        self._letters, self._actions, self._stuck = (
            world.encoding.by_cell(table)[:, world.encoding.valuation_of(signals)]
            for table in (policy.letters, policy.actions, policy.stuck)
        )
        distinct, self._kind = np.unique(self._letters, return_inverse=True)
        self._after, self._after_a_tick = (
            np.array(
                [np.where(each.violated, -1, each.automaton_state) for each in map(policy.outcome, letters.tolist())]
            )
            for letters in (distinct | policy.automaton.letter([INSTANT]), distinct)
        )
        self._timed, self._aims = policy.automaton.timed, policy.aims(world.encoding.valuation_of(signals))
        self._blank = policy.automaton.letter(signals)

    def successors(self, state: int) -> np.ndarray:
        """[cells]: the automaton's state on entering each, or -1 for a violation."""
        return self._after[self._kind, state]

    def enter(self, cell: int, state: int) -> int:
        return int(self._after[self._kind[cell], state])

    def tick(self, cell: int, state: int) -> int:
        """The state a step of time later. The robot may yet keep a deadline that its cells would miss."""
        later = int(self._after_a_tick[self._kind[cell], state]) if self._timed else state
        return later if later >= 0 else state

    def act(self, cell: int, state: int) -> str:
        return self.world.choices[action] if (action := self._actions[cell, state]) >= len(self.world.actions) else ""

    def aim(self, cell: int, state: int) -> int:
        action = self._actions[cell, state]
        return int(self._aims[cell, action]) if action >= 0 and state >= 0 else cell

    def leg(self, start: int, state: int, anywhere: bool = False) -> _Leg | None:
        """Until it enters a place that matters to the task, or comes to rest. None if it counts moves, or violates.

        Every other place that would change the automaton's state is kept out of. So whichever way the driver takes,
        the automaton goes through the same states. With `anywhere`, the goal is all of the place in which it rests.
        """
        letters, own = self._letters, self._letters == self._letters[start]
        cell, seen, stages = start, set[tuple[int, int]](), 0
        keep_out = self.successors(state) < 0
        while (cell, state) not in seen and stages < _MOST_STAGES and not keep_out[start]:
            seen.add((cell, state))
            before, cell = cell, self.aim(cell, state)
            if (entered := self.enter(cell, state)) < 0:
                break
            if entered == state and cell != before:
                state = self.tick(cell, state)
                continue
            following, goal = self.successors(state), letters == letters[cell]
            changes = (following != state) & ~(own & (stages > 0))
            if entered != state and (own[cell] or letters[cell] == self._blank):  # Moving on is all that it takes.
                keep_out, state, stages = keep_out | (changes & (following != entered)), entered, stages + 1
                continue
            if entered == state and not anywhere:
                cells, actions = np.arange(len(goal)), self._actions[:, state]
                acts = {act.name: act.cells for act in self.world.acts}
                goal &= acts.get(self.act(cell, state), self._aims[cells, actions] == cells) & (actions >= 0)
            goal = self.part(goal & ~self._stuck[:, entered], cell)
            return _Leg(goal, (keep_out | changes) & ~goal, cell, state) if goal[cell] and not goal[start] else None
        return None

    def move(self, start: int, state: int) -> _Leg:
        cell, following, cells = self.aim(start, state), self.successors(state), np.arange(self.world.cells)
        return _Leg(cells == cell, (following != following[cell]) & (cells != start), cell, state)

    def with_other_goals(self, leg: _Leg) -> _Leg:
        """Any place will do that changes the automaton's state, and from which the policy goes on with no violation."""
        goal, left = leg.goal.copy(), leg.keep_out & (self.successors(leg.state) >= 0)
        for _ in range(_MOST_OTHER_GOALS):
            if left.any():
                part = self.part(left & (self._letters == self._letters[cell := int(left.argmax())]), cell)
                goal, left = goal | (part & self._goes_on(cell, leg.state)), left & ~part
        return leg._replace(goal=goal, keep_out=leg.keep_out & ~goal)

    def _goes_on(self, cell: int, state: int) -> bool:
        seen = set[tuple[int, int]]()
        while (state := self.enter(cell, state)) >= 0 and (cell, state) not in seen:
            if self._stuck[cell, state] or self._actions[cell, state] < 0:
                return False
            seen.add((cell, state))
            cell = self.aim(cell, state)
        return state >= 0

    def part(self, cells: np.ndarray, cell: int) -> np.ndarray:
        """Those of these cells that are joined to one."""
        grid = self.world.grid
        return flood(grid.spread(cells), tuple(grid.places[cell]))[grid.free]


def plan_route(policy: Policy, site: Site, state: int, here: Observation, any_goal: bool = False) -> Route:
    """With `any_goal`, as when the way is shut, it need not be the goal that the policy has chosen."""
    signals, grid = here.labels.intersection(policy.world.signals), site.world.grid
    rollouts, start = _Rollouts(policy, signals), grid.number(*here.place)
    leg = None if site.settings.robot.record else rollouts.leg(start, state)  # A record needs the policy's own moves.
    if leg and not _can_enter(site, policy, leg):  # It may wait in a cell at a region's very edge.
        leg = rollouts.leg(start, state, anywhere=True)
    one_move = not (leg and _can_enter(site, policy, leg))
    leg = leg if leg and not one_move else rollouts.move(start, state)
    if any_goal and not one_move:
        leg = rollouts.with_other_goals(leg)
    cell, onward = leg.cell, leg.state
    for _ in range(0 if one_move else round(_ONWARD / grid.cell_size)):
        cell = rollouts.aim(cell, onward := rollouts.enter(cell, onward) if onward >= 0 else onward)

    def violates(*names: str) -> bool:
        return bool(policy.outcome(policy.automaton.letter(signals.union(names))).violated[state])

    labels, grown, forbidden = rollouts.world.regions_at(start), policy.automaton.forbidden(site.shapes), {}
    cells = grid.spread(np.uint8(KEEP_OUT) * leg.keep_out)
    for name in site.shapes if not violates(*labels) else ():
        if violates(name) and violates(name, *labels):
            forbidden[name] = site.settings.world.robot_radius * (name in grown)
            # The driver can go where no cell is free, and a cell that two regions share has one's label only.
            cells[overlapped(grid, site.shapes[name], forbidden[name]) & ~(one_move & grid.free)] = KEEP_OUT
    cells[grid.spread(leg.goal)] = GOAL
    cells[grid.spread(site.world.gates.signals & site.world.encoding.valuation_of(here.labels) > 0)] = KEEP_OUT
    for name in (name for name in site.settings.forbidden if name in site.shapes):  # The policy may not know of it yet.
        forbidden[name] = site.settings.world.robot_radius
        cells[overlapped(grid, site.shapes[name], forbidden[name])] = KEEP_OUT
    required = tuple(name for name in site.shapes if violates() and not violates(name) and not one_move)
    station = _station(site, policy, leg, rollouts.act(leg.cell, leg.state))
    return Route(cells, complex(*grid.centre(*grid.places[cell])), forbidden, required, one_move, station)


def _station(site: Site, policy: Policy, leg: _Leg, act: str) -> str:
    """A place with a heading at the leg's end, that the formula reads or where an act is to be done."""
    wanted = {*policy.automaton.propositions, site.settings.actions[act].at if act else ""}
    stations = (name for name, region in site.settings.regions.items() if region.yaw is not None and name in wanted)
    return next((name for name in stations if site.world.regions[name][leg.cell]), "")


def _can_enter(site: Site, policy: Policy, leg: _Leg) -> bool:
    """Whether some point of the goal's cells is well inside all the regions that the formula reads there."""
    names = [name for name in site.world.regions_at(leg.cell) if name in policy.automaton.propositions]
    if not names:
        return True
    points, grid = site.areas.common_core(names), site.world.grid
    return bool(grid.spread(leg.goal)[grid.clipped_places(points.real, points.imag)].any())


class Routes:
    """The route in force. It changes with the stage of the task, and not with each move."""

    def __init__(self) -> None:
        self._situation: object = None
        self._route: Route | None = None
        self._any_goal = False

    def current(self, site: Site, job: Job | None, moving: bool, shut: bool) -> Route | None:
        """`shut` says that the driver has found no way along the route."""
        if not job:
            self._situation = self._route = None
            return None
        monitor, here = job.guide, job.here
        policy, world = monitor.policy, monitor.policy.world.as_grid()
        place = here.place if self._route and self._route.one_move else None
        situation = (
            policy,
            monitor.automaton_state,
            world.regions_at(world.cell_at(here.place)) | here.labels,
            moving,
            site,
        )
        if (changed := (situation, place) != self._situation) or (shut and not self._any_goal):
            same_stage = isinstance(self._situation, tuple) and self._situation[0][:2] == situation[:2]
            self._any_goal = (self._any_goal and same_stage) if changed else True
            route = plan_route(policy, site, monitor.automaton_state, here, self._any_goal)
            self._situation = situation, here.place if route.one_move else None
            self._route = self._route if route.same_as(self._route) else route
        return self._route
