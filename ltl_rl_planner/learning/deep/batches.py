"""The replay buffer on the learner's device, and batches from it."""

import numpy as np
import torch
from torch import Tensor

from ...world.replay import Replay
from .deep_q import Batch
from .rewards import Heads

BATCH_SIZE = 256
FEW_OBSERVATIONS = 512


class Batches:
    """Uniform minibatches. A buffer with few distinct observations is taken whole, which leaves no noise.

    Its tensors keep their places until one must grow, since a CUDA graph reads fixed addresses. `layout` counts that.
    """

    def __init__(self, replay: Replay, heads: Heads, seed: int, device: torch.device) -> None:
        self._replay, self._heads, self._device = replay, heads, device
        self._random = torch.Generator().manual_seed(seed) if device.type == "cpu" else None
        self._tensors: dict[str, Tensor] = {}
        self._copied: dict[str, int] = {}
        self._size, self._rows = torch.zeros((), device=device), torch.arange(BATCH_SIZE, device=device)
        self._paid_for, self._may_merge, self.layout = (0, 0.0), True, 0
        self._whole: Batch | None = None

    def refresh(self, discount: float) -> None:
        """Take in what the buffer has gained."""
        replay = self._replay
        self._may_merge = self._may_merge and replay.merge(FEW_OBSERVATIONS)
        if self._may_merge or self._whole:
            self._copied.clear()
        if (paid_for := (len(replay.label_sets), discount)) != self._paid_for:
            self._paid_for, self.layout = paid_for, self.layout + 1
            self._payoffs = [
                torch.as_tensor(each, device=self._device) for each in self._heads.payoffs(replay.label_sets, discount)
            ]
        self._place("observations", replay.observations)
        self._place("transitions", replay.arrays()["transitions"])
        self._size.fill_(len(replay))
        self._whole = None
        if self._may_merge:
            source, action, *_, count = replay.transitions
            move = source * (action.max() + 1) + action
            weight = count / np.bincount(move, count)[move]  # Each action in each state counts alike.
            rows, columns = (
                self._tensors["observations"][: len(replay.observations)].float(),
                self._tensors["transitions"][: len(replay)],
            )
            self._whole = self._batch(
                rows, rows, columns[:, 0], columns[:, 2], columns, torch.as_tensor(weight, device=self._device)
            )
            self.layout += 1

    def draw(self) -> Batch:
        if self._whole:
            return self._whole
        chosen = torch.rand(BATCH_SIZE, generator=self._random, device=self._device, dtype=torch.float64) * self._size
        rows, columns = self._tensors["observations"], self._tensors["transitions"][chosen.long()]
        before, after = rows[columns[:, 0]].float(), rows[columns[:, 2]].float()
        return self._batch(before, after, self._rows, self._rows, columns, columns[:, 5])

    def _batch(
        self, before: Tensor, after: Tensor, source: Tensor, target: Tensor, columns: Tensor, weight: Tensor
    ) -> Batch:
        (next_head, reward, discount), (_, action, _, labels, terminal, _) = self._payoffs, columns.unbind(1)
        paid = reward[labels, terminal], discount[labels, terminal]
        return Batch(before, after, source, target, action, weight.float(), next_head[labels], *paid)

    def _place(self, name: str, table: np.ndarray) -> None:
        if self._device.type == "cpu":  # It shares the buffer's memory.
            self._tensors[name] = torch.from_numpy(table)
            return
        if name not in self._tensors or len(table) > len(self._tensors[name]):
            self._tensors[name] = (
                torch.from_numpy(table[:1]).to(self._device).new_zeros((2 * len(table), table.shape[1]))
            )
            self._copied[name], self.layout = 0, self.layout + 1
        begin, self._copied[name] = self._copied.get(name, 0), len(table)
        self._tensors[name][begin : len(table)] = torch.from_numpy(table[begin:])
