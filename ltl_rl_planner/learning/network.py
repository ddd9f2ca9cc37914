"""The Q-network, and the two gradients of equation (18), written out by hand.

A cell's embedding is the first hidden layer, a dense tanh layer follows, and the output has a head for each
automaton state. The method suffers the square of the network's condition number, so the network starts
close to an isometry: small embeddings, orthogonal dense layers, no bias, and the first output subtracted.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from .learner import State

EMBEDDING_DEVIATION = 0.05  # Small enough for tanh to be nearly linear.
OUTPUT_GAIN = 30.0  # So that outputs of about 1 leave it so.
# Dense layers are stored this much larger than they act. Every cell pulls on them, so they must move slowly.
DENSE_STORAGE = 600.0
_HIDDEN, _OUTPUT = 1 / DENSE_STORAGE, OUTPUT_GAIN / DENSE_STORAGE


class Layers(NamedTuple):
    """Views into one flat vector: the weights, a gradient, or the dual variable."""

    embedding: Tensor  # [rows, first units]
    hidden: Tensor  # [first units, second units]
    output: Tensor  # [second units, outputs]


class Residual(NamedTuple):
    """A forward and backward pass over some rows, kept for the second derivative."""

    rows: slice
    mask: Tensor
    first: Tensor
    second: Tensor
    first_slope: Tensor
    second_slope: Tensor
    output_error: Tensor
    second_pull: Tensor
    second_error: Tensor
    first_pull: Tensor


class QNetwork:
    def __init__(self, rows: int, units: tuple[int, int], outputs: int, seed: int, device: torch.device) -> None:
        self.shapes = (rows, units[0]), units, (units[1], outputs)
        generator = torch.Generator().manual_seed(seed)
        weights = torch.empty(sum(height * width for height, width in self.shapes))
        layers = self.split(weights)
        layers.embedding.normal_(0, EMBEDDING_DEVIATION, generator=generator)
        for dense in layers.hidden, layers.output:
            torch.nn.init.orthogonal_(dense, DENSE_STORAGE, generator=generator)
        self.weights = weights.to(device)
        self.layers = self.split(self.weights)
        self.first_output = self._forward(slice(None))[2]

    def split(self, flat: Tensor) -> Layers:
        parts = flat.split([height * width for height, width in self.shapes])
        return Layers(*(part.view(shape) for part, shape in zip(parts, self.shapes, strict=True)))

    @property
    def _tensors(self) -> dict[str, Tensor]:
        return {**self.layers._asdict(), "first_output": self.first_output}

    def arrays(self) -> State:
        return {name: tensor.cpu().numpy() for name, tensor in self._tensors.items()}

    def load(self, arrays: State) -> None:
        for name, tensor in self._tensors.items():
            tensor.copy_(torch.as_tensor(arrays[name]))

    def _forward(self, rows: slice) -> tuple[Tensor, Tensor, Tensor]:
        first = self.layers.embedding[rows].tanh()
        second = (first @ self.layers.hidden).mul_(_HIDDEN).tanh_()
        return first, second, (second @ self.layers.output).mul_(_OUTPUT)

    def outputs(self) -> Tensor:
        """[rows, outputs]"""
        return self._forward(slice(None))[2].sub_(self.first_output)

    def error_gradient(self, rows: slice, target: Tensor, mask: Tensor, into: Layers) -> Residual:
        """Write the sum of δ ∇Q over these rows' unmasked outputs, as in (14). Other rows are left alone."""
        first, second, output = self._forward(rows)
        first_slope, second_slope = 1 - first.square(), 1 - second.square()
        output_error = (target[rows] - output.sub_(self.first_output[rows])).mul_(mask[rows]).mul_(_OUTPUT)
        second_pull = output_error @ self.layers.output.T
        second_error = (second_pull * second_slope).mul_(_HIDDEN)
        first_pull = second_error @ self.layers.hidden.T
        torch.mm(second.T, output_error, out=into.output)
        torch.mm(first.T, second_error, out=into.hidden)
        torch.mul(first_pull, first_slope, out=into.embedding[rows])
        return Residual(
            rows,
            mask[rows],
            first,
            second,
            first_slope,
            second_slope,
            output_error,
            second_pull,
            second_error,
            first_pull,
        )

    def curvature(self, at: Residual, dual: Layers, into: Layers) -> None:
        """Write the gradient of λ · Σ δ ∇Q.

        A Hessian is symmetric, so that is the derivative of `error_gradient` along λ: Pearlmutter's Hessian-vector
        product (Neural Computation, 1994). Each name below is the derivative of its namesake there.
        """
        layers = self.layers
        first = dual.embedding[at.rows] * at.first_slope
        second = (first @ layers.hidden).addmm_(at.first, dual.hidden).mul_(at.second_slope).mul_(_HIDDEN)
        output_error = (second @ layers.output).addmm_(at.second, dual.output).mul_(at.mask).mul_(-(_OUTPUT**2))
        second_pull = (output_error @ layers.output.T).addmm_(at.output_error, dual.output.T)
        second_error = second_pull.mul_(at.second_slope).addcmul_(at.second_pull * at.second, second, value=-2)
        second_error.mul_(_HIDDEN)
        first_pull = (second_error @ layers.hidden.T).addmm_(at.second_error, dual.hidden.T)
        torch.mm(second.T, at.output_error, out=into.output).addmm_(at.second.T, output_error)
        torch.mm(first.T, at.second_error, out=into.hidden).addmm_(at.first.T, second_error)
        torch.mul(first_pull, at.first_slope, out=into.embedding[at.rows]).addcmul_(
            at.first_pull * at.first, first, value=-2
        )
