"""What `ltl-rl check` prints."""

from ..logic.conjuncts import in_turn
from ..task.decomposition import restrictions
from ..task.feasibility import asks_nothing, why_impossible
from ..task.site import Site
from ..task.task import Task
from ..world.layout import draw


def overview(site: Site, task: Task) -> str:
    settings, world, automaton = site.settings, task.world.as_grid(), task.automaton
    rows, columns = world.grid.free.shape
    estimated = f", estimated from {settings.world.slip_from}" if settings.world.slip_from else ""
    lines = [
        f"Formula:    {task.formula}",
        f"Automaton:  states {automaton.states} (deadlock {automaton.deadlock.sum()}), pairs {len(automaton.good)}",
        f"World:      {rows} x {columns} cells of {world.grid.cell_size:g} m, {world.cells:,} free; "
        f"start (@) at {world.describe(world.start)}",
        f"Moves:      {', '.join(world.actions)}; made with probability {site.slip.execution_probability:.4g}, "
        f"slip `{site.slip.kind}`{estimated}",
        f"Regions:    {', '.join(f'{name} ({cells.sum()})' for name, cells in world.regions.items()) or 'none'}",
        *([f"Signals:    {', '.join(world.signals)}"] if world.signals else []),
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
    return "\n".join([*lines, "", draw(world)])
