"""Which policies and settings a robot may drive."""

from ..errors import InputError
from ..policy.table import Policy
from ..registry import OBJECTIVES
from ..task.site import Site
from .lookahead import waits_for_a_slip


def validate_policy(policy: Policy, site: Site, real: bool) -> None:
    site.require_own(policy)
    if policy.shortfall and not site.settings.drive_short_policy:
        raise InputError(f"the policy falls short: {policy.shortfall[0]}. To drive it, set `drive_short_policy`")
    if real:
        require_safe_settings(policy.objective, site)
        if (cell := waits_for_a_slip(policy)) is not None:
            raise InputError(
                f"at {policy.world.describe(cell)} the policy waits for a move to slip, which a real robot's "
                "may never do. Train it with `world.slip: others` and `world.can_stay: true`"
            )


def require_safe_settings(objective: str, site: Site) -> None:
    """Refuse, for a real robot, the case studies' settings that accept violations."""
    robot, refusals = site.settings.robot, []
    if objective in OBJECTIVES and OBJECTIVES[objective].accepts_violations and not robot.allow_paper_objective:
        refusals.append(
            f"objective: `{objective}` accepts violations to save steps, so a real robot refuses it. "
            "Use `safest`, or set `robot.allow_paper_objective: true`"
        )
    if site.settings.on_violation == "continue" and not robot.allow_continue_on_violation:
        refusals.append(
            "on_violation: `continue` drives on inside a hazard, so a real robot refuses it. "
            "Use `stop`, or set `robot.allow_continue_on_violation: true`"
        )
    if refusals:
        raise InputError("\n".join(refusals))
