"""What a robot runs where its states cannot be listed: a Q-network, in NumPy."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ..errors import InputError
from ..logic.automaton import Automaton
from ..logic.tracker import Tracker
from ..storage.files import write_atomically
from .features import Features, Part, flatten
from .table import Action, Step

NORM_EPSILON = 1e-5
_PATIENCE, _RAMP = (
    3,
    8,
)  # Steps with no rise before the noise begins, and how many times as long until it is at its most.
_NOISE = -np.log(-np.log(((np.arange(4099) ** 2 * 0.6180339887498949) % 1).clip(0.002, 0.998)))


@dataclass(frozen=True, eq=False)
class QFunction:
    """Layers with layer normalisation and ReLU, and a head for each copy of each automaton state.

    A copy is committed to one Rabin pair. If the pair or the moment is to be chosen, the first is uncommitted.
    """

    features: Features
    layers: tuple[np.ndarray, ...]  # For each hidden layer: its weights, their bias, the norm's gain and its bias.
    weight: np.ndarray  # [automaton states, copies, actions, units]
    bias: np.ndarray  # [automaton states, copies, actions]
    restlessness: float = 0.0  # The scale of the noise in `choose`, at its most.

    @cached_property
    def _means(self) -> list[np.ndarray]:
        """A product with one of these is a layer's mean, and is quicker than `mean`."""
        return [np.full((len(bias), 1), 1 / len(bias), np.float32) for bias in self.layers[1::4]]

    def logits(self, rows: np.ndarray, states: np.ndarray) -> np.ndarray:
        """[rows, copies, actions]: of the actions' values, which lie between 0 and 1."""
        hidden = self.features.of(rows)
        for at in range(0, len(self.layers), 4):
            weight, bias, gain, shift = self.layers[at : at + 4]
            hidden = hidden @ weight + bias
            hidden -= hidden @ (mean := self._means[at // 4])
            hidden /= np.sqrt(np.square(hidden) @ mean + NORM_EPSILON)
            hidden = np.maximum(hidden * gain + shift, 0)
        if len(rows) == 1:
            return (self.weight[states[0]] @ hidden[0] + self.bias[states[0]])[None]
        logits = np.empty((len(rows), *self.bias.shape[1:]), np.float32)
        for state in set(states.tolist()):
            own = states == state
            logits[own] = (hidden[own] @ self.weight[state].reshape(-1, hidden.shape[1]).T).reshape(
                -1, *logits.shape[1:]
            )
        return logits + self.bias[states]

    def choose(self, rows: np.ndarray, states: np.ndarray, course: "Course") -> tuple[np.ndarray, "Course"]:
        """The greedy action of each row. Only one that is in the first copy can commit to another.

        A greedy policy's value rises with each step, unless it circles a false peak of the network's. While it does not
        rise, near ties are broken by more and more Gumbel noise. An unsafe action is no near tie.
        """
        values = -np.logaddexp(0, -self.logits(rows, states))
        copies, actions = values.shape[1:]
        if copies > 1:
            values[(course.copy[:, None] > 0) & (np.arange(copies) != course.copy[:, None])] = -np.inf
        values = values.reshape(len(rows), -1)
        best = values.max(axis=1)
        rises = (best > course.peak) | (states != course.state)
        stalled = (course.stalled + 1) * ~rises
        if self.restlessness and (stalled > _PATIENCE).any():
            noise = _NOISE[(stalled[:, None] * actions + np.arange(values.shape[1]) % actions) % len(_NOISE)]
            values = values + self.restlessness * (stalled / _PATIENCE - 1).clip(0, _RAMP)[:, None] / _RAMP * noise
        copy, action = np.divmod(values.argmax(axis=1), actions)
        return action, Course(states, copy, np.where(rises, best, course.peak), stalled)


class Course(NamedTuple):
    """What a policy remembers of each of its episodes."""

    state: np.ndarray  # The automaton's.
    copy: np.ndarray
    peak: np.ndarray  # The highest log-value in this automaton state,
    stalled: np.ndarray  # and the steps since.

    @property
    def stirred(self) -> np.ndarray:
        return self.stalled > _PATIENCE

    @staticmethod
    def begun(states: np.ndarray) -> "Course":
        return Course(states.copy(), 0 * states, np.full(len(states), -np.inf), 0 * states)


def commitment_broken(automaton: Automaton) -> np.ndarray:
    """[copies, automaton states]: where each copy ends, and the policy is uncommitted again."""
    if len(automaton.good) <= 1 and not (automaton.bad & ~automaton.deadlock).any():
        return np.zeros((1, automaton.states), bool)
    return np.vstack([np.zeros(automaton.states, bool), automaton.bad])


@dataclass(frozen=True, eq=False)
class NetworkPolicy:
    formula: str  # As understood.
    spaces: str  # A fingerprint of the environment's.
    automaton: Automaton
    parts: tuple[Part, ...]
    q: QFunction
    action_values: np.ndarray  # [actions, ...]: what the environment's `step` takes for each.
    shortfall: tuple[str, ...] = ()

    @property
    def initial_memory(self) -> tuple:
        return self.automaton.initial, 0, -np.inf, 0

    @cached_property
    def _tables(self) -> tuple[Tracker, np.ndarray]:
        return Tracker(self.automaton), commitment_broken(self.automaton)

    def observe(self, memory: tuple, observation: Any, labels: Collection[str]) -> Step:
        """Read one letter, and choose the next action. Call it on the start, and then once for each step.

        The memory is a tuple of numbers, of which the first is the automaton's state.
        """
        course, (tracker, broken) = Course(*(np.array([each]) for each in memory)), self._tables
        if not np.isfinite(row := flatten(self.parts, observation)).all():
            raise InputError("the observation has a value that is not a finite number")
        entered, violated, accepted, _ = tracker.read([frozenset(labels)], course.state)[0]
        course.copy[broken[course.copy, entered]] = 0
        (action,), course = self.q.choose(row[None], entered, course)
        value, met = self.action_values[action], bool(tracker.met[entered[0]])
        return Step(
            action=Action(value.copy() if value.ndim else value.item(), str(value)),
            memory=tuple(each.item() for each in course),
            violated=bool(violated[0]),
            accepted=bool(accepted[0]) or met,
            finished=met,
            stuck=False,
        )

    def with_shortfall(self, shortfall: tuple[str, ...]) -> Self:
        return replace(self, shortfall=shortfall)

    def save(self, path: str | Path) -> None:
        write_atomically(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        from .network_file import encode

        return encode(self)
