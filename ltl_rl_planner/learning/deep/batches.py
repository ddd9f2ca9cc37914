"""The replay buffer on the learner's device, and batches from it."""

import numpy as np
import torch
from torch import Tensor

from ...world.replay import Replay
from .deep_q import Batch
from .rewards import Heads

BATCH_SIZE = 128
FEW_OBSERVATIONS = 512
_STEPS = 4  # Of a return. Each is a pass through the network,
_FEW_NUMBERS = 200  # which is too dear for an observation larger than this.


class Batches:
    """Uniform minibatches, with the steps after each. A buffer with few observations is taken whole, with no noise.

    Its tensors keep their places until one must grow, since a CUDA graph reads fixed addresses. `layout` counts that.
    """

    def __init__(self, replay: Replay, heads: Heads, seed: int, device: torch.device) -> None:
        self._replay, self._heads, self._device = replay, heads, device
        self._random = torch.Generator(device).manual_seed(seed)
        self._draws = torch.zeros(BATCH_SIZE, device=device, dtype=torch.float64)
        self._tensors: dict[str, Tensor] = {}
        self._copied: dict[str, int] = {}
        steps = _STEPS if replay.observations.shape[1] <= _FEW_NUMBERS else 1
        self._size = torch.zeros((), device=device, dtype=torch.int64)
        self._rows = torch.arange(steps * BATCH_SIZE, device=device).view(steps, -1)
        self._paid_for, self._may_merge, self.layout = (0, 0.0), True, 0
        self._whole: Batch | None = None

    def refresh(self, discount: float) -> None:
        """Take in what the buffer has gained."""
        replay = self._replay
        self._may_merge = self._may_merge and replay.merge(FEW_OBSERVATIONS)
        if self._may_merge or self._whole:  # The rows have moved, and the batch is another.
            self._copied.clear()
            self.layout += 1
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
            rows = self._tensors["observations"][: len(replay.observations)].float()
            columns, weights = self._tensors["transitions"][: len(replay)], torch.as_tensor(weight, device=self._device)
            before, moves, after, *_ = (steps := columns[None]).unbind(2)
            self._whole = Batch(rows, rows, before[0], after, moves, moves[1:] < 0, weights.float(), *self._paid(steps))
        elif len(self._rows) > 1:
            self._place("following", replay.following()[:, None])

    def draw(self) -> Batch:
        self.shuffle()
        return self.batch()

    def shuffle(self) -> None:
        """Choose the next batch. It stays outside a CUDA graph, which would not follow this generator."""
        self._draws.uniform_(generator=self._random)

    def batch(self) -> Batch:
        if self._whole:
            return self._whole
        rows, transitions = self._tensors["observations"], self._tensors["transitions"]
        chain = [(self._draws * self._size).long()]
        while len(chain) < len(self._rows):
            chain.append(self._tensors["following"].take(chain[-1]))
        chosen = torch.stack(chain)
        columns = transitions.index_select(0, chosen.flatten()).view(*chosen.shape, -1)
        source, action, target, _, _, weight = columns.unbind(2)
        before, after = (rows.index_select(0, each).float() for each in (source[0], target.flatten()))
        follows = chosen[1:] != chosen[:-1]
        return Batch(before, after, self._rows[0], self._rows, action, follows, weight[0].float(), *self._paid(columns))

    def _paid(self, columns: Tensor) -> tuple[Tensor, Tensor]:
        (next_head, terms), labels, terminal = self._payoffs, columns[..., 3].flatten(), columns[..., 4].flatten()
        paid = next_head.index_select(0, labels), terms.flatten(0, 1).index_select(0, 2 * labels + terminal)
        return paid[0].unflatten(0, columns.shape[:2]), paid[1].unflatten(0, columns.shape[:2])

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
