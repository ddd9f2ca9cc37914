"""Algorithm 1 of Gao et al. to the letter, and the growing batch of their case study II.

It is here to be checked against the text. It does not learn the case studies: see reduced_variance.py.
"""

from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError, blame
from ..planning.objectives.base import Objective, Plan
from ..task.schema import TrainingSettings
from .devices import choose_device, require_room, working_on
from .learner import Curve, Learned, TrainingCallbacks
from .reduced_variance import Saga, stationarity_gap

_EPSILON = 1e-5  # Of batch normalisation.
Statistics = list[tuple[Tensor, Tensor]]  # The mean and variance of each hidden layer.


class Transition(NamedTuple):
    state: int
    action: int
    reward: float
    discount: float  # The discount, or 0 for a step into G.
    next_state: int


class PrintedNetwork:
    """Section 5: coordinates in, then two tanh layers with biases, each followed by batch normalisation."""

    def __init__(self, inputs: int, units: tuple[int, int], actions: int) -> None:
        # For each hidden layer: its weights, its bias, and the normalisation's scale and shift.
        hidden = [[(width, height), (width,), (width,), (width,)] for height, width in pairwise((inputs, *units))]
        self._shapes = [*hidden[0], *hidden[1], (actions, units[1])]
        self._sizes = [int(np.prod(shape)) for shape in self._shapes]
        self.size = sum(self._sizes)

    def split(self, weights: Tensor) -> list[Tensor]:
        return [part.view(shape) for part, shape in zip(weights.split(self._sizes), self._shapes, strict=True)]

    def first_weights(self, seed: int) -> Tensor:
        weights, generator = torch.zeros(self.size), torch.Generator().manual_seed(seed)
        parts = self.split(weights)
        for at, highest in (0, 0.1), (4, 0.1), (8, 0.01):
            parts[at].uniform_(0, highest, generator=generator)
        for scale in parts[2], parts[6]:
            scale.fill_(1)
        return weights

    def values(self, weights: Tensor, inputs: Tensor, statistics: Statistics) -> Tensor:
        """[..., actions]. An empty list of statistics is filled from these inputs."""
        parts = self.split(weights)
        for layer in range(2):
            matrix, bias, scale, shift = parts[4 * layer : 4 * layer + 4]
            inputs = (inputs @ matrix.T + bias).tanh()
            if len(statistics) == layer:
                statistics.append((inputs.mean(0), inputs.var(0, correction=0)))
            mean, variance = statistics[layer]
            inputs = (inputs - mean) * (variance + _EPSILON).rsqrt() * scale + shift
        return inputs @ parts[8].T


class Algorithm1:
    """Lines 15 to 31, on a buffer of transitions. `inputs` has a row for each state."""

    def __init__(
        self,
        network: PrintedNetwork,
        weights: Tensor,
        inputs: Tensor,
        buffer: list[Transition],
        steps: tuple[float, float],
    ) -> None:
        self._network, self._inputs, self.buffer, self._steps = network, inputs, buffer, steps
        self.weights, self.dual, self._oldest = weights, torch.zeros_like(weights), 0
        self.refresh_target()
        self.tables = Saga(len(buffer), weights), Saga(len(buffer), weights)
        for point in range(len(buffer)):  # Line 15
            for table, gradient in zip(self.tables, self._gradients(point), strict=True):
                table.estimate(point, gradient)

    def values(self, states: int | slice = slice(None)) -> Tensor:
        return self._network.values(self.weights, self._inputs[states], self._statistics)

    def refresh_target(self) -> None:
        """Line 30. One transition has no statistics of its own, so the buffer's are frozen here."""
        self._statistics: Statistics = []
        self._network.values(self.weights, self._inputs[[each.state for each in self.buffer]], self._statistics)
        self._target_values = self.values().amax(1)

    def _gradients(self, point: int) -> tuple[Tensor, ...]:
        """Of f_i in (18), by θ and by λ."""
        state, action, reward, discount, next_state = self.buffer[point]
        weights, dual = self.weights.detach().requires_grad_(), self.dual.detach().requires_grad_()
        value = self._network.values(weights, self._inputs[state], self._statistics)[action]
        error = reward + discount * self._target_values[next_state] - value  # Lines 18 to 24
        (slope,) = torch.autograd.grad(value, weights, create_graph=True)
        return torch.autograd.grad(-dual @ dual / 2 + error * (dual @ slope), [weights, dual])

    def step(self, point: int, probability: float) -> None:
        """Lines 25 to 29, for a transition that was drawn with this probability."""
        weight, gradients = 1 / (len(self.buffer) * probability), self._gradients(point)
        primal, dual = (table.estimate(point, each, weight) for table, each in zip(self.tables, gradients, strict=True))
        self.weights -= self._steps[0] * primal  # (22a)
        self.dual += self._steps[1] * dual  # (22b)

    def replace_oldest(self, transition: Transition) -> None:
        """The growing batch: (28) and (29) are (20) and (21) for a point drawn with certainty."""
        self.buffer[self._oldest] = transition
        self.step(self._oldest, 1.0)
        self._oldest = (self._oldest + 1) % len(self.buffer)


