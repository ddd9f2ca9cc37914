"""What `ltl-rl check` prints."""

import shutil
from pathlib import Path

import numpy as np

from ..logic.conjuncts import in_turn
from ..policy.words import Words
from ..task.decomposition import restrictions
from ..task.feasibility import asks_nothing, why_impossible
from ..task.schema import Settings
from ..task.site import Site, read_shapes
from ..task.task import Task
from ..world.acts import Act
from ..world.layout import draw, sketch


def overview(site: Site, task: Task) -> str:
    settings, world, automaton = site.settings, task.world.as_grid(), task.automaton
    rows, columns = world.grid.free.shape
    estimated = f", estimated from {settings.world.slip_from}" if settings.world.slip_from else ""
    auto = " (auto)" if site.floor and not settings.world.fixed_cell_size else ""
    lines = [
        f"Formula:    {task.formula}",
        "In words:   " + "\n            ".join(Words(world).task(task.formula, automaton.propositions)),
        f"Automaton:  states {automaton.states} (deadlock {automaton.deadlock.sum()}), pairs {len(automaton.good)}",
        f"World:      {rows} x {columns} cells of {world.grid.cell_size:g} m{auto}, {world.cells:,} free; "
        f"start (@) at {world.describe(world.start)}",
        f"Moves:      {', '.join(world.actions)}; made with probability {site.slip.execution_probability:.4g}, "
        f"slip `{site.slip.kind}`{estimated}",
        f"Regions:    {', '.join(f'{name} ({cells.sum()})' for name, cells in world.regions.items()) or 'none'}",
        *([f"Signals:    {', '.join(world.signals)}"] if world.signals else []),
        *([f"Actions:    {', '.join(map(_act, world.acts))}"] if world.acts else []),
        *([f"Clock:      a step is {world.step_seconds:.3g} s"] if world.acts or automaton.timed else []),
        f"Training:   objective {settings.objective}, learner {settings.chosen_learner}",
        *([f"Skipped:    {', '.join(site.skipped_sections)} (for other nodes)"] if site.skipped_sections else []),
    ]
    errands, patrol = task.best_order(site.dynamics)[0].order
    lines += [f"{title:<12}{in_turn(goals)}" for title, goals in (("Order:", errands), ("Patrol:", patrol)) if goals]
    lines += [f"Note:       {restriction}." for restriction in restrictions(task.conjuncts)]
    if asks_nothing(task.space):
        lines.append("Note:       the task asks for nothing. A robot that stays at the start meets it.")
    if settings.soft and (reason := why_impossible(task.true_product)):
        lines.append(f"Note:       the task is soft, and {reason}.")
    return "\n".join([*lines, "", draw(world, _width())])


def _act(act: Act) -> str:
    return f"{act.name} ({f'{act.steps} steps' if act.steps else f'until {act.until}'})"


def refused_map(settings: Settings, gap: tuple[float, float] | None) -> str:
    """Where the robot fits, with the regions, the start and any gap. It needs no cells, since they may be at fault."""
    from ..world.floor import Floor
    from ..world.occupancy import read_map
    from ..world.regions import overlapped

    start = settings.world.start_position
    floor = Floor(read_map(Path(settings.world.map)), settings.world.robot_radius, start or (0, 0))
    grid = floor.cells(max(2, floor.fits.shape[1] // _width()), floor.fits)
    marks = {name: np.argwhere(overlapped(grid, shapes)) for name, shapes in read_shapes(settings).items()}
    for symbol, point in ("@", start), ("!", gap):
        if point and grid.contains(*(place := grid.place_at(*point))):
            marks[symbol] = np.array([place])
    return f"Where the robot's centre can be, with the start (@){' and the gap (!)' * bool(gap)}:\n" + sketch(
        grid.free, marks, _width()
    )


def _width() -> int:
    return shutil.get_terminal_size((130, 0)).columns
