"""The network's training targets: Bellman backups over the recorded transitions, as network outputs.

Equal transitions are merged. Equation (18) is linear in the target, so a move needs only its mean target.
"""

import warnings
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from ..errors import InputError
from ..planning.mdp import SparseMDP
from ..planning.objectives.base import Objective
from ..planning.solvers.policy_iteration import evaluate

# They keep the outputs for the largest costs near the network's linear range.
_VALUE_SCALE, _ADVANTAGE_SCALE = 0.1, 0.01


class Target(NamedTuple):
    outputs: Tensor  # [rows, outputs]
    costs: Tensor  # [actions, states]
    change: Tensor  # [states]: how far the last backup moved each cost.


class Heads(NamedTuple):
    shape: tuple[int, int]  # The network's rows and outputs.
    slots: np.ndarray  # [outputs of a head, states]: where each lies in the flattened output.


def lay_out(objective: Objective, most_outputs: int) -> Heads:
    """A row for each cell, and a head for each automaton state and value of the signals.

    Where the heads would outnumber the last layer's units, a cell has several rows.
    """
    mdp, space = objective.mdp, objective.product.space
    width = space.actions + objective.wide_range
    if width > most_outputs:
        raise InputError(f"training.hidden_units: a world with {space.actions} actions needs more units")
    cell = space.cell[mdp.product_state]
    layer = np.arange(mdp.size) >= objective.chances
    keys = space.stage[mdp.product_state] * 2 + layer
    heads, head = np.unique(keys, return_inverse=True)
    in_row = min(len(heads), most_outputs // width)
    rows, row = np.unique(head // in_row * space.world.cells + cell, return_inverse=True)
    return Heads((len(rows), in_row * width), (row * in_row + head % in_row) * width + np.arange(width)[:, None])


class _Backup:
    def __init__(self, matrix: csr_array, reward: np.ndarray, device: torch.device) -> None:
        matrix = matrix.copy()
        matrix.sum_duplicates()
        parts = [torch.as_tensor(part, device=device) for part in (matrix.indptr, matrix.indices, matrix.data)]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse")
            self.matrix = torch.sparse_csr_tensor(*parts, matrix.shape)
        self.reward = torch.as_tensor(reward, device=device)


def _without_self_loops(mdp: SparseMDP) -> tuple[csr_array, np.ndarray]:
    """Each action repeated until it leaves its state. This is Jacobi's splitting: the same values, far sooner."""
    matrix = mdp.matrix.copy()
    row = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    loop = matrix.indices == row % mdp.size
    repeats = 1 / np.maximum(1 - np.bincount(row[loop], matrix.data[loop], matrix.shape[0]), 1e-12)
    matrix.data *= repeats[row] * ~loop
    matrix.eliminate_zeros()
    return matrix, repeats * mdp.mean_reward.ravel()


class Targets:
    """An output is a scaled Q-value, unless a step must stay visible beside costs a million times larger.

    Then a head is duelling (Wang et al., ICML 2016):
    one output for the logarithm of the state's cost, and one for that of each action's excess over it.
    """

    def __init__(self, objective: Objective, heads: Heads, device: torch.device) -> None:
        mdp = objective.mdp
        self._objective, self._shape, self._duelling = objective, heads.shape, len(heads.slots) > len(mdp.allowed)

        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=device)

        self._slots, self._allowed = tensor(heads.slots), tensor(mdp.allowed)
        self._floor = tensor(mdp.floor.astype(float))
        self._ceiling = objective.costs(self._floor, torch)
        self._scale = 1 / float(
            max(np.abs(np.append(layer.events.reward, layer.reward)).max(initial=100) for layer in mdp.layers)
        )
        trained = np.vstack([mdp.allowed, mdp.allowed.any(axis=0)])[: len(heads.slots)]
        self.mask = self._place(tensor(trained))
        self._plain = _Backup(mdp.matrix, mdp.mean_reward.ravel(), device)
        self._hastened = _Backup(*_without_self_loops(mdp), device)

    def _place(self, heads: Tensor) -> Tensor:
        flat = torch.zeros(self._shape[0] * self._shape[1], device=heads.device)
        flat[self._slots] = heads.float()
        return flat.view(self._shape)

    def read(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """The costs that outputs stand for: of the states, and of the actions ([actions, states])."""
        heads = outputs.ravel()[self._slots].double()
        if self._duelling:
            # An output of 0 is the worst cost. From there backups converge fast; from below, a step at a time.
            state = (self._ceiling.log1p() - heads[-1] / _VALUE_SCALE).expm1().clip(min=0).minimum(self._ceiling)
            actions = state + (-heads[:-1] / _ADVANTAGE_SCALE).clip(max=50).expm1()
            return state, actions.where(self._allowed, torch.inf)
        actions = (-heads / self._scale).where(self._allowed, torch.inf)
        return actions.amin(0).minimum(self._ceiling), actions

    def of_greedy_policy(self, costs: Tensor) -> Tensor:
        """The costs of the states under the network's greedy policy: the limit of its backups, by a linear solve."""
        values = evaluate(self._objective.mdp, costs.argmin(0).cpu().numpy()).values
        return torch.as_tensor(self._objective.costs(values), device=costs.device)

    def build(self, state_costs: Tensor, backups: int) -> Target:
        """Algorithm 1, lines 18 to 23, for every recorded move; repeated, if `backups` is more than 1."""
        values = self._objective.values(state_costs, torch)
        for backup in chain(repeat(self._hastened, backups - 1), [self._plain]):
            before = values
            choices = torch.addmv(backup.reward, backup.matrix, values).view(self._allowed.shape)
            values = choices.amax(0).clamp_(min=self._floor)
        costs, state, earlier = (self._objective.costs(each, torch) for each in (choices, values, before))
        if self._duelling:
            excess = (costs - state).clip(min=0).log1p().where(self._allowed, 0)
            heads = torch.vstack([-_ADVANTAGE_SCALE * excess, _VALUE_SCALE * (self._ceiling.log1p() - state.log1p())])
        else:
            heads = (-self._scale * costs).where(self._allowed, 0)
        return Target(self._place(heads), costs, (state - earlier).abs())
