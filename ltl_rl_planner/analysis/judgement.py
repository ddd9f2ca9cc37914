"""A verdict in one sentence, for the top of a report."""

from typing import NamedTuple

from .rollouts import RolloutVerdict
from .verdict import Verdict
from .wording import how_often

_SAFE = 0.95  # The chance of a first pass with no violation, from which a policy is said to do its task.


class Judgement(NamedTuple):
    tone: str  # "good", "warning" or "bad".
    text: str


def judgement(verdict: Verdict | RolloutVerdict) -> Judgement:
    if isinstance(verdict, Verdict):
        if verdict.conduct.impossible:
            return Judgement("bad", f"The task cannot be done: {verdict.conduct.impossible}.")
        if verdict.conduct.asks_nothing:
            return Judgement("warning", "The task asks for nothing: a robot that stays at the start meets it.")
    if verdict.shortfall:
        return Judgement("bad", f"This policy falls short, so do not drive it: {verdict.shortfall[0]}.")
    names, what = ["satisfaction_probability"], "does the task"
    if isinstance(verdict, Verdict):
        if verdict.policy.steps_per_lap is None:
            return Judgement("bad", "This policy never completes the task.")
        if not verdict.policy.finishes:
            names, what = ["first_pass_probability", "first_lap_probability"], "gets through its first lap safely"
    chance = min(verdict.lower_bounds.get(name, getattr(verdict.policy, name)) for name in names)
    # The first lap of a patrol can be safer than the others.
    rate = (
        (verdict.policy.violations_per_lap or 0) if isinstance(verdict, Verdict) and not verdict.policy.finishes else 0
    )
    trapped = isinstance(verdict, Verdict) and (verdict.policy.laps_before_stuck or 1e9) < 1 / (1 - _SAFE)
    often = how_often(chance) if verdict.exact else f"at least {how_often(min(chance, 0.9999))}, by an estimate"
    if chance < _SAFE or rate > 1 - _SAFE or trapped or verdict.never_observed:
        return Judgement("warning", f"This task is risky: the policy {what} {often}.")
    return Judgement("good", f"This policy {what} {often}.")
