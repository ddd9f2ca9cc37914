"""What the robot is doing, in words."""

import numpy as np

from ..policy.stops import stops_ahead
from ..policy.table import Policy
from ..policy.words import Words
from ..task.site import Site
from .job import Job

_CHORD = 4  # Cells. A driver cuts the corners of a staircase of moves.


class Itinerary:
    def __init__(self) -> None:
        self.way = np.zeros(0, complex)  # To the next stop, as x + iy.
        self.stage = ""
        self._lap: object = None
        self._total = 0

    def describe(self, job: Job, site: Site, steers: bool) -> str:
        """It sets `way` and `stage` too. A driver that `steers` takes the shortest way at any angle."""
        guide, here, grid = job.guide, job.here, site.world.grid
        policy, signals = guide.policy, here.labels.intersection(site.world.signals)
        stops = stops_ahead(
            policy,
            grid.number(*here.place),
            guide.automaton_state,
            valuation := policy.world.encoding.valuation_of(signals),
        )
        after = next((letter.labels for letter in reversed(guide.history) if {*letter.labels} - signals), ())
        self.stage = Words(policy.world).stage(after, stops[0].name if stops else "", signals, guide.step.finished)
        if (lap := (guide, policy, guide.laps)) != self._lap:
            begun = not guide.laps and guide is job.monitor
            first = stops_ahead(policy, site.world.start, _first_state(policy, site), valuation) if begun else []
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
