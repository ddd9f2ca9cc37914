"""The verdict by rollouts, where no exact one can be had: a policy's episodes, and exact binomial bounds on them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..logic.tracker import Tracker
from ..policy.network import Course, QFunction, commitment_broken
from ..world.replay import HORIZON, Stream

_CONFIDENCE = 0.95
_STUCK = 0.05  # Of the episodes. With more, a policy falls short.
_TRACES = 12  # Episodes that are kept, for the report.
_FIGURES = {
    "satisfaction_probability": "It does the task",
    "violation_probability": "It violates the task",
    "termination_probability": "The episode terminates first",
    "stuck_probability": "It gets stuck, or runs out of time",
}


class Rollouts(NamedTuple):
    """Each is [episodes]. One that is not satisfied, violated or terminated is stuck."""

    satisfied: np.ndarray  # The task was met, or had no violation and was still being done at the end.
    violated: np.ndarray
    terminated: np.ndarray  # In a state that does not satisfy the formula.
    met: np.ndarray  # For good, so that nothing rests on what comes after the episode.
    first_lap: np.ndarray  # The step that ended it with no violation, or -1.
    laps: np.ndarray
    steps: np.ndarray
    relapsed: np.ndarray  # It is stuck, with a setback as well as an accepting step in its second half.
    stirred: np.ndarray  # Its value had stopped rising at the end, so a restless policy was adding noise.

    @property
    def stuck(self) -> np.ndarray:
        return ~(self.satisfied | self.violated | self.terminated)

    @property
    def reckless(self) -> np.ndarray:
        return self.violated | self.terminated | self.relapsed

    def joined(self, other: "Rollouts") -> "Rollouts":
        return Rollouts(*map(np.append, self, other))


def roll_out(
    stream: Stream,
    tracker: Tracker,
    q: QFunction,
    episodes: int,
    random: np.random.Generator,
    traces: list | None = None,
) -> Rollouts:
    """At least so many. Each ends at its first violation, or when its task is met. `traces` gets the first few."""
    rounds: list[Rollouts] = []
    while sum(len(each.steps) for each in rounds) < episodes:
        rows: list[np.ndarray] | None = [] if traces is not None and len(traces) < _TRACES else None
        rounds.append(last := _round(stream, tracker, q, int(random.integers(2**31)), rows))
        if traces is not None and rows:
            runs = np.array(rows).swapaxes(0, 1)[: _TRACES - len(traces)]
            traces += [(run[: last.steps[at] + 1], bool(last.satisfied[at])) for at, run in enumerate(runs)]
    return Rollouts(*map(np.concatenate, zip(*rounds, strict=True)))


def _round(stream: Stream, tracker: Tracker, q: QFunction, seed: int, rows: list[np.ndarray] | None) -> Rollouts:
    """A single environment has one episode in a round, so the loop does little, and they are scored afterwards."""
    seen, automaton = stream.reset(seed, anywhere=False), tracker.automaton
    size, broken, history = len(seen.rows), commitment_broken(automaton), []
    state, action, running = np.full(size, automaton.initial), np.zeros(size, int), np.ones(size, bool)
    course = Course.begun(state)
    for _ in range((stream.time_limit or HORIZON) + 1):
        if rows is not None:
            rows.append(seen.rows[:_TRACES])
        (state, violated, accepted, _), lasting = tracker.read(seen.labels, state)
        history.append((state, running, violated, accepted, lasting, seen.terminated))
        running = running & ~(violated | tracker.met[state] | seen.terminated | seen.truncated)
        if not (left := np.count_nonzero(running)):
            break
        course.copy[broken[course.copy, state]] = 0
        if left == size:
            action, course = q.choose(seen.rows, state, course)
        else:
            own = Course(*(each[running] for each in course))
            action[running], onward = q.choose(seen.rows[running], state[running], own)
            course = course._replace(state=course.state.copy())  # The history holds that array too.
            for whole, part in zip(course, onward, strict=True):
                whole[running] = part
        seen = stream.step(action, running)
    return _scored(tracker, course, *map(np.array, zip(*history, strict=True)))


def _scored(tracker: Tracker, course: Course, state: np.ndarray, *flags: np.ndarray) -> Rollouts:
    """The states and the flags are [steps, episodes]."""
    running, violation, accepted, lasting, terminal = flags
    steps, violated, safe = running.sum(axis=0) - 1, (running & violation).any(axis=0), running & ~violation
    meets = safe & (tracker.met[state] | (terminal & lasting))
    met, lap = meets.any(axis=0), meets | (safe & accepted)
    terminated, first_lap = (safe & terminal).any(axis=0) & ~met, np.where(lap.any(axis=0), lap.argmax(axis=0), -1)
    late = safe & (np.arange(len(state))[:, None] >= steps / 2)
    good, bad = ((sets[:, state] & late).any(axis=1) for sets in (tracker.automaton.good, tracker.automaton.bad))
    satisfied = met | ((good & ~bad).any(axis=0) & ~violated & ~terminated)
    relapsed = good.any(axis=0) & ~(satisfied | violated | terminated)
    return Rollouts(satisfied, violated, terminated, met, first_lap, lap.sum(axis=0), steps, relapsed, course.stirred)


def lower_bound(successes: int, trials: int) -> float:
    """Clopper and Pearson's (Biometrika 1934), one-sided."""
    from scipy.special import betaincinv

    return float(betaincinv(successes, trials - successes + 1, 1 - _CONFIDENCE)) if successes else 0.0


