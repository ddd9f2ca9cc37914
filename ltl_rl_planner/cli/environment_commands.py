"""`check`, `train` and `evaluate`, for a task file that names a Gymnasium environment."""

import json
from argparse import Namespace
from dataclasses import asdict
from functools import partial

from ..analysis.wording import describe
from ..environments.deep_training import judge_in, train_network, translate_for
from ..environments.stream import EnvStream
from ..environments.task_file import open_environment
from ..errors import InputError, blame
from ..policy.network import NetworkPolicy
from ..policy.table import Policy
from ..policy.words import Words
from ..storage.locks import claim_folder
from ..task.options import FALLS_SHORT
from ..task.schema import EnvironmentTask
from ..training.progress import progress_bars
from ..world.replay import Replay
from .commands import resumable


def _opened(task: EnvironmentTask, arguments: Namespace) -> tuple[EnvStream, str]:
    """With the environment comes the formula as understood."""
    with blame(arguments.task):
        return (stream := open_environment(task)), translate_for(task, stream.names).understood


def check(task: EnvironmentTask, arguments: Namespace) -> int:
    stream, formula = _opened(task, arguments)
    limit = f"episodes of up to {stream.time_limit:,} steps" if stream.time_limit else "no time limit"
    print(f"Formula:    {formula}\nIn words:   {' '.join(Words().task(formula, stream.names))}")
    sizes = f"{len(stream.numbers.low)} numbers, {len(stream.action_values)} actions"
    print(f"World:      {task.environment.id}: {sizes}, {limit}")
    print(f"Labels:     {'; '.join(f'{name} where {text}' for name, text in task.environment.labels.items())}")
    return 0


def train(task: EnvironmentTask, arguments: Namespace) -> int:
    stream, formula = _opened(task, arguments)
    experience = Replay.load(arguments.experience) if arguments.experience else None
    with claim_folder(arguments.out):
        print(f"Formula: {formula}", flush=True)
        with resumable(arguments.out), progress_bars() as progress, blame(arguments.task):
            result = train_network(stream, task, experience, progress, arguments.out, partial(print, flush=True))
        result.save(arguments.out)
    print(f"{result.describe()}\nSaved {arguments.out / 'policy.npz'} and {arguments.out / 'report.html'}")
    return FALLS_SHORT if result.verdict.shortfall else 0


def evaluate(task: EnvironmentTask, arguments: Namespace) -> int:
    (stream, formula), policy = _opened(task, arguments), Policy.load(arguments.policy)
    with blame(arguments.policy):
        if not isinstance(policy, NetworkPolicy) or policy.formula != formula:
            raise InputError(
                f"the policy belongs to another task: its formula is {policy.formula}, or its world differs"
            )
        verdict = judge_in(stream, policy, task.training.seed, stream.names)
    print(json.dumps(asdict(verdict), indent=2) if arguments.json else describe(verdict))
    return FALLS_SHORT if verdict.shortfall else 0
