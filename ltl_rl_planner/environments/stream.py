"""A Gymnasium environment, single or vector, as a stream of episodes."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import iterate

from ..errors import InputError
from ..policy.features import flatten
from ..world.replay import Replay, Seen
from ..world.world import fingerprint
from .episodes import Transition
from .spaces import list_actions, read_observations, unflatten

Labelling = Callable[[Any], Collection[str]]
_SPOT_CHECKS = 2_000


class EnvStream:
    def __init__(self, env: Any, labelling: Labelling, events: Mapping[str, Callable[[Transition], bool]]) -> None:
        self._env, self._labelling, self._events = env, labelling, events
        self._vector = isinstance(env, VectorEnv)
        self._space = env.single_observation_space if self._vector else env.observation_space
        self.parts, self.numbers, self.dtype = read_observations(self._space)
        self.action_values = list_actions(env.single_action_space if self._vector else env.action_space)
        self.fingerprint = fingerprint(self.parts, *self.numbers, self.action_values)
        spec = getattr(getattr(env, "envs", [env])[0], "spec", None)
        self.time_limit: int | None = getattr(spec, "max_episode_steps", None)
        self.name: str = spec.id if spec else type(env.unwrapped).__name__
        self.names = frozenset(events)  # The labels that are known beforehand.
        self._observations: list[Any] = []

    def reset(self, seed: int, anywhere: bool) -> Seen:
        self._observations = self._each(self._env.reset(seed=seed)[0])
        no = np.zeros(len(self._observations), bool)
        return Seen(self._rows(), list(map(self._labels, self._observations)), no, no)

    def step(self, actions: np.ndarray, running: np.ndarray) -> Seen:
        env, before, values = self._env, self._observations, self.action_values[actions]
        reached, *results, info = env.step(values if self._vector else values[0] if values.ndim > 1 else values.item())
        reward, terminated, truncated = (np.array(each, ndmin=1) for each in results)
        self._observations = self._each(reached)
        mode = env.metadata.get("autoreset_mode") if self._vector and (ended := terminated | truncated).any() else None
        for at in np.flatnonzero(ended) if mode is AutoresetMode.SAME_STEP else ():
            self._observations[at] = info["final_obs"][at]
        labels = [
            self._labels(each) if own else frozenset()
            for each, own in zip(self._observations, running.tolist(), strict=True)
        ]
        for at in np.flatnonzero(running) if self._events else ():
            own = (
                {key: each[at] for key, each in info.items() if isinstance(each, np.ndarray)} if self._vector else info
            )
            step = Transition(before[at], values[at], float(reward[at]), self._observations[at], own)
            labels[at] |= {name for name, holds in self._events.items() if holds(step)}
        seen = Seen(self._rows(), labels, terminated.astype(bool), truncated.astype(bool))
        if mode is AutoresetMode.DISABLED:
            env.reset(options={"reset_mask": ended})
        return seen

    def bring_up_to_date(self, replay: Replay) -> None:
        """Saved experience gets new labels, if a sample of it shows that they have changed."""

        def labels(row: np.ndarray, old: frozenset[str]) -> frozenset[str]:
            return self._labels(unflatten(self._space, iter(row.tolist()))) | old.intersection(self._events)

        replay.require_from(self.fingerprint)
        sets, transitions = list(replay.label_sets), replay.transitions
        sample = np.append(
            np.arange(0, len(replay), 1 + len(replay) // _SPOT_CHECKS),
            np.unique(transitions.labels, return_index=True)[1],
        )
        rows = zip(replay.observations[transitions.target[sample]], transitions.labels[sample].tolist(), strict=True)
        if any(labels(row, sets[at]) != sets[at] for row, at in rows):
            replay.relabel(labels)

    def _each(self, observations: Any) -> list[Any]:
        return list(iterate(self._env.observation_space, observations)) if self._vector else [observations]

    def _rows(self) -> np.ndarray:
        if not np.isfinite(rows := np.array([flatten(self.parts, each) for each in self._observations])).all():
            raise InputError("the environment gave an observation that is not a finite number")
        return rows

    def _labels(self, observation: Any) -> frozenset[str]:
        if isinstance(names := self._labelling(observation), str) or not isinstance(names, Collection):
            raise InputError(f"labels: an observation has {names!r}. Give each a set of names, empty or not")
        return frozenset(names)
