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

    @property
    def stuck(self) -> np.ndarray:
        return ~(self.satisfied | self.violated | self.terminated)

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
    seen, automaton = stream.reset(seed, anywhere=False), tracker.automaton
    size, broken = len(seen.rows), commitment_broken(automaton)
    state, first_lap, (action, laps, steps) = (
        np.full(size, automaton.initial),
        np.full(size, -1),
        np.zeros((3, size), int),
    )
    running, (violated, met, terminated) = np.ones(size, bool), np.zeros((3, size), bool)
    course, (last_good, last_bad) = Course.begun(state), np.full((2, len(automaton.good), size), -1)
    for step in range((stream.time_limit or HORIZON) + 1):
        if rows is not None:
            rows.append(seen.rows[:_TRACES])
        outcome, lasting = tracker.read(seen.labels, state)
        state, steps[running] = outcome.automaton_state, step
        violated |= running & outcome.violated
        running &= ~outcome.violated
        met |= running & (tracker.met[state] | (seen.terminated & lasting))
        laps += running & (outcome.accepted | met)
        first_lap[(laps > 0) & (first_lap < 0)] = step
        last_good[automaton.good[:, state] & running], last_bad[automaton.bad[:, state] & running] = step, step
        terminated |= running & seen.terminated & ~met
        running &= ~(met | seen.terminated | seen.truncated)
        if not running.any():
            break
        course.copy[broken[course.copy, state]] = 0
        action[running], onward = q.choose(
            seen.rows[running], state[running], Course(*(each[running] for each in course))
        )
        for whole, part in zip(course, onward, strict=True):
            whole[running] = part
        seen = stream.step(action, running)
    going_on = ((last_good >= steps / 2) & (last_bad < steps / 2)).any(axis=0) & ~violated & ~terminated
    return Rollouts(met | going_on, violated, terminated, met, first_lap, laps, steps)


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
