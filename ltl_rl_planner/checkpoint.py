"""Checkpoints: a trained network's weights, and the state that an interrupted training resumes from."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from .errors import InputError, blame
from .files import pack, unpack, write_atomically
from .learning.learner import State
from .task.task import Task
from .world.experience import Experience
from .world.world import fingerprint

FORMAT_VERSION = 1
# An unfinished training has a file of its own, so that it never damages the results of the last finished one.
FINISHED, UNFINISHED = "checkpoint.npz", "checkpoint.unfinished.npz"
PERIOD = 1.0  # Seconds between saves, at least.
_SHARE = 0.05  # Of the training's time, at most, goes to saving.


def finish(folder: Path, task_fingerprint: str, weights: State) -> None:
    """Save the weights, if there are any, and remove what the training kept on its way."""
    if weights:
        header = {"task_fingerprint": task_fingerprint}
        write_atomically(folder / FINISHED, pack("checkpoint", FORMAT_VERSION, header, weights))
    with blame(folder):
        for kept in folder.glob(f"*{UNFINISHED}*"):  # A kill may have left a draft too.
            kept.unlink(missing_ok=True)


class Checkpointer:
    """Holds a training's samples and its learner's state, and saves them in a folder now and then.

    It starts from those of the same training, if the folder has them. With no folder it saves nothing.
    """

    def __init__(self, folder: str | Path | None, task: Task, given: Experience, samples: bool) -> None:
        self._task, self._given, self._samples = task, given, samples
        self._path = None if folder is None else Path(folder) / UNFINISHED
        self.experience = given
        self.sampled = False  # Whether the sampling is over.
        self.state: State = {}
        self.note = ""  # What became of a checkpoint that was in the folder.
        if self._path and self._path.exists():
            try:
                self._resume(self._path)
            except InputError as error:
                self.note = f"It began afresh, and refused {error}."
        self._due = time.monotonic() + PERIOD

    @cached_property
    def _training(self) -> str:
        task = self._task
        # Another version of Spot may number the automaton's states otherwise.
        tables = *vars(task.automaton).values(), *vars(self._given).values()
        return fingerprint(task.fingerprint, task.settings_fingerprint, self._samples, *tables)

    def _resume(self, path: Path) -> None:
        with blame(path), unpack(path, "checkpoint", FORMAT_VERSION) as (header, arrays):
            if header.get("training") != self._training:
                raise InputError("it is from a training with another task, settings or experience")
            self.sampled, self.experience = header["sampled"], Experience.checked(arrays, self._task.world)
            self.state = {name: array for name, array in arrays.items() if name not in vars(self.experience)}
        passes = f" and {int(self.state['passes']):,} passes" if "passes" in self.state else ""
        self.note = f"It resumed from {path}, at {self.experience.samples:,} samples{passes}."

    def keep_experience(self, experience: Experience) -> None:
        self.experience = experience
        self._save_if_due(dict)

    def keep_state(self, state: Callable[[], State]) -> None:
        self.sampled = True
        self._save_if_due(state)

    def _save_if_due(self, state: Callable[[], State]) -> None:
        if self._path is None or (began := time.monotonic()) < self._due:
            return
        header = {"task_fingerprint": self._task.fingerprint, "training": self._training, "sampled": self.sampled}
        with suppress(InputError):  # The training is still of use. Saving its result reports the disk's fault.
            write_atomically(self._path, pack("checkpoint", FORMAT_VERSION, header, vars(self.experience) | state()))
        self._due = began + max(PERIOD, (time.monotonic() - began) / _SHARE)
