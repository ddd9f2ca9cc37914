"""Deep Q-learning (Mnih et al., 2015) with a head for each automaton state, all of which every transition trains.

    G(s, q, a) = r + γ [max Q̄(s', q', ·) + c (G(s', q', a') - Q̄(s', q', a'))]
    target = G(s, q, a) · (Q(s, q, a) / max Q(s, q, ·))^α

G is the off-policy return of Q*(λ) (Harutyunyan et al., ALT 2016), whose trace c fades after a poor action a'. The last
factor is advantage learning (Bellemare et al., AAAI 2016), on a log scale. It widens the gap between the best action
and the others, without which the greedy policy sticks at false peaks. The heads are duelling (Wang et al., 2016), and
their outputs are logits, trained by cross-entropy. That hardly sees the small values far from a goal, so an error
counts by 1 / √value. The policy is a moving average of the weights.
"""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.adam import adam

from ...policy.features import Features
from ...policy.network import NORM_EPSILON, QFunction
from .rewards import Heads

LEARNING_RATE = 2e-3
TARGET_RATE = 0.3  # At which the target network follows the weights.
# With the usual momentum of 0.9, values that chase their own targets overshoot, and leave false peaks.
_ADAM: dict[str, Any] = {"beta1": 0.5, "beta2": 0.999, "eps": 1e-10, "weight_decay": 0}
_ADAM |= {"amsgrad": False, "maximize": False}
_WIDEST_GAP = 4.0  # Of log-values. An action valued any lower would have no gradient to rise by.
_TRACE_POWER = 0.3  # c is this power of the ratio of the next action's value to the best.
_LEAST_VALUE = 1e-3  # Errors in smaller values count no more than in this.


class Batch(NamedTuple):
    """Transitions, each with the steps that came after it."""

    observations: Tensor  # [sources, numbers]
    next_observations: Tensor  # [targets, numbers]
    source: Tensor  # [transitions]: a row of the first,
    target: Tensor  # [steps, transitions]: and rows of the second.
    action: Tensor  # [steps, transitions]
    follows: Tensor  # [steps - 1, transitions]: false past the episode's end.
    weight: Tensor  # [transitions]
    next_head: Tensor  # [steps, transitions, heads]
    terms: Tensor  # [steps, transitions, reward or discount, copies, heads]


class DuellingNetwork(nn.Module):
    def __init__(self, inputs: int, units: tuple[int, int], heads: tuple[int, int], actions: int) -> None:
        super().__init__()
        self.shape = actions, *heads
        self.trunk = nn.Sequential(
            *(nn.Linear(inputs, units[0]), nn.LayerNorm(units[0], NORM_EPSILON), nn.ReLU(inplace=True)),
            *(nn.Linear(*units), nn.LayerNorm(units[1], NORM_EPSILON), nn.ReLU(inplace=True)),
        )
        self.value = nn.Linear(units[1], int(np.prod(heads)))
        self.advantage = nn.Linear(units[1], int(np.prod(self.shape)))
        nn.init.constant_(self.value.bias, -7.0)  # Nothing is worth anything until it is seen to lead somewhere.
        nn.init.zeros_(self.advantage.weight)

    def heads(self) -> tuple[Tensor, Tensor]:
        """Each head's value plus its advantages, as the weight and the bias of one linear layer."""
        weight = self.advantage.weight.view(self.shape[0], *self.value.weight.shape) + self.value.weight
        return weight.flatten(0, 1), (self.advantage.bias.view(self.shape[0], -1) + self.value.bias).flatten()

    def forward(self, inputs: Tensor) -> Tensor:
        """[rows, actions, copies, heads]: the logits of the Q-values."""
        return functional.linear(self.trunk(inputs), *self.heads()).view(-1, *self.shape)


class DeepQ:
    def __init__(
        self, features: Features, heads: Heads, actions: int, units: tuple[int, int], seed: int, device: torch.device
    ) -> None:
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            self.online = DuellingNetwork(features.size, units, heads.shape, actions).to(device)
        self.target, self.average = (copy.deepcopy(self.online).requires_grad_(False) for _ in range(2))
        self._weights = [list(each.parameters()) for each in (self.online, self.target, self.average)]
        self.rate, self.advantage = torch.tensor(LEARNING_RATE, device=device), torch.zeros((), device=device)  # α
        # Adam's state. `torch.optim.Adam` would import the compiler, which takes longer than a small training.
        self._moments = [[torch.zeros_like(each) for each in self._weights[0]] for _ in range(2)]
        self._counts = [torch.zeros((), device=device) for _ in self._weights[0]]
        self.features, self._heads = features, heads
        self._inputs = Features(*(torch.as_tensor(each, device=device) for each in features))

    @torch.no_grad()
    def returns(self, batch: Batch) -> Tensor:
        """[transitions, copies, heads]: what each first step is worth, backed up from the last."""
        logits = self.target(self._inputs.of(batch.next_observations, torch))
        value = logits.amax(1).sigmoid()[batch.target]
        ratio = logits[batch.target[:-1], batch.action[1:]].sigmoid() / (value[:-1] + 1e-30)
        trace = ratio**_TRACE_POWER * batch.follows[..., None, None]
        expected = value[:-1] * ratio ** (1 - self.advantage)  # Of the next action, with its gap narrowed again.
        for step in reversed(range(len(value))):
            if value.shape[2] > 1:  # The uncommitted copy may commit to any Rabin pair.
                value[step, :, 0] = value[step].amax(1)
            onward = value[step].gather(2, batch.next_head[step, :, None].expand(value.shape[1:]))
            reward, discount = batch.terms[step].unbind(1)
            worth = reward.addcmul(discount, onward)
            if step:
                value[step - 1].addcmul_(trace[step - 1], worth - expected[step - 1])
        return worth.clamp(0, 1)

    def loss(self, batch: Batch) -> Tensor:
        logits = self.online(self._inputs.of(batch.observations, torch))
        taken = logits.flatten(0, 1).index_select(0, batch.source * logits.shape[1] + batch.action[0])
        with torch.no_grad():
            log_value = functional.logsigmoid(logits.amax(1)).index_select(0, batch.source)
            gap = (functional.logsigmoid(taken) - log_value).clamp(min=-_WIDEST_GAP)
            targets = self.returns(batch) * (self.advantage * gap).exp()
            weights = batch.weight[:, None, None] * (log_value.exp() + _LEAST_VALUE).rsqrt()
        return functional.binary_cross_entropy_with_logits(taken, targets, weights)

    def update(self, batch: Batch) -> None:
        online = self._weights[0]
        gradients = list(torch.autograd.grad(self.loss(batch), online))
        with torch.no_grad():
            adam(online, gradients, *self._moments, [], self._counts, fused=True, lr=self.rate, **_ADAM)
        self.follow()

    @torch.no_grad()
    def follow(self) -> None:
        torch._foreach_lerp_(self._weights[1], self._weights[0], TARGET_RATE)

    @torch.no_grad()
    def average_in(self, share: float) -> None:
        torch._foreach_lerp_(self._weights[2], self._weights[0], share)

    def q_function(self) -> QFunction:
        """The averaged network, for NumPy."""
        network, head_of = self.average, self._heads.head_of
        layers = tuple(np.ascontiguousarray(each.cpu().numpy().T).copy() for each in network.trunk.parameters())
        weight, bias = (each.view(*network.shape, -1).cpu().numpy().swapaxes(0, 2)[head_of] for each in network.heads())
        return QFunction(self.features, layers, np.ascontiguousarray(weight), bias[..., 0])
