"""A task: a world, and the automaton of what the robot must do in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from ..errors import InputError, blame
from ..logic.automaton import Automaton
from ..logic.composition import compose
from ..logic.conjuncts import Conjuncts, Ordering
from ..logic.history import History, state_after
from ..logic.rules import Rules, restrict
from ..logic.translate import Translation, read_hoa, translate
from ..planning.prices import Prices, Rewards
from ..planning.product import Product, build_product, require_room
from ..planning.space import ProductSpace, build_space
from ..policy.table import Policy
from ..registry import MODEL_FREE, OBJECTIVES
from ..world.dynamics import Dynamics
from ..world.slip import count_outcomes
from ..world.world import World, fingerprint
from .decomposition import fit_to_world, planned_signals, restrictions
from .feasibility import why_impossible
from .gaps import require_room_in, with_the_gap
from .params_file import Recipient
from .reader import read_automaton, typed_formula
from .schema import LearningSettings, Settings
from .site import Site, load_site, site_of

if TYPE_CHECKING:
    from ..world.occupancy import OccupancyMap

SOFT_HINT = ". To do the best possible all the same, set `soft: true`"
_LARGE_WORLD = 400_000  # States. The dynamics of more take so much memory that the product is sized up before them.
_TRAP = 100  # In violations: the price of a trap, which ends the run, where a violation does not.


class Drawing(NamedTuple):
    """What the user drew, for the report."""

    map: "OccupancyMap | None"
    shapes: Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Task:
    settings: LearningSettings
    formula: str  # As understood, with its brackets.
    automaton: Automaton
    world: World  # Its forbidden regions are grown by the robot's radius.
    dynamics: Dynamics | None  # The truth, where it is known. It is for the simulator and the verdict alone.
    site_fingerprint: str
    typed_formula: str
    conjuncts: Conjuncts | None  # What the automaton is composed of, unless Spot built it whole.
    signals: tuple[str, ...]  # Those of the world's that the product has.
    history: History = ()  # Of a task that is under way. Its start is then where the robot stands.
    rules: Rules | None = None  # For an order, those of the task that it interrupts.
    drawing: Drawing | None = None

    @property
    def rewards(self) -> Rewards:
        return Rewards(**self.settings.rewards.model_dump())

    @property
    def stops_on_violation(self) -> bool:
        return getattr(self.settings, "on_violation", "stop") == "stop"

    @property
    def prices(self) -> Prices:
        price = self.settings.violation_price
        return Prices(
            self.rewards, price, price if self.stops_on_violation and not self.settings.soft else _TRAP * price
        )

    @cached_property
    def space(self) -> ProductSpace:
        """An act that the formula does not name is never done."""
        world, read = self.world.with_signals(self.signals), set(self.automaton.propositions)
        if world.acts:
            acts = tuple(act._replace(cells=act.cells & bool(read.intersection(act.events))) for act in world.acts)
            world = replace(world, acts=acts)
        return build_space(world, self.automaton, state_after(self.automaton, self.history, world.step_seconds))

    def product_in(self, dynamics: Dynamics) -> Product:
        return build_product(self.space, dynamics.with_signals(self.world.signals, self.signals))

    @cached_property
    def true_product(self) -> Product:
        assert self.dynamics is not None
        return self.product_in(self.dynamics)

    @property
    def order(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The errands' goals, if their order is fixed, and the patrol's."""
        chains = (self.conjuncts.errand_order, self.conjuncts.patrol_order) if self.conjuncts else ((), ())
        return tuple(goal.name for goal in chains[0]), tuple(goal.name for goal in chains[1])

    def in_order(self, errands: Sequence[str], patrol: Sequence[str]) -> Self:
        """The same task with its goals, by name, in another order."""
        if not self.conjuncts or (tuple(errands), tuple(patrol)) == self.order:
            return self
        goals = {goal.name: goal for goal in self.conjuncts.errand_order + self.conjuncts.patrol_order}
        errand_order, patrol_order = (tuple(goals[name] for name in names) for names in (errands, patrol))
        conjuncts = replace(self.conjuncts, errand_order=errand_order, patrol_order=patrol_order)
        return replace(self, conjuncts=conjuncts, automaton=_under(self.rules, compose(conjuncts)))

    def best_order(self, dynamics: Dynamics, keep_ties: bool = False) -> tuple["Task", Ordering]:
        """The task in the order that is best in these dynamics. See ordering.choose_order."""
        if not (self.conjuncts and self.conjuncts.has_choice):
            return self, Ordering((), ())
        from ..planning.ordering import choose_order  # SciPy takes longer to load than a task to check.

        motion = dynamics.with_signals(self.world.signals, self.signals)
        keep_ties |= bool(self.history and self.order[0])  # Errands that are done in one order count in no other.
        ordering = choose_order(self.conjuncts, self.space.world.base, motion, self.prices, keep_ties)
        return self.in_order(*([goal.name for goal in chain] for chain in ordering[:2])), ordering

    def as_planned_by(self, policy: Policy) -> "Task":
        """The task with a policy's own objective and automaton. It refuses a policy for another task."""
        task = self
        if policy.site_fingerprint != self.site_fingerprint and isinstance(self.settings, Settings):
            task = task_at(site_of(self.settings, "the task").for_policy(policy))
        task.require_own(policy)
        if policy.order is not None and policy.objective != self.settings.objective:
            task = _task(task.settings.model_copy(update={"objective": policy.objective}), task.world, task.dynamics)
        task = _in_order_of(policy, task) or replace(task, conjuncts=None)
        # Another release, or another version of Spot, may have built the automaton otherwise.
        same = all(map(np.array_equal, vars(policy.automaton).values(), vars(task.automaton).values()))
        if same and policy.world.signals == task.signals:
            return task
        return replace(task, automaton=policy.automaton, signals=policy.world.signals)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for tasks with the same formula, world and noise, however they are trained."""
        meaning = self.formula if self.settings.formula else fingerprint(*self.automaton.tables())
        truth = self.dynamics
        noise = () if truth is None else (truth.next_cell, truth.probability.round(9), truth.flips)
        world, timing = self.world, list[object]()
        if truth and (world.acts or world.pace is not None or self.automaton.timed):
            timing = [[act[2:] for act in world.acts], truth.success, world.paces, world.step_seconds]
        since = [self.history, self.automaton.tables()] if self.history or self.rules else []
        return fingerprint(meaning, world.fingerprint, world.start, *noise, *timing, *since)

    @property
    def settings_fingerprint(self) -> str:
        return fingerprint(self.shaping_settings() | ({"prices": self.prices[1:]} if _composes(self.settings) else {}))

    def shaping_settings(self) -> dict[str, Any]:
        shaping = self.settings.model_dump(include={"objective", "learner", "rewards", "training"})
        del shaping["training"]["device"]
        if self.settings.chosen_learner != MODEL_FREE:
            del shaping["training"]["max_updates"]
        return shaping | {"learner": self.settings.chosen_learner}

    def require_own(self, policy: Policy) -> None:
        """Refuse a policy that was trained for another task."""
        if policy.task_fingerprint != self.fingerprint:
            same_formula = policy.formula == self.formula
            cause = "its world, start or noise differs" if same_formula else f"its formula is {policy.formula}"
            raise InputError(f"the policy belongs to another task: {cause}. Train one for this task")


def load_task(file: str | Path, overrides: Mapping[str, Any] | None = None, namespace: str = "") -> Task:
    """Read and check a task file, or a packaged task.

    `overrides` has dotted keys, such as `training.seed`. `namespace` picks one robot's sections of the file.
    """
    return task_at(load_site([file], overrides or {}, Recipient(namespace)))


def task_at(site: Site, rules: Rules | None = None, under_way: tuple[Policy, History] | None = None) -> Task:
    """The task that a site's settings ask for: within some rules, or from where a policy for it has got to."""
    settings = site.settings
    with blame(site.source):
        task = _task(settings, site.world, None)
        if rules:
            signals = site.world.with_signals([*task.signals, *rules.automaton.propositions]).signals
            task = replace(task, automaton=restrict(task.automaton, rules), rules=rules, signals=signals)
        if under_way:
            task = replace(_in_order_of(under_way[0], task) or task, history=under_way[1])
        forbidden = task.automaton.forbidden(site.shapes)
        goals = [name for name in task.automaton.propositions if name in site.shapes and name not in forbidden]
        for name in goals:
            require_room_in(site, name)
        task = replace(
            task, world=site.grown(forbidden), drawing=Drawing(site.floor.source if site.floor else None, site.shapes)
        )
        if task.world.states > _LARGE_WORLD:
            with blame("formula"):
                require_room(task.space, count_outcomes(site.world, site.slip))
        try:
            return _feasible(_in_a_possible_order(replace(task, dynamics=site.dynamics)))
        except InputError as error:
            raise with_the_gap(error, site, goals) from None


