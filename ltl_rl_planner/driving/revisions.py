"""The task file's site and its live edits, as the planner must keep track of them."""

import math
import re

from ..errors import InputError, suggest
from ..policy.table import Policy
from ..task.site import Site
from ..world.acts import failure_of
from .observation import Observation
from .reasons import Cause, Reason, task_mismatch

_SETTLING = 0.5  # Seconds after the labeller has an edit, in which the robot stands and its place is judged anew.
EDIT_UNDER_WAY = Reason(Cause.REPLANNING, "the nodes are taking an edit")


class Revisions:
    """The other nodes, and the policy, can each be a few edits behind."""

    def __init__(self, site: Site) -> None:
        self.site, self._sites = site, {site.fingerprint: site}
        self._trained: dict[Policy, Site] = {}
        self._settles_at = -math.inf
        self.changed: set[str] = set()  # The regions of the newest edits.

    def add(self, site: Site, now: float, settled: bool) -> None:
        """`settled` says that no earlier edit still has the robot in a hazard."""
        if site.fingerprint != self.site.fingerprint:
            before, after = self.site.settings.regions, site.settings.regions
            changed = {name for name in after if before.get(name) != after[name]} | (before.keys() - after.keys())
            self.changed = changed if settled and not self.fresh(now) else changed | self.changed
            self._settles_at = now + _SETTLING
        self._sites.pop(site.fingerprint, None)
        self.site = self._sites[site.fingerprint] = site
        self._trained.clear()

    def fresh(self, now: float) -> bool:
        return now < self._settles_at <= now + _SETTLING

    def hold(self, policy: Policy | None, here: Observation | None, steers: bool, now: float) -> Reason | None:
        """Why the robot must wait, since an edit."""
        if here and here.site != self.site.fingerprint and self.knows(here.site):
            self._settles_at = now + _SETTLING
        if policy and (names := self.outdated(policy, steers)):
            return Reason(Cause.REPLANNING, f"it waits for a policy for the edit of '{names[0]}'")
        return EDIT_UNDER_WAY if self.fresh(now) else None

    def unreadable(self, observation: Observation) -> Reason | None:
        """An unknown label may be a hazard's name, mistyped."""
        if observation.site and not self.knows(observation.site):
            return task_mismatch("sender of the labels")
        names = self._sites.get(observation.site, self.site).world.names
        if unknown := min(observation.labels.difference(names), default=""):
            text = f"the label '{unknown}' is not in the task file. {suggest(unknown, names).rstrip('.')}"
            return Reason(Cause.UNKNOWN_LABEL, text)
        return None

    def knows(self, fingerprint: str) -> bool:
        return fingerprint in self._sites

    def trained_for(self, policy: Policy) -> Site:
        """The newest one that the policy is for. If there is none, the present one, which will refuse it."""
        if len(self._sites) == 1:
            return self.site
        if policy not in self._trained:
            own = (site for site in reversed(self._sites.values()) if _is_own(site, policy))
            self._trained = dict(list(self._trained.items())[-2:]) | {policy: next(own, self.site)}
        return self._trained[policy]

    def outdated(self, policy: Policy, steers: bool) -> list[str]:
        """The regions that have changed so as to need a new policy. A driver that `steers` can go round a fence."""
        before, now = self.trained_for(policy).settings.regions, self.site.settings.regions
        return [
            name
            for name in {**before, **now}
            if before.get(name) != now.get(name)
            and (
                self.in_use(name, policy)
                or (name in now and (now[name].shut_by or (now[name].forbidden and not steers)))
            )
        ]

    def in_use(self, name: str, policy: Policy) -> bool:
        """Whether the formula or one of its acts names a region. The rule that `forbidden` adds does not count."""
        read, actions = policy.automaton.propositions, self.site.settings.actions
        fenced = any(name in site.settings.forbidden for site in self._sites.values())
        # Spot writes a rule once, even if the formula has it too.
        twice = re.findall(r"\w+", policy.formula).count(name) > 1 or re.search(
            rf'!["(]*{name}\b', policy.typed_formula
        )
        named = name in read and (not fenced or bool(twice))
        return named or any(each.at == name and {key, failure_of(key)} & {*read} for key, each in actions.items())


def _is_own(site: Site, policy: Policy) -> bool:
    try:
        site.require_own(policy)
    except InputError:
        return False
    return True