@dataclass(frozen=True)
class RolloutMetrics:
    satisfaction_probability: float
    violation_probability: float
    termination_probability: float
    stuck_probability: float
    first_lap_probability: float  # With no violation. For a task that is met, the same as meeting it.
    first_lap_steps: float | None
    laps: float  # In an episode, until any violation.


@dataclass(frozen=True)
class RolloutVerdict:
    episodes: int
    time_limit: int  # The longest episode, or the limit that they had.
    policy: RolloutMetrics
    lower_bounds: dict[str, float]
    upper_bounds: dict[str, float]
    never_observed: tuple[str, ...]
    notes: tuple[str, ...]
    shortfall: tuple[str, ...]
    exact: bool = False

    def headline(self) -> list[str]:
        metrics, least = self.policy, np.floor(1000 * self.lower_bounds["satisfaction_probability"]) / 10
        done = round(metrics.satisfaction_probability * self.episodes)
        lines = [
            f"The policy does the task at least {least:.1f}% of the time: "
            f"it did in {done:,} of {self.episodes:,} new episodes."
        ]
        if metrics.first_lap_steps is not None:
            lines.append(f"It first gets through it in about {metrics.first_lap_steps:,.1f} steps.")
        return lines + [
            f"But '{name}' was never observed, so these figures say nothing about it." for name in self.never_observed
        ]

    def table(self) -> list[list[str]]:
        columns = vars(self.policy), self.lower_bounds, self.upper_bounds
        rows = [[f"  {label}", *(f"{each[name]:.4f}" for each in columns)] for name, label in _FIGURES.items()]
        return [["Verdict (by rollouts)", "policy", "at least", "at most"], *rows]

    def remarks(self) -> list[str]:
        return [*self.notes, *(f"The policy falls short: {reason}." for reason in self.shortfall)]


def judge_rollouts(runs: Rollouts, time_limit: int | None, never_observed: tuple[str, ...]) -> RolloutVerdict:
    episodes, limit, lapped = len(runs.steps), time_limit or int(runs.steps.max()), runs.first_lap >= 0
    events = runs.satisfied, runs.violated, runs.terminated, runs.stuck, lapped
    counts = dict(zip([*_FIGURES, "first_lap_probability"], (int(each.sum()) for each in events), strict=True))
    metrics = RolloutMetrics(
        **{name: count / episodes for name, count in counts.items()},
        first_lap_steps=float(runs.first_lap[lapped].mean()) if lapped.any() else None,
        laps=float(runs.laps.mean()),
    )
    notes = [
        f"Each bound has {_CONFIDENCE:.0%} confidence, for episodes that begin as the environment's `reset` has them."
    ]
    if (runs.satisfied & ~runs.met).any():
        notes.append(
            f"No finite run shows what happens for ever. Here the task counts as done if an episode of up to {limit:,} "
            "steps has no violation, and in its second half an accepting step and no setback. A risk that is small "
            "in one episode is certain to come true in an endless run."
        )
    shortfall = []
    if not runs.satisfied.any():
        shortfall.append("it did the task in no episode")
    elif metrics.stuck_probability > _STUCK:
        shortfall.append(f"it gets stuck, or runs out of time, in {metrics.stuck_probability:.0%} of episodes")
    lower = {name: lower_bound(count, episodes) for name, count in counts.items()}
    upper = {name: 1 - lower_bound(episodes - count, episodes) for name, count in counts.items()}
    return RolloutVerdict(episodes, limit, metrics, lower, upper, never_observed, tuple(notes), tuple(shortfall))
