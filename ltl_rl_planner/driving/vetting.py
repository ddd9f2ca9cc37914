"""Which policies a robot may drive."""

from ..errors import InputError
from ..policy import Policy
from ..task.site import Site
from .foresight import waits_for_a_slip


def vet(policy: Policy, site: Site, real: bool) -> None:
    site.require_own(policy)
    if policy.shortfall and not site.settings.drive_short_policy:
        raise InputError(f"the policy falls short: {policy.shortfall[0]}. To drive it, set `drive_short_policy`")
    if real:
        require_safest(policy.objective, site)
        if (cell := waits_for_a_slip(policy)) is not None:
            raise InputError(
                f"at {policy.world.describe(cell)} the policy waits for a move to slip, which a real robot's "
                "may never do. Train it with `world.slip: others` and `world.can_stay: true`"
            )


def require_safest(objective: str, site: Site) -> None:
    if objective == "paper" and not site.settings.robot.allow_paper_objective:
        raise InputError(
            "objective: `paper` accepts violations to save steps, so a real robot refuses it. "
            "Use `safest`, or set `robot.allow_paper_objective: true`"
        )
