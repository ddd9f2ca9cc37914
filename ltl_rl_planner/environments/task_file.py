"""A task file that names a Gymnasium environment, and its labels."""

from collections.abc import Callable
from typing import Any

import gymnasium

from ..errors import InputError, blame, suggest
from ..logic.syntax import quote_names
from ..registry import MODEL_FREE
from ..task.schema import EnvironmentTask
from .conditions import condition
from .stream import EnvStream

_COPIES = 16  # That run side by side, so that the network acts on them all at once.


def open_environment(task: EnvironmentTask) -> EnvStream:
    settings, conditions = task.environment, dict[str, Callable[[Any], Any]]()
    if task.learner not in ("auto", MODEL_FREE):
        raise InputError(f"learner: an `environment` is learned by `{MODEL_FREE}`. For the others, call `train_on_env`")
    with blame("formula"):
        quote_names(task.formula, settings.labels)
    try:
        env = gymnasium.make_vec(settings.id, _COPIES, "sync", max_episode_steps=settings.max_episode_steps)
    except gymnasium.error.NameNotFound:
        raise InputError(
            f"environment.id: there is no such environment. {suggest(settings.id, gymnasium.registry)}"
        ) from None
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"environment.id: {error}") from None
    example = env.single_observation_space.sample()
    for name, text in settings.labels.items():
        with blame(f"environment.labels.{name}"):
            conditions[name] = condition(text, example)
    stream = EnvStream(env, lambda observation: [name for name, holds in conditions.items() if holds(observation)], {})
    stream.names, stream.name = frozenset(conditions), repr(settings)
    stream.time_limit = settings.max_episode_steps or stream.time_limit
    return stream
