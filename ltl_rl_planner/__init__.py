"""Learn and run robot policies for tasks written in linear temporal logic. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis.verdict import Verdict, evaluate
    from .batch import train_many
    from .environments.episodes import train_on_env
    from .environments.product_env import ProductEnv
    from .errors import InputError
    from .policy import Policy
    from .task.mdp import mdp_task
    from .task.task import Task, load_task
    from .training import Result, train
    from .world.experience import Experience

# Names load on first use, so that a robot that only runs a policy imports NumPy alone.
_HOMES = {
    "Experience": "world.experience",
    "InputError": "errors",
    "Policy": "policy",
    "ProductEnv": "environments.product_env",
    "Result": "training",
    "Task": "task.task",
    "Verdict": "analysis.verdict",
    "evaluate": "analysis.verdict",
    "load_task": "task.task",
    "mdp_task": "task.mdp",
    "train": "training",
    "train_many": "batch",
    "train_on_env": "environments.episodes",
}
__all__ = [
    "Experience",
    "InputError",
    "Policy",
    "ProductEnv",
    "Result",
    "Task",
    "Verdict",
    "evaluate",
    "load_task",
    "mdp_task",
    "train",
    "train_many",
    "train_on_env",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
