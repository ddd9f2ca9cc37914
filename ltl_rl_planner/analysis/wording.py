"""A verdict in plain words, and as a table."""

import math

from ..logic.conjuncts import in_turn
from ..planning.objectives import find_objective
from .rollouts import RolloutVerdict
from .verdict import Verdict

_CERTAIN = 1 - 1e-9
_FINISHING = {
    "satisfaction_probability": "Chance of satisfying the formula",
    "first_pass_probability": "Chance of finishing with no violation",
    "completion_probability": "Chance of finishing at all",
    "steps_per_lap": "Steps to finish",
    "violations_per_lap": "Violations on the way",
    "lap_cost": "Steps, with violations priced in",
    "paper_return": "Return of the paper's rewards",
}
_ENDLESS = {
    "steps_per_lap": "Steps for each lap",
    "violations_per_lap": "Violations for each lap",
    "lap_cost": "Steps a lap, with violations priced in",
    "laps_before_stuck": "Laps before it is stuck for good",
    "first_pass_probability": "Chance of a first pass with no violation",
    "first_lap_probability": "Chance of a first lap with no violation",
    "completion_probability": "Chance of ending the first lap at all",
    "satisfaction_probability": "Chance of satisfying the formula for ever",
    "paper_return": "Return of the paper's rewards",
}


def describe(verdict: Verdict | RolloutVerdict) -> str:
    opening, figures, closing = in_words(verdict)
    rows = [f"{label:<44}{own:>11}{best:>15}{bound:>17}".rstrip() for label, own, best, bound in figures]
    return "\n".join([*opening, *rows, *closing])


def in_words(verdict: Verdict | RolloutVerdict) -> tuple[list[str], list[list[str]], list[str]]:
    """Its headline, its table and its remarks."""
    if isinstance(verdict, RolloutVerdict):
        return verdict.headline(), verdict.table(), verdict.remarks()
    return headline(verdict), table(verdict), remarks(verdict)


def headline(verdict: Verdict) -> list[str]:
    """What the robot will do, and at what risk."""
    metrics, conduct = verdict.policy, verdict.conduct
    lines = [f"The robot first visits {in_turn(conduct.errands)}."] if conduct.errands else []
    if metrics.steps_per_lap is None:
        lines = ["The robot never completes the task."]
    elif metrics.finishes:
        place = f", and stays at {' and '.join(conduct.ends_at)}" if conduct.ends_at else ""
        lines.append(f"The robot finishes the task in {_about(metrics.steps_per_lap)} steps{place}.")
        lines.append(f"It gets there with no violation {how_often(metrics.first_pass_probability)}.")
    else:
        lines += _endless(verdict)
    if conduct.step_seconds and metrics.steps_per_lap:
        seconds = _rounded(metrics.steps_per_lap * conduct.step_seconds)
        what = "that" if metrics.finishes else "a lap"
        lines.append(f"A step is {conduct.step_seconds:.3g} s, so {what} takes about {seconds} s.")
    if conduct.has_deadlines and metrics.steps_per_lap is not None:
        chance, when = metrics.first_lap_probability, " in its first lap" * (not metrics.finishes)
        lines.append(f"It keeps its deadlines and all other rules{when} {how_often(chance)}.")
    if conduct.may_give_up:
        lines.append(f"A failure of {' or '.join(conduct.may_give_up)}, after all retries, counts as a violation here.")
    for name in verdict.never_observed:
        lines.append(
            f"But '{name}' was never observed, so these figures say nothing about it. If it marks an event that leaves "
            "no trace in the state, give it to `train_on_env` in `transition_labels`."
        )
    if verdict.time_limit and verdict.timely_probability is not None:
        lines.append(
            f"An episode ends after {verdict.time_limit:,} steps. Within that limit it does the task "
            f"{how_often(verdict.timely_probability)}; the other figures allow any time."
        )
    return lines


