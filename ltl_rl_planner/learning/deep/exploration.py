"""Gathering transitions: εz-greedy episodes (Dabney, Ostrovski and Barreto, 2021), with an ε of their own each."""

import numpy as np

from ...logic.tracker import Tracker
from ...policy.network import QFunction
from ...world.replay import HORIZON, Replay, Stream, Transitions

_SHORT_EPISODE = 100  # Steps. Three in four are cut off here, since a fresh start is likelier to show something new.
_EPSILON = 0.3  # At most. The least is its cube.
_LONGEST_HOLD = 50  # Steps of one random action.


class Gatherer:
    def __init__(self, stream: Stream, replay: Replay, budget: int, random: np.random.Generator) -> None:
        self.stream, self.replay, self._random = stream, replay, random
        self.budget, self.steps = budget, 0

    def gather(self, steps: float, guide: tuple[Tracker, QFunction] | None = None, far: bool = False) -> None:
        """Take so many steps, and end those episodes, within the budget. With no guide, it acts at random.

        With `far`, no episode is cut short.
        """
        end = self.steps + steps
        while self.steps < min(end, self.budget):
            self._episodes(guide, far)

    def _episodes(self, guide: tuple[Tracker, QFunction] | None, far: bool) -> None:
        """Half of them begin in a random automaton state, and one whose task is met goes on in another."""
        stream, replay, random = self.stream, self.replay, self._random
        seen = stream.reset(int(random.integers(2**31)), anywhere=True)
        size, source = len(seen.rows), replay.add_observations(seen.rows)
        running, (action, held, state), epsilon = np.ones(size, bool), np.zeros((3, size), int), np.ones(size)
        if guide:
            tracker, q = guide
            automaton = tracker.automaton
            stages = np.append(np.flatnonzero(~automaton.deadlock & ~tracker.met), automaton.initial)
            state = np.where(random.random(size) < 0.5, automaton.initial, random.choice(stages, size))
            epsilon = _EPSILON ** random.uniform(1, 3, size)
        for _ in range(_SHORT_EPISODE if random.random() < 0.75 and not far else stream.time_limit or HORIZON):
            if self.steps + size > self.budget:
                self.budget = self.steps
                return
            if (begins := (held <= 0) & (random.random(size) < epsilon)).any():
                held[begins] = np.minimum(random.zipf(2, begins.sum()), _LONGEST_HOLD)
                action[begins] = random.integers(len(stream.action_values), size=begins.sum())
            if guide:
                state = tracker.read(seen.labels, state)[0].automaton_state
                if (met := tracker.met[state]).any():
                    state[met] = random.choice(stages, met.sum())
                if (greedy := held <= 0).any():
                    action[greedy] = q.logits(seen.rows[greedy], state[greedy]).max(axis=1).argmax(axis=1)

            seen, held, self.steps = stream.step(action, running), held - 1, self.steps + size
            target = replay.add_observations(seen.rows[running])
            labels = replay.label_numbers(
                [each for each, own in zip(seen.labels, running.tolist(), strict=True) if own]
            )
            replay.add(
                Transitions(source[running], action[running], target, labels, seen.terminated[running], np.ones(1))
            )
            source[running] = target
            running &= ~(seen.terminated | seen.truncated)
            if 4 * running.sum() <= size:
                return
