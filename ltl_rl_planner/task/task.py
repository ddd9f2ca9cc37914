"""A task: a world, and the automaton of what the robot must do in it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ..errors import InputError, blame
from ..logic.automaton import Automaton
from ..logic.translate import Translation, read_hoa, translate
from ..planning.product import Product, ProductSpace, build_product, build_space
from ..planning.rewards import Rewards
from ..policy.table import Policy
from ..world.dynamics import Dynamics
from ..world.world import World, fingerprint
from .feasibility import why_impossible
from .params_file import Recipient
from .reader import read_automaton, typed_formula
from .schema import LearningSettings
from .site import Site, load_site


@dataclass(frozen=True, eq=False)
class Task:
    settings: LearningSettings
    formula: str  # As understood, with its brackets.
    automaton: Automaton
    world: World  # Its forbidden regions are grown by the robot's radius.
    dynamics: Dynamics | None  # The truth, where it is known. It is for the simulator and the verdict alone.
    site_fingerprint: str
    typed_formula: str

    @property
    def rewards(self) -> Rewards:
        return Rewards(**self.settings.rewards.model_dump())

    @cached_property
    def space(self) -> ProductSpace:
        return build_space(self.world, self.automaton)

    @cached_property
    def true_product(self) -> Product:
        assert self.dynamics is not None
        return build_product(self.space, self.dynamics)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for tasks with the same formula, world and noise, however they are trained."""
        meaning = self.formula if self.settings.formula else fingerprint(*vars(self.automaton).values())
        truth = self.dynamics
        noise = () if truth is None else (truth.next_cell, truth.probability.round(9), truth.flips)
        return fingerprint(meaning, self.world.fingerprint, self.world.start, *noise)

    @property
    def settings_fingerprint(self) -> str:
        shaping = self.settings.model_dump(include={"objective", "learner", "rewards", "training"})
        del shaping["training"]["device"]
        return fingerprint(shaping)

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


def task_at(site: Site) -> Task:
    """The task that a site's settings ask for."""
    settings = site.settings
    with blame(site.source):
        translation = _translation(settings, site.world)
        forbidden = translation.automaton.forbidden(site.shapes)
        for name in site.shapes.keys() & translation.automaton.propositions:
            if name not in forbidden and not site.world.regions[name].any():
                raise InputError(
                    f"regions.{name}: it covers no free cell. Move it clear of obstacles by the robot's radius, "
                    "or use a smaller world.cell_size"
                )
        task = _task(settings, translation, site.world, site.dynamics)
        return _feasible(replace(task, world=site.grown(forbidden)), on_map=bool(settings.world.map))


def task_in(world: World, dynamics: Dynamics | None, settings: LearningSettings) -> Task:
    """A task in a world that no file describes."""
    return _feasible(_task(settings, _translation(settings, world), world, dynamics))


def _task(settings: LearningSettings, translation: Translation, world: World, dynamics: Dynamics | None) -> Task:
    formula, automaton = translation.understood, translation.automaton
    return Task(settings, formula, automaton, world, dynamics, world.fingerprint, typed_formula(settings))


def _translation(settings: LearningSettings, world: World) -> Translation:
    if settings.formula:
        with blame("formula"):
            return translate(settings.formula, world.names)
    text = read_automaton(settings)
    with blame(f"automaton: {settings.automaton}"):
        return read_hoa(text, world.names)


def _feasible(task: Task, on_map: bool = False) -> Task:
    with blame("formula"):
        if (
            task.dynamics is not None
            and (reason := why_impossible(task.true_product, on_map))
            and not task.settings.soft
        ):
            raise InputError(f"{reason}. To do the best possible all the same, set `soft: true`")
    return task
