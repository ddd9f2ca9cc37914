"""What the network's optimisers share: blocks of cells, and backing off from divergence."""

from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ..errors import blame
from ..planning.objectives.base import Objective
from ..task.schema import TrainingSettings
from .devices import choose_device, replayed, require_room, working_on
from .learner import State
from .network import QNetwork, Residual
from .targets import Heads, lay_out

BLOCKS = 4  # SAGA keeps two copies of the weights for each, and one block would be plain gradient descent.
_OUTPUT_SHARE = 0.8  # Of the last layer's units. With more outputs than units, the layer could not fit them all.
_DIVERGING = 5.0  # Times the first error. A primal-dual method overshoots a little even as it converges.
_COPIES = 2 * BLOCKS + 6  # Of the weights: two SAGA tables and their means, the dual, a gradient and the first.
LONG_HOLD = 8  # Passes. Long targets are held for this many, and short ones for one.


class Optimiser(ABC):
    """Moves a network towards a target, one block of cells at a time."""

    def __init__(self, network: QNetwork, mask: Tensor, seed: int) -> None:
        self.network, self._mask, self._random = network, mask, np.random.default_rng([seed, 2])
        borders = np.unique(np.linspace(0, len(mask), BLOCKS + 1).astype(int)).tolist()
        self.blocks = [slice(*ends) for ends in pairwise(borders)]
        self.gradient, self._target, self.passes = torch.zeros_like(network.weights), torch.zeros_like(mask), 0
        self.gradient_layers = network.split(self.gradient)
        self._capture()

    def _capture(self) -> None:
        self._step = replayed(lambda block: self.step(block, self._target), self.gradient.device)

    @abstractmethod
    def step(self, block: int, target: Tensor) -> None:
        """It works in place, and reads no value back, so that a CUDA graph can hold it."""

    def back_off(self) -> None:
        """A subclass shrinks its steps, and forgets its state. A CUDA graph holds both, so it is captured anew."""
        self._capture()

    def notes(self) -> dict[str, float]:
        """For summary.json."""
        return {}

    def error_gradient(self, block: int, target: Tensor) -> Residual:
        """Set `gradient` to the block's sum of δ ∇Q."""
        self.gradient_layers.embedding.zero_()
        return self.network.error_gradient(self.blocks[block], target, self._mask, self.gradient_layers)

    def top_curvature(self) -> float:
        """The largest eigenvalue of a block's Hessian, by power iteration. Rows are alike, so a few stand for all."""
        rows, direction = slice(0, 32), torch.zeros_like(self.gradient)
        layers = self.network.split(direction)
        at = self.network.error_gradient(rows, torch.zeros_like(self._mask), self._mask, self.gradient_layers)
        layers.embedding[rows] = at.first
        for _ in range(6):
            direction /= direction.norm()
            self.network.curvature(at, layers, self.gradient_layers)
            direction.copy_(self.gradient)
        return float(direction.norm())

    def run_pass(self, target: Tensor) -> None:
        """Algorithm 1, line 17, without replacement."""
        self._target.copy_(target)
        for block in self._random.permutation(len(self.blocks)).tolist():
            self._step(block)
        self.passes += 1


class Fitter:
    """Runs passes. When the error starts to diverge, it begins again with smaller steps."""

    def __init__(self, optimiser: Optimiser, mask: Tensor) -> None:
        self._optimiser, self._network, self._mask = optimiser, optimiser.network, mask
        self._first_weights, self._error_limit = self._network.weights.clone(), 0.0
        self.outputs, self.back_offs = self._network.outputs(), 0

    def state(self) -> State:
        counts = {"passes": self._optimiser.passes, "back_offs": self.back_offs, "error_limit": self._error_limit}
        return self._network.arrays() | {name: np.array(count) for name, count in counts.items()}

    def resume(self, state: State) -> None:
        """The optimiser's tables are ten times the weights, and refill in a pass, so they were not saved."""
        self._network.load(state)
        self._optimiser.passes, self.back_offs = int(state["passes"]), int(state["back_offs"])
        for _ in range(self.back_offs):
            self._optimiser.back_off()
        self.outputs, self._error_limit = self._network.outputs(), float(state["error_limit"])

    def _error(self, target: Tensor) -> float:
        return float(((self.outputs - target) * self._mask).norm())

    def expect(self, target: Tensor) -> None:
        """Take the error of a new kind of target as normal. Later ones of that kind should only be nearer."""
        self._error_limit = max(self._error_limit, _DIVERGING * self._error(target))

    def fit(self, target: Tensor, passes: int) -> None:
        """It diverges if the error passes its limit, or if a target held for long does not come nearer."""
        before = self._error(target)
        for _ in range(passes):
            self._optimiser.run_pass(target)
        self.outputs = self._network.outputs()
        limit = max(0.9 * before, 1e-3 * self._error_limit) if passes >= LONG_HOLD else self._error_limit
        if not self._error(target) <= limit:  # Also if it is NaN.
            self._network.weights.copy_(self._first_weights)
            self._optimiser.back_off()
            self._error_limit *= 1.2  # A false alarm must not repeat for ever.
            self.outputs, self.back_offs = self._network.outputs(), self.back_offs + 1


def build_network(objective: Objective, settings: TrainingSettings) -> tuple[Heads, QNetwork]:
    """A network with an output for each Q-value, on the device that the settings ask for."""
    heads = lay_out(objective, int(_OUTPUT_SHARE * min(settings.hidden_units)))
    rows, outputs = heads.shape
    device = choose_device(settings.device)
    first, second = settings.hidden_units
    with blame("learner"):
        weights, hint = rows * first + first * second + second * outputs, "Use `model_based`, or fewer cells or units"
        require_room(_COPIES * weights, device, f"training a network of {weights:,} weights", hint)
    with working_on(device, rows):
        return heads, QNetwork(rows, settings.hidden_units, outputs, settings.seed, device)
