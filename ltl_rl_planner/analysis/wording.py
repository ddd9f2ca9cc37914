"""A verdict in plain words."""

from ..planning.objectives import find_objective
from .verdict import Verdict

_ROWS = {
    "satisfaction_probability": "Chance of satisfying the formula",
    "first_pass_probability": "Chance of a first pass with no violation",
    "first_lap_probability": "Chance of a first lap with no violation",
    "completion_probability": "Chance of ending the first lap at all",
    "steps_per_lap": "Steps for each lap",
    "violations_per_lap": "Violations for each lap",
    "laps_before_stuck": "Laps before it is stuck for good",
    "paper_return": "Return of the paper's rewards",
}


def table(verdict: Verdict) -> list[list[str]]:
    """Five columns, with a heading."""
    metrics = verdict.policy
    redundant = {
        "first_lap_probability": metrics.first_lap_probability == metrics.first_pass_probability,
        "completion_probability": metrics.completion_probability in (1, metrics.first_lap_probability),
        "laps_before_stuck": metrics.laps_before_stuck is None,
        "paper_return": not find_objective(verdict.objective).uses_rewards,
    }
    title = "Verdict (exact)" if verdict.exact else "Verdict (an estimate)"
    rows = [[title, "policy", "optimum", "best possible", "" if verdict.exact else "policy at least"]]
    for name, label in _ROWS.items():
        if not redundant.get(name):
            own, ideal = (_number(name, getattr(each, name)) for each in (metrics, verdict.optimum))
            bounds = getattr(verdict.best, name, None), verdict.lower_bounds.get(name)
            rows.append([f"  {label}", own, ideal, *("" if each is None else f"{each:.6f}" for each in bounds)])
    return rows


def describe(verdict: Verdict) -> str:
    lines = [
        f"{label:<43}{own:>11}{ideal:>11}{best:>15}{bound:>17}".rstrip()
        for label, own, ideal, best, bound in table(verdict)
    ]
    return "\n".join([*lines, *remarks(verdict)])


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
    return f"{value:.6f}" if name.endswith("probability") else f"{value:.5g}"
