"""Tasks for a robot that is under way: an order, another formula, or its own task after an edit."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..logic.bounds import INSTANT
from ..logic.history import History
from ..logic.rules import rules_of
from ..policy.table import Policy
from ..world.unfolding import unfold
from .site import Site
from .task import SOFT_HINT, Task, task_at


def with_formula(site: Site, formula: str, **changes: object) -> Site:
    if not formula.strip():
        raise InputError("the formula is empty")
    return replace(
        site, settings=site.settings.model_copy(update={"formula": formula.strip(), "automaton": "", **changes})
    )


def order_task(site: Site, formula: str, policy: Policy, automaton_state: int) -> Task:
    """An order within the rules of the task that a policy does, from the state that this task has reached."""
    automaton, site = policy.automaton, with_formula(site, formula, soft=False)
    if not 0 <= automaton_state < automaton.states:
        raise InputError("the task has not begun. Call `start`")
    letters = np.unique(unfold(policy.world).letters(automaton.propositions))
    rules = rules_of(automaton, np.union1d(letters, letters | automaton.letter([INSTANT])).tolist(), automaton_state)
    try:
        return task_at(site, rules)
    except InputError as error:
        try:
            unfenced = {
                name: each.model_copy(update={"forbidden": False}) for name, each in site.settings.regions.items()
            }
            task_at(with_formula(site, formula, regions=unfenced))
        except InputError as own:
            raise InputError(str(own).removesuffix(SOFT_HINT)) from None
        cause = "" if str(error).endswith(SOFT_HINT) else f" ({error})"
        raise InputError(f"it cannot be done within the rules of the task in hand, {policy.formula}{cause}") from None


def edited_task(here: Site, at_the_start: Site, policy: Policy | None, history: History) -> Task:
    """From where the robot stands. An edit may have put it in a hazard, and then a person will move it."""
    under_way = (policy, history) if policy else None
    with suppress(InputError):
        return task_at(here, under_way=under_way)
    return task_at(at_the_start, under_way=under_way)
