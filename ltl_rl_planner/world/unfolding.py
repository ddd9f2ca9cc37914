"""Acts and slow floor take several steps. Each of those steps gets a cell of its own, in which the robot has no choice.

That turns a semi-Markov decision process into a plain labelled MDP with one letter for each step of time. So the
objectives, the learners, the verdict and the exports need to know nothing of durations.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .acts import Act
from .dynamics import Dynamics
from .world import Gates, World


@dataclass(frozen=True, eq=False)
class UnfoldedWorld(World):
    """The base's cells and moves keep their numbers. Its acts come after the moves, and a busy cell has STAY alone."""

    folded: World = field(kw_only=True)
    places: np.ndarray = field(kw_only=True)  # [cells]: where in the base each one is.

    @property
    def base(self) -> World:
        return self.folded

    @cached_property
    def base_cell(self) -> np.ndarray:
        return self.places

    @property
    def stay(self) -> int | None:
        return self.base.stay

    def describe(self, cell: int) -> str:
        return self.base.describe(self.places[cell])

    @cached_property
    def gates(self) -> Gates:
        signals, detour = self.base.gates.signals[self.places], np.full(self.cells, -1)
        signals[self.base.cells :] = 0
        slow, delays = _layout(self.base)[0]
        signals[delays] = signals[slow]
        for act, cells in zip(self.base.acts, _layout(self.base)[1], strict=True):
            signals[cells[1:]], detour[cells[1:]] = self.encoding.valuation_of([act.until]), cells[0]
        return Gates(signals, detour)

    def lift(self, dynamics: Dynamics) -> tuple[Dynamics, np.ndarray]:
        """Its own dynamics from the base's, and each entry's origin there. That of an act or a delay is STAY's."""
        base, stay = self.base, len(self.base.actions) - 1
        parts = self._moves(dynamics)
        for number, (act, cells) in enumerate(zip(base.acts, _layout(base)[1], strict=True)):
            here = np.flatnonzero(act.cells)
            parts += [(cell, stay, here, 1.0) for cell in cells[: len(act.events)]]
            parts += _timeline(act, here, len(base.actions) + number, stay, cells, dynamics.success[number])
        cell, action, next_cell, chance = (
            np.concatenate([np.broadcast_to(part[at], len(part[0])) for part in parts]) for at in range(4)
        )
        stays = dynamics.state_action.searchsorted(self.places[cell] * len(base.actions) + stay)
        origin, entries = stays.clip(max=len(dynamics.probability) - 1), np.arange(len(dynamics.probability))
        origin[: 2 * len(entries)] = np.tile(entries, 2)
        state_action = cell * len(self.actions) + action
        order = np.flatnonzero(chance > 0)
        order = order[np.argsort(state_action[order], kind="stable")]
        flips = dynamics.flips[:, self.places] if len(dynamics.flips) else dynamics.flips
        return Dynamics(state_action[order], next_cell[order], chance[order], flips), origin[order]

    def _moves(self, dynamics: Dynamics) -> list[tuple]:
        """A move into a slow cell joins its chain of delays. A pace of 2.3 has two with chance 0.3, and else one."""
        base, (slow, delays) = self.base, _layout(self.base)[0]
        following = np.where(np.diff(slow, append=-1) == 0, delays + 1, slow)
        (longer, shorter), share = np.tile(np.arange(base.cells), (2, 1)), np.ones(base.cells)
        cells, first = np.unique(slow, return_index=True)
        longer[cells], shorter[cells], share[cells] = delays[first], following[first], 1 - -base.paces[cells] % 1

        (cell, action), reached = (
            np.divmod(dynamics.state_action.astype(np.int64), len(base.actions)),
            dynamics.next_cell,
        )
        moved = reached != cell
        chance = dynamics.probability * np.where(moved, share[reached], 1)
        return [
            (cell, action, np.where(moved, longer[reached], cell), chance),
            (cell, action, shorter[reached], dynamics.probability - chance),
            (delays, len(base.actions) - 1, following, 1.0),
        ]


def _timeline(act: Act, here: np.ndarray, action: int, stay: int, cells: np.ndarray, success: float) -> list[tuple]:
    """Each is the cells, the action, the next cells and the chance."""
    done, failed, busy = cells[0], cells[int(act.can_fail)], cells[len(act.events) :]
    if not act.steps:
        return [(here, action, busy[0], 1.0), (busy[0], stay, busy[0], 1.0)]
    sources, actions = np.vstack([here, busy]).ravel(), np.repeat([action, *[stay] * len(busy)], len(here))
    ends = np.repeat(np.arange(1, len(busy) + 2) % act.steps == 0, len(here))
    return [
        (sources, actions, np.vstack([busy, failed]).ravel(), 1 - ends * success),
        (sources, actions, np.tile(done, len(busy) + 1), ends * success),
    ]


def _rows(act: Act) -> int:
    return len(act.events) + (act.steps * act.attempts - 1 if act.steps else 1)


def _delays(world: World) -> np.ndarray:
    return np.ceil(world.paces - 1).astype(int)


def unfolded_cells(world: World) -> int:
    return world.cells + int(_delays(world).sum()) + sum(_rows(act) * int(act.cells.sum()) for act in world.acts)


def _layout(world: World) -> tuple[tuple[np.ndarray, np.ndarray], list[np.ndarray]]:
    """Each delay's slow cell and its own number; and for each act, [its events and then its busy steps, its places]."""
    slow = np.repeat(np.arange(world.cells), _delays(world))
    begin, blocks = world.cells + len(slow), []
    for act in world.acts:
        count = _rows(act) * int(act.cells.sum())
        blocks.append(np.arange(begin, begin + count).reshape(_rows(act), count // _rows(act)))
        begin += count
    return (slow, world.cells + np.arange(len(slow))), blocks


def unfold(world: World) -> World:
    """The world itself, if all that the robot does there takes one step."""
    if not world.acts and world.pace is None:
        return world
    (slow, _), blocks = _layout(world)
    own = [np.tile(np.flatnonzero(act.cells), len(cells)) for act, cells in zip(world.acts, blocks, strict=True)]
    places = np.concatenate([np.arange(world.cells), slow, *own])
    regions = {name: cells[places] for name, cells in world.regions.items()}
    for act, cells in zip(world.acts, blocks, strict=True):
        for name, row in zip(act.events, cells, strict=False):
            regions[name] = np.bincount(row, minlength=len(places)) > 0
    aims = np.repeat(places[:, None], len(world.choices), axis=1)
    aims[: world.cells, : len(world.actions)] = world.aims
    return UnfoldedWorld(
        len(places), world.choices, world.start, regions, world.signals, aims, folded=world, places=places
    )


def lift(world: World, dynamics: Dynamics) -> Dynamics:
    """The dynamics of a world that may be unfolded, from its base's."""
    return world.lift(dynamics)[0] if isinstance(world, UnfoldedWorld) else dynamics
