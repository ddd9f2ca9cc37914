"""Deep Q-learning (Mnih et al., 2015) with a head for each automaton state, all of which every transition trains.

    target = (r + γ max Q̄(s', q', ·)) · (Q(s, q, a) / max Q(s, q, ·))^α

The last factor is advantage learning (Bellemare et al., AAAI 2016), on a log scale. It widens the gap between the best
action and the others, without which the greedy policy sticks at false peaks. The heads are duelling (Wang et al.,
2016), and their outputs are logits, trained by cross-entropy. The policy is a moving average of the weights.
"""

import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...policy.features import Features
from ...policy.network import NORM_EPSILON, QFunction
from .rewards import Heads

LEARNING_RATE = 2e-3
TARGET_RATE, AVERAGE_RATE = 0.15, 0.005  # At which the target network and the policy follow the weights.
_WIDEST_GAP = 30.0  # Of log-values. The factor is as good as 0 there.


class Batch(NamedTuple):
    observations: Tensor  # [sources, numbers]
    next_observations: Tensor  # [targets, numbers]
    source: Tensor  # [transitions]: a row of the first,
    target: Tensor  # and a row of the second.
    action: Tensor
    weight: Tensor
    next_head: Tensor  # [transitions, heads]
    reward: Tensor  # [transitions, copies, heads]
    discount: Tensor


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
        nn.init.constant_(self.value.bias, -4.0)  # Nothing is worth anything until it is seen to lead somewhere.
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
        on_gpu = device.type == "cuda"
        self.optimiser = torch.optim.Adam(self._weights[0], self.rate, eps=1e-10, fused=True, capturable=on_gpu)
        self.features, self._heads = features, heads
        self._inputs = Features(*(torch.as_tensor(each, device=device) for each in features))

    def estimates(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The logits of the actions that were taken, and their targets: [transitions, copies, heads]."""
        logits = self.online(self._inputs.of(batch.observations, torch))
        taken = logits.flatten(0, 1).index_select(0, batch.source * logits.shape[1] + batch.action)
        with torch.no_grad():
            values = self.target(self._inputs.of(batch.next_observations, torch)).amax(1).sigmoid()
            if values.shape[1] > 1:  # The uncommitted copy may commit to any Rabin pair.
                values[:, 0] = values.amax(1)
            next_value = values[batch.target].gather(2, batch.next_head[:, None].expand_as(taken))
            gap = functional.logsigmoid(taken) - functional.logsigmoid(logits.amax(1))[batch.source]
            targets = (batch.reward + batch.discount * next_value) * (
                self.advantage * gap.clamp(min=-_WIDEST_GAP)
            ).exp()
        return taken, targets

    def update(self, batch: Batch) -> None:
        logits, targets = self.estimates(batch)
        loss = functional.binary_cross_entropy_with_logits(logits, targets, batch.weight[:, None, None])
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        self.follow()

    @torch.no_grad()
    def follow(self) -> None:
        online, target, average = self._weights
        torch._foreach_lerp_(target, online, TARGET_RATE)
        torch._foreach_lerp_(average, online, AVERAGE_RATE)

    def q_function(self) -> QFunction:
        """The averaged network, for NumPy."""
        network, head_of = self.average, self._heads.head_of
        layers = tuple(np.ascontiguousarray(each.cpu().numpy().T).copy() for each in network.trunk.parameters())
        weight, bias = (each.view(*network.shape, -1).cpu().numpy().swapaxes(0, 2)[head_of] for each in network.heads())
        return QFunction(self.features, layers, np.ascontiguousarray(weight), bias[..., 0])