def learn(plan: Plan, settings: TrainingSettings, callbacks: TrainingCallbacks) -> Learned:
    objective = plan.objective
    printed, mdp, space = settings.printed, objective.mdp, objective.product.space
    if not objective.uses_rewards:
        raise InputError("training.printed: it has the paper's rewards only. Set `objective: paper`")
    cell, signals = space.cell[mdp.product_state], space.valuation[mdp.product_state]
    place = space.world.grid.places[cell] if space.world.grid else cell
    coordinates = np.column_stack(
        [place, space.automaton_state[mdp.product_state], *[signals][: len(space.world.signals)]]
    )
    network = PrintedNetwork(coordinates.shape[1], settings.hidden_units, space.actions)
    # Its steps take one transition each, which gives a GPU nothing to do.
    device = choose_device("cpu" if settings.device == "auto" else settings.device)
    with blame("training.printed.transitions"):
        table = f"a table for {printed.transitions:,}"
        require_room(2 * printed.transitions * network.size, device, table, "Use fewer, with `growing_batch`")
    chances = np.array(printed.probabilities or np.ones(printed.transitions))
    chances, random = chances / chances.sum(), np.random.default_rng([settings.seed, 6])

    curve = Curve()
    with working_on(device, rows=0):
        inputs = torch.as_tensor(coordinates, dtype=torch.get_default_dtype(), device=device)
        weights = network.first_weights(settings.seed).to(device)
        values = network.values(weights, inputs, []).cpu().numpy()
        episodes = _episodes(objective, values, printed.epsilon, printed.episode_steps, random)
        buffer = list(islice(episodes, printed.transitions))  # Lines 1 to 14
        algorithm = Algorithm1(network, weights, inputs, buffer, (printed.primal_step, printed.dual_step))
        for step in range(1, printed.steps + 1):
            if printed.growing_batch:
                algorithm.replace_oldest(next(episodes))
            else:
                algorithm.step(point := int(random.choice(len(chances), p=chances)), chances[point])  # Line 17
            if step % printed.target_period == 0:
                algorithm.refresh_target()
                values[:] = algorithm.values().cpu().numpy()
                curve.note(step / printed.transitions, np.where(mdp.allowed, values.T, -np.inf).argmax(axis=0))
                callbacks.progress("learning", step / printed.steps)
                callbacks.keep(dict)  # Only the samples: a run with a break in it would not be the printed one.
        costs = -algorithm.values().T.double().nan_to_num().cpu().numpy()
    gap = stationarity_gap(*algorithm.tables)
    notes = {"device": str(device), "steps": printed.steps, "stationarity_gap": gap if np.isfinite(gap) else None}
    return Learned(costs, notes, {"weights": algorithm.weights.cpu().numpy()}, curve)


def _episodes(
    objective: Objective, values: np.ndarray, epsilon: float, steps: int, random: np.random.Generator
) -> Iterator[Transition]:
    """Endless ε-greedy episodes from the start, by the caller's latest `values`. Outcomes come from the samples."""
    mdp, edges = objective.mdp, objective.mdp.edges()
    first = np.searchsorted(edges.row, np.arange(mdp.allowed.size + 1))
    start = int(objective.mdp_state_of[objective.product.space.start])
    if not mdp.allowed[:, start].any():
        raise InputError("training.printed: no move was sampled at the start")
    while True:
        state = start
        for _ in range(steps):
            if not len(allowed := np.flatnonzero(mdp.allowed[:, state])):
                break
            action = random.choice(allowed) if random.random() < epsilon else allowed[values[state, allowed].argmax()]
            row = action * mdp.size + state
            edge = random.choice(
                np.arange(first[row], first[row + 1]), p=edges.probability[first[row] : first[row + 1]]
            )
            yield Transition(
                state, int(action), edges.reward[edge], edges.discount[edge], state := int(edges.target[edge])
            )
            if edges.discount[edge] == 0:  # Line 10
                break
