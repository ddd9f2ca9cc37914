"""Learn and run robot policies for tasks written in linear temporal logic. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis.verdict import Verdict, evaluate
    from .environments.product_env import ProductEnv
    from .environments.training import train_on_env
    from .errors import InputError
    from .policy.table import Policy
    from .task.mdp import mdp_task
    from .task.task import Task, load_task
    from .training.batch import train_many
    from .training.pipeline import train
    from .training.result import Result
    from .world.experience import Experience

# Names load on first use, so that a robot that only runs a policy imports NumPy alone.
_HOMES = {
    "Experience": "world.experience",
    "InputError": "errors",
    "Policy": "policy.table",
    "ProductEnv": "environments.product_env",
    "Result": "training.result",
    "Task": "task.task",
    "Verdict": "analysis.verdict",
    "evaluate": "analysis.verdict",
    "load_task": "task.task",
    "mdp_task": "task.mdp",
    "train": "training.pipeline",
    "train_many": "training.batch",
    "train_on_env": "environments.training",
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
