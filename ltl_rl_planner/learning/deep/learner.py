"""`deep_q` on its device: bursts of updates, and the state that resumes them."""

import numpy as np
import torch

from ...policy.features import Features
from ...policy.network import QFunction
from ...task.schema import TrainingSettings
from ...world.replay import Replay
from ..devices import choose_device, replayed, require_room, working_on
from ..learner import State
from .batches import BATCH_SIZE, Batches
from .deep_q import LEARNING_RATE, DeepQ
from .rewards import Heads

UNITS = 128
_DECAY = 4_000  # Updates, after which the learning rate has halved.
_AVERAGE_EVERY, _AVERAGED = 5, 200  # Updates. The policy averages so many, or the last tenth if that is fewer.


class DeepLearner:
    def __init__(
        self, replay: Replay, features: Features, heads: Heads, actions: int, settings: TrainingSettings
    ) -> None:
        self.device = device = choose_device(settings.device)
        outputs = actions * int(np.prod(heads.shape))
        require_room(outputs * 8 * (UNITS + BATCH_SIZE), device, "the network for this automaton", "Split the task")
        units = settings.hidden_units if "hidden_units" in settings.model_fields_set else (UNITS, UNITS)
        self.agent, self._batches = (
            DeepQ(features, heads, actions, units, settings.seed, device),
            Batches(replay, heads, settings.seed, device),
        )
        self._layout = -1

    def train(self, updates: int, so_far: int, discount: float, advantage: float) -> None:
        """On a GPU an update is one CUDA graph, and the host reads nothing back."""
        agent, batches = self.agent, self._batches
        with working_on(self.device, BATCH_SIZE):
            batches.refresh(discount)
            agent.rate.fill_(LEARNING_RATE / (1 + so_far / _DECAY))
            agent.advantage.fill_(advantage)
            if batches.layout != self._layout:
                self._layout, self._update = (
                    batches.layout,
                    replayed(lambda _: agent.update(batches.batch()), self.device),
                )
            for done in range(so_far + 1, so_far + updates + 1):
                batches.shuffle()
                self._update(0)
                if done % _AVERAGE_EVERY == 0:
                    agent.average_in(min(_AVERAGE_EVERY / min(done / 10, _AVERAGED), 1))

    def q_function(self) -> QFunction:
        return self.agent.q_function()

    def state(self) -> State:
        """Adam's moments are left out. They are learned again within a few hundred updates."""
        return {
            f"{name}.{key}": each.cpu().numpy()
            for name, network in self._networks()
            for key, each in network.state_dict().items()
        }

    def resume(self, state: State) -> None:
        for name, network in self._networks() if state else ():
            network.load_state_dict({key: torch.from_numpy(state[f"{name}.{key}"]) for key in network.state_dict()})

    def _networks(self) -> list[tuple[str, torch.nn.Module]]:
        return [(name, getattr(self.agent, name)) for name in ("online", "target", "average")]