def task_in(world: World, dynamics: Dynamics | None, settings: LearningSettings) -> Task:
    """A task in a world that no file describes."""
    return _feasible(_in_a_possible_order(_task(settings, world, dynamics)))


def _in_order_of(policy: Policy, task: Task) -> Task | None:
    same_goals = policy.order is not None and list(map(sorted, policy.order)) == list(map(sorted, task.order))
    return task.in_order(*policy.order) if policy.order and same_goals else None


def _under(rules: Rules | None, automaton: Automaton) -> Automaton:
    return restrict(automaton, rules) if rules else automaton


def _composes(settings: LearningSettings) -> bool:
    return OBJECTIVES[settings.objective].counts_rounds


def _task(settings: LearningSettings, world: World, dynamics: Dynamics | None) -> Task:
    automaton, formula, conjuncts = _translation(settings, world)
    if conjuncts:
        with blame("formula"):
            automaton = compose(conjuncts := fit_to_world(conjuncts, world))
    signals = planned_signals(conjuncts, world)
    return Task(
        settings, formula, automaton, world, dynamics, world.fingerprint, typed_formula(settings), conjuncts, signals
    )


def _in_a_possible_order(task: Task) -> Task:
    if task.dynamics is not None and task.order[0] and why_impossible(task.true_product):
        return task.best_order(task.dynamics)[0]  # The formula, or a goal that is a trap, rules out some orders.
    return task


def _translation(settings: LearningSettings, world: World) -> Translation:
    if settings.formula:
        with blame("formula"):
            return translate(settings.whole_formula, world.names, _composes(settings), world.step_seconds)
    text = read_automaton(settings)
    with blame(f"automaton: {settings.automaton}"):
        return read_hoa(text, world.names)


def _feasible(task: Task) -> Task:
    with blame("formula"):
        if task.dynamics is not None and (reason := why_impossible(task.true_product)) and not task.settings.soft:
            if stricter := "; ".join(restrictions(task.conjuncts)):
                raise InputError(
                    f"{stricter}. That stricter task fails, though the formula may not: {reason}. Split it"
                )
            raise InputError(reason + SOFT_HINT)
    return task