def _endless(verdict: Verdict) -> list[str]:
    metrics, conduct = verdict.policy, verdict.conduct
    unit, steps, rate = "lap", _about(metrics.steps_per_lap or 0), metrics.violations_per_lap or 0
    if conduct.serves_requests:
        unit, lines = "request", [f"The robot serves requests, one in {steps} steps. Each counts as a lap."]
    else:
        doing = f"patrols {in_turn(conduct.patrol)}" if conduct.patrol else "goes on for ever"
        lines = [f"The robot {doing}, in {steps} steps a lap."]
    if rate < 1e-12 and metrics.laps_before_stuck:
        lines.append("Its risk is a trap, and not a violation.")
    elif rate < 1e-12:
        risk = "It has no violation in the long run"
        first = f", and none on the way in {how_often(metrics.first_lap_probability)}"
        lines.append(f"{risk}{first * (metrics.first_lap_probability < _CERTAIN)}.")
    elif rate < 0.5:
        lines.append(f"Its risk is about 1 violation in {_rounded(1 / rate)} {unit}s.")
    else:
        lines.append(f"Its risk is about {_rounded(rate)} violations for each {unit}.")
    if conduct.stops_on_violation and metrics.steps_before_violation and rate >= 1e-12:
        laps, steps = _rounded(metrics.laps_before_violation or 0), _rounded(metrics.steps_before_violation)
        end = "A violation or a trap" if metrics.laps_before_stuck else "A violation"
        lines.append(f"{end} ends the run, on average after {laps} {unit}s and {steps} steps.")
    elif metrics.laps_before_stuck:
        lines.append(f"It gets stuck for good, on average after {_rounded(metrics.laps_before_stuck)} {unit}s.")
    elif metrics.completion_probability < _CERTAIN:
        lines.append(f"It gets that far {how_often(metrics.completion_probability)}.")
    return lines


def table(verdict: Verdict) -> list[list[str]]:
    """Four columns, with a heading. A figure has a best beside it only where that is the best for that very figure."""
    metrics, uses_rewards = verdict.policy, find_objective(verdict.objective).uses_rewards
    redundant = {
        "first_pass_probability": metrics.finishes
        and math.isclose(metrics.first_pass_probability, metrics.satisfaction_probability, abs_tol=1e-9),
        "first_lap_probability": metrics.first_lap_probability == metrics.first_pass_probability,
        "completion_probability": metrics.completion_probability in (1, metrics.first_lap_probability),
        "laps_before_stuck": metrics.laps_before_stuck is None,
        "lap_cost": verdict.best.lap_cost is None or (metrics.finishes and verdict.best.satisfaction_probability > 0),
        "paper_return": not uses_rewards,
    }
    best = vars(verdict.best) | {"paper_return": max(metrics.paper_return, verdict.optimum.paper_return)}
    title = "Verdict (exact)" if verdict.exact else "Verdict (an estimate)"
    rows = [[title, "policy", "best possible", "" if verdict.exact else "policy at least"]]
    for name, label in (_ENDLESS if has_laps(verdict) else _FINISHING).items():
        if not redundant.get(name):
            others = (_number(name, each[name]) if name in each else "" for each in (best, verdict.lower_bounds))
            rows.append([f"  {label}", _number(name, getattr(metrics, name)), *others])
    return rows


def has_laps(verdict: Verdict) -> bool:
    """By the policy, or by the optimum if the policy gets nowhere."""
    acting = verdict.optimum if verdict.policy.steps_per_lap is None else verdict.policy
    return acting.steps_per_lap is not None and not acting.finishes


def remarks(verdict: Verdict) -> list[str]:
    lines = []
    if not verdict.exact:
        lines.append(
            "These figures rest on an estimate of the world from recorded experience. The bounds have 95% "
            "confidence, if the moves that the policy repeats for ever have no outcome that was never seen."
        )
    return [*lines, *verdict.notes, *(f"The policy falls short: {reason}." for reason in verdict.shortfall)]


def _number(name: str, value: float | None) -> str:
    if value is None:
        return "never"
    return f"{value:.6f}" if name.endswith("probability") else f"{value * (abs(value) > 1e-15):.5g}"


def _rounded(value: float) -> str:
    """To two figures."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:g}"


def _about(steps: float) -> str:
    return f"{steps:,.0f}" if abs(steps - round(steps)) < 1e-6 else f"about {steps:,.{int(steps < 10)}f}"


def how_often(chance: float) -> str:
    """Rounded down, so that it never flatters."""
    if chance > _CERTAIN:
        return "every time"
    digits = max(1, math.ceil(-math.log10(1 - chance)) - 1)
    return f"{math.floor(chance * 10 ** (digits + 2) + 1e-7) / 10**digits:.{digits}f}% of the time"
