"""Which policies and settings a robot may drive."""

import numpy as np

from ..errors import InputError
from ..policy.table import Policy
from ..registry import OBJECTIVES
from ..task.gaps import require_room_in
from ..task.site import Site
from .lookahead import waits_for_a_slip
from .revisions import Revisions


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


def require_workable(site: Site, revisions: Revisions, policy: Policy | None, has_trainer: bool) -> None:
    """Refuse an edit that takes away a place of the task's. A new hazard is taken even if it shuts the only way."""
    from ..world.floor import flood

    before, now, grid = revisions.site.settings.regions, site.settings.regions, site.world.grid
    for name in (name for name in before if before[name] != now.get(name)):
        if policy is None:
            raise InputError(f"regions.{name}: there is no policy yet to hold the edit against. Try again")
        if not revisions.in_use(name, policy):
            continue
        if name not in site.world.regions:
            raise InputError(f"regions.{name}: the task names it, so it cannot be removed. Swap the formula first")
        if not has_trainer:
            raise InputError(f"regions.{name}: the task names it, so an edit needs a new policy, and no trainer runs")
        hazards = policy.automaton.forbidden(site.world.regions)
        if name not in hazards:
            require_room_in(site, name)
            grown, barred = site.grown([*hazards, *site.settings.forbidden]).regions, np.zeros(site.world.cells, bool)
            for each in {*hazards, *site.settings.forbidden}:
                barred |= grown[each]
            joined = flood(grid.free, tuple(grid.places[site.world.start]))[grid.free]
            if not (site.world.regions[name] & joined & ~barred).any():
                raise InputError(f"regions.{name}: the robot could not get there, or the place is forbidden")
