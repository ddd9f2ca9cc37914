"""A policy's file: its format, and the checks that a damaged one cannot pass."""

from dataclasses import fields
from typing import Any

import numpy as np

from ..logic.automaton import Automaton
from ..storage.archive import pack, require_below, require_shape
from ..world.acts import Act
from ..world.grid import Grid
from ..world.world import GridWorld, World
from .table import Policy

FORMAT_VERSION = 2
_AUTOMATON_ARRAYS = [item.name for item in fields(Automaton) if item.type is np.ndarray]


def automaton_arrays(automaton: Automaton) -> dict[str, np.ndarray]:
    return {name: getattr(automaton, name) for name in _AUTOMATON_ARRAYS}


def automaton_in(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Automaton:
    automaton = Automaton(
        tuple(header["propositions"]), header["initial"], *(arrays[name] for name in _AUTOMATON_ARRAYS)
    )
    for name in "good", "bad":
        require_shape(arrays[name], len(automaton.good), automaton.states)
    for name in "deadlock", "recurrent", "lap":
        require_shape(arrays[name], automaton.states)
    require_shape(automaton.edges, len(automaton.edges), 4)
    require_below(np.append(automaton.edges[:, [0, 3]], automaton.initial), automaton.states)
    return automaton


def encode(policy: Policy) -> bytes:
    world, automaton = policy.world, policy.automaton
    header: dict[str, Any] = {
        "formula": policy.formula,
        "typed_formula": policy.typed_formula,
        "task_fingerprint": policy.task_fingerprint,
        "site_fingerprint": policy.site_fingerprint,
        "objective": policy.objective,
        "settings_fingerprint": policy.settings_fingerprint,
        "shortfall": policy.shortfall,
        "order": policy.order,
        "propositions": automaton.propositions,
        "initial": automaton.initial,
        "cells": world.cells,
        "action_names": world.actions,
        "start": world.start,
        "region_names": list(world.regions),
        "signals": world.signals,
    }
    arrays = automaton_arrays(automaton)
    arrays |= {"actions": policy.actions, "finished": policy.finished, "stuck": policy.stuck}
    arrays["regions"] = np.array(list(world.regions.values()), bool).reshape(-1, world.cells)
    if isinstance(world, GridWorld):
        header |= {"cell_size": world.grid.cell_size, "origin": world.grid.origin}
        header |= {"step_seconds": world.step_seconds, "doors": list(world.doors)}
        header["acts"] = [[act.name, *act[2:]] for act in world.acts]
        arrays |= {"free": world.grid.free, "aims": world.aims} | ({} if world.pace is None else {"pace": world.pace})
        arrays |= {f"door{at}": cells for at, cells in enumerate(world.doors.values())}
        arrays |= {f"act{at}": act.cells for at, act in enumerate(world.acts)}
    return pack("policy", FORMAT_VERSION, header, arrays)


def decode(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Policy:
    """Within `unpack`."""
    if header["version"] == 1:  # Each step into G was a lap, and Spot chose the order.
        arrays["lap"], header["order"] = np.logical_or.reduce(arrays["good"]), None
    regions = dict(zip(header["region_names"], arrays["regions"], strict=True))
    parts = header["cells"], tuple(header["action_names"]), header["start"], regions, tuple(header["signals"])
    world = World(*parts)
    if "origin" in header:
        grid = Grid(arrays["free"], header["cell_size"], tuple(header["origin"]))
        world = GridWorld(
            *parts,
            aims=arrays["aims"],
            grid=grid,
            acts=tuple(Act(name, arrays[f"act{at}"], *rest) for at, (name, *rest) in enumerate(header.get("acts", ()))),
            doors={name: arrays[f"door{at}"] for at, name in enumerate(header.get("doors", ()))},
            pace=arrays.get("pace"),
            step_seconds=float(header.get("step_seconds", 0)),
        )
    automaton = automaton_in(header, arrays)
    _require_fit(arrays, world, automaton)
    return Policy(
        header["formula"],
        header["typed_formula"],
        header["task_fingerprint"],
        header["site_fingerprint"],
        world,
        automaton,
        actions=arrays["actions"],
        finished=arrays["finished"],
        stuck=arrays["stuck"],
        objective=header["objective"],
        settings_fingerprint=header["settings_fingerprint"],
        shortfall=tuple(header["shortfall"]),
        order=header["order"] and (tuple(header["order"][0]), tuple(header["order"][1])),
    )


def _require_fit(arrays: dict[str, np.ndarray], world: World, automaton: Automaton) -> None:
    """No table of a file or a message may point outside another."""
    for name in "actions", "finished", "stuck":
        require_shape(arrays[name], world.states, automaton.states)
    require_shape(arrays["regions"], len(world.regions), world.cells)
    require_below(arrays["actions"], len(world.choices), lowest=-1)
    for cells in world.paces, *world.doors.values(), *(act.cells for act in world.acts):
        require_shape(cells, world.cells)
    if world.grid:
        require_shape(world.grid.places, world.cells, 2)
        require_shape(arrays["aims"], world.cells, len(world.actions))
        require_below(np.append(arrays["aims"], world.start), world.cells)
