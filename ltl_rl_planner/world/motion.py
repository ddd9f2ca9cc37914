"""Motion that is the same in every cell of a grid, but for the walls that it runs into."""

import numpy as np

from .dynamics import Dynamics
from .world import GridWorld

WAYS = 5  # That a move can go: up, right, down, left, or nowhere.
NOWHERE = 4
_RISING = [0, 3, NOWHERE, 1, 2]  # The ways in the order of the cells' numbers.
# [wall patterns, ways]. Bit i of a pattern says that way i is open.
OPEN = (np.arange(16)[:, None] >> np.arange(WAYS) & 1).astype(bool)


def ways(world: GridWorld) -> tuple[np.ndarray, np.ndarray]:
    """The cell that each way leads to ([cells, ways]), and each cell's wall pattern."""
    here = np.arange(world.cells)[:, None]
    return np.hstack([world.aims[:, :NOWHERE], here]), (world.aims[:, :NOWHERE] != here) @ (1 << np.arange(NOWHERE))


def among_walls(made: np.ndarray) -> np.ndarray:
    """[wall patterns, actions, ways], from the chance that each action goes each way in the open."""
    chances = made * OPEN[:, None]
    chances[..., NOWHERE] = (made * ~OPEN[:, None]).sum(axis=2)
    return chances


def uniform_motion(world: GridWorld, made: np.ndarray, flips: np.ndarray, cells: np.ndarray | bool = True) -> Dynamics:
    """`made` is [actions, ways]. Cells that are not among `cells` (a mask) get no outcome."""
    reached, pattern = ways(world)
    chances = among_walls(made)[..., _RISING]
    possible = (chances > 0)[pattern] & np.reshape(cells, (-1, 1, 1))
    state_action = np.arange(world.cells * len(made), dtype=np.int32).reshape(world.cells, -1, 1)
    next_cell = reached[:, None, _RISING].astype(np.int32)
    columns = (np.broadcast_to(each, possible.shape)[possible] for each in (state_action, next_cell, chances[pattern]))
    state_action, next_cell, probability = columns
    return Dynamics(state_action, next_cell, probability, flips)
