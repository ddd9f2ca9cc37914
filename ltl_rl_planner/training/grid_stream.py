"""A grid as a stream of episodes. The moves come from a sampler, which may be the gridworld node."""

import numpy as np

from ..sampling.exploration import Sampler
from ..world.experience import Experience
from ..world.replay import Numbers, Replay, Seen, Transitions
from ..world.world import GridWorld

_WALKERS = 500
_WANDER = 8  # Steps of an episode that may begin anywhere. Longer ones would gather in the traps.


class GridStream:
    """An observation is the row, the column and a bit for each signal, so near cells share what is learned."""

    def __init__(self, world: GridWorld, sampler: Sampler, flips: np.ndarray) -> None:
        self._world, self._sampler, self._flips = world, sampler, flips
        self.time_limit: int | None = max(3_000, 20 * sum(world.grid.free.shape))
        self.action_values = np.arange(len(world.actions))
        high = np.array([*world.grid.free.shape, *[2] * len(world.signals)]) - 1.0
        self.numbers = Numbers(0 * high, high, high < 0, high >= 0)
        self._labels: dict[int, frozenset[str]] = {}
        self._random, self._states, self._steps_left = np.random.default_rng(0), np.zeros(0, int), 0.0

    def rows(self, states: np.ndarray) -> np.ndarray:
        encoding = self._world.encoding
        bits = encoding.valuation(states)[:, None] >> np.arange(len(encoding.signals)) & 1
        return np.hstack([self._world.grid.places[encoding.cell(states)], bits]).astype(np.float32)

    def reset(self, seed: int, anywhere: bool) -> Seen:
        self._random, self._steps_left = np.random.default_rng(seed), _WANDER if anywhere else np.inf
        anywhere_states = self._random.integers(self._world.states, size=_WALKERS)
        self._states = anywhere_states if anywhere else np.full(_WALKERS, self._world.start_state)
        return self._seen()

    def step(self, actions: np.ndarray, running: np.ndarray) -> Seen:
        """The sampler merges equal outcomes, so they are dealt out at random. A move that it lacks stays in place."""
        world, cells = self._world, self._world.encoding.cell(self._states)
        walkers = self._random.permutation(np.flatnonzero(running))
        moves = cells[walkers] * len(world.actions) + actions[walkers]
        walkers, moves = walkers[order := np.argsort(moves, kind="stable")], moves[order]
        found = self._sampler.sample(np.bincount(moves, minlength=world.cells * len(world.actions)))
        cells[walkers[np.isin(moves, found.state_action)]] = np.repeat(found.next_cell, found.count)
        self._states, self._steps_left = (
            self._flipped(cells, world.encoding.valuation(self._states)),
            self._steps_left - 1,
        )
        return self._seen()

    def replay_of(self, experience: Experience) -> Replay:
        """Experience has no signals, so each transition gets a draw of them for each of their values."""
        world = self._world
        replay, (cell, action) = (
            Replay(world.floor_fingerprint, len(self.numbers.low)),
            np.divmod(experience.state_action, len(world.actions)),
        )
        for valuation in range(world.valuations * bool(experience.samples)):
            reached = self._flipped(experience.next_cell, np.full(len(cell), valuation))
            source, target = (
                replay.add_observations(self.rows(each)) for each in (world.encoding.state(cell, valuation), reached)
            )
            count = (experience.count + valuation) // world.valuations  # They add up to the whole.
            columns = source, action, target, replay.label_numbers(self._labels_of(reached)), 0 * cell, count
            replay.add(Transitions(*(each[count > 0] for each in columns)))
        return replay

    def experience_in(self, replay: Replay) -> Experience:
        cell = self._world.grid.numbers[tuple(replay.observations[:, :2].astype(int).T)]
        source, action, target, _, _, count = replay.transitions
        return Experience.of(cell[source] * len(self._world.actions) + action, cell[target], count)

    def _flipped(self, cells: np.ndarray, valuations: np.ndarray) -> np.ndarray:
        for bit, flips in enumerate(self._flips):
            valuations = valuations ^ (self._random.random(len(cells)) < flips[cells, valuations >> bit & 1]) << bit
        return self._world.encoding.state(cells, valuations)

    def _labels_of(self, states: np.ndarray) -> list[frozenset[str]]:
        for state in set(listed := states.tolist()) - self._labels.keys():
            self._labels[state] = self._world.labels(state)
        return [self._labels[state] for state in listed]

    def _seen(self) -> Seen:
        never, cut_off = np.zeros(_WALKERS, bool), np.full(_WALKERS, self._steps_left <= 0)
        return Seen(self.rows(self._states), self._labels_of(self._states), never, cut_off)
