"""What the robot is doing, in words: from the policy's run with no slips, to the end of its lap."""

from typing import NamedTuple

import numpy as np

from ..logic.bounds import INSTANT
from ..policy.table import Policy
from ..task.site import Site
from .job import Job
from .lookahead import after_act

_LONGEST = 5_000  # Moves. The planner must not keep its watchdogs waiting.
_CHORD = 4  # Cells. A driver cuts the corners of a staircase of moves.


class Stop(NamedTuple):
    name: str
    way: list[int]  # The cells from the last stop.


def stops_ahead(policy: Policy, site: Site, cell: int, state: int, signals: frozenset[str]) -> list[Stop]:
    """A stop is a place that takes the task further, or where an act is done."""
    world, valuation = policy.world, policy.world.encoding.valuation_of(signals)
    letters, actions, finished = (
        world.encoding.by_cell(table)[:, valuation] for table in (policy.letters, policy.actions, policy.finished)
    )
    aims, instant = policy.aims(valuation), policy.automaton.letter([INSTANT])
    stops, way, seen = list[Stop](), [cell], set[tuple[int, int]]()
    while (cell, state) not in seen and len(seen) < _LONGEST and not finished[cell, state]:
        seen.add((cell, state))
        if (action := int(actions[cell, state])) < 0:
            break
        before, cell = cell, int(aims[cell, action])
        if action >= len(world.actions):
            name = world.choices[action]
            state, lap = after_act(policy, int(letters[cell]), state, name)
            places = [site.settings.actions[name].at] * (len(way) > 1 or not stops)
        else:
            outcome, matters = policy.outcome(int(letters[cell])), policy.outcome(int(letters[cell]) | instant)
            new = letters[cell] & ~letters[before] if matters.automaton_state[state] != state else 0
            places = [name for bit, name in enumerate(policy.automaton.propositions) if new and new >> bit & 1]
            state, lap = int(outcome.automaton_state[state]), bool(outcome.accepted[state])
            way += [cell] * (cell != before)
        if places:
            stops, way = [*stops, Stop(" and ".join(places), way)], [cell]
        if lap:
            break
    if len(way) > 1:  # It ends where it waits.
        stops.append(Stop(" and ".join(sorted(world.regions_at(cell))), way))
    return stops


class Itinerary:
    def __init__(self) -> None:
        self.way = np.zeros(0, complex)  # To the next stop, as x + iy.
        self._lap: object = None
        self._total = 0

    def describe(self, job: Job, site: Site, steers: bool) -> str:
        """It sets `way` too. A driver that `steers` takes the shortest way at any angle."""
        guide, here, grid = job.guide, job.here, site.world.grid
        policy, signals = guide.policy, here.labels.intersection(site.world.signals)
        stops = stops_ahead(policy, site, grid.number(*here.place), guide.automaton_state, signals)
        if (lap := (guide, policy, guide.laps)) != self._lap:
            begun = not guide.laps and guide is job.monitor
            first = stops_ahead(policy, site, site.world.start, _first_state(policy, site), signals) if begun else []
            self._lap, self._total = lap, len(first)
        self._total = max(self._total, len(stops))
        x, y = grid.centre(*grid.places[stops[0].way if stops else []].T)
        self.way = x + 1j * y
        count = f", stop {self._total - len(stops) + 1} of {self._total}" * (self._total > 1 and bool(stops))

        if job.action is not None and (name := policy.world.choices[job.action]) in site.settings.actions:
            action, attempt = site.settings.actions[name], job.performance.attempt if job.performance else 1
            doing = f"doing {name}" if action.calls else f"waiting for {action.until or f'{action.seconds:g} s'}"
            return doing + f" at {action.at}" * bool(action.at) + count + f", try {attempt}" * (attempt > 1)
        if len(self.way) < 2:
            return "standing by" if site.world.signals else "standing"
        chords = np.append(self.way[:: _CHORD if steers else 1], self.way[-1])
        pace = site.world.paces[stops[0].way].mean()
        seconds = np.abs(np.diff(chords)).sum() * pace / site.settings.robot.max_speed
        about = max(1, round(seconds)) if seconds < 20 else 5 * round(seconds / 5)
        return f"going to {stops[0].name or 'a place to wait'}{count}, about {about} s"


def _first_state(policy: Policy, site: Site) -> int:
    return policy.observe(policy.initial_memory, site.world.start, policy.world.regions_at(site.world.start)).memory
