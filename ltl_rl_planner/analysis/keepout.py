"""The places that a task never allows, as a Nav2 keepout mask."""

from itertools import product

import numpy as np

from ..task.site import Site
from ..task.task import Task
from ..world.grid import Grid
from ..world.regions import overlapped


def keepout_grid(site: Site, task: Task) -> Grid:
    """The map's pixels, or a layout's cells. One is not free if to be there is a violation at every stage of the task.

    That is judged by the regions' own shapes, since Nav2 can drive where no cell is free, and by the planner's cells.
    """
    grid, automaton = site.world.grid, task.automaton
    pixels = site.floor.source.grid if site.floor else grid

    grown, letters = automaton.forbidden(site.shapes), np.zeros(pixels.free.shape, np.int64)
    for name in site.shapes.keys() & automaton.propositions:
        margin = site.settings.world.robot_radius * (name in grown)
        letters[overlapped(pixels, site.shapes[name], margin)] |= automaton.letter([name])
    cells = np.zeros(np.add(grid.free.shape, 1), bool)  # The last row and column stand for all that is off the grid.
    cell_letters = task.world.encoding.by_cell(task.world.letters(automaton.propositions))[:, 0]
    cells[tuple(grid.places.T)] = _always_violating(task, cell_letters)
    if pixels is grid:  # A layout's own labels have no shapes.
        letters[grid.free] = cell_letters

    x, y = pixels.centre(*map(np.arange, pixels.free.shape))
    rows = np.clip([grid.place_at(0, each)[0] for each in y], -1, len(grid.free))
    columns = np.clip([grid.place_at(each, 0)[1] for each in x], -1, grid.free.shape[1])
    return Grid(~(_always_violating(task, letters) | cells[np.ix_(rows, columns)]), pixels.cell_size, pixels.origin)


def _always_violating(task: Task, letters: np.ndarray) -> np.ndarray:
    """Which of these letters are a violation in every automaton state, whatever the signals."""
    automaton, states = task.automaton, np.unique(task.space.automaton_state)
    signals = {sum(bits) for bits in product(*({0, automaton.letter([name])} for name in task.world.signals))}
    violating = [
        letter
        for letter in np.unique(letters).tolist()
        if all(automaton.deadlock[automaton.successors(letter | each)[states]].all() for each in signals)
    ]
    return np.isin(letters, violating)
