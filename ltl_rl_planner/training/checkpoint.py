"""Checkpoints: a trained network's weights, and the state that an interrupted training resumes from."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import InputError, blame
from ..learning.learner import State
from ..logic.automaton import Automaton
from ..logic.translate import translate
from ..storage.archive import pack, unpack, version_of
from ..storage.files import remove_abandoned_drafts, write_atomically
from ..task.task import Task
from ..world.experience import Experience
from ..world.replay import MOST_GROWTH, Replay
from ..world.world import fingerprint

WEIGHTS_VERSION, FORMAT_VERSION = 1, 2  # Of a finished network's file, and of an unfinished training's.
# Each unfinished training has a file of its own, so that it damages neither another's nor any finished results.
UNFINISHED = "checkpoint.unfinished.{}.npz"
PERIOD = 1.0  # Seconds between saves, at least.
_SHARE = 0.05  # Of the training's time, at most, goes to saving.


def training_fingerprint(task: Task, given: Experience | None, samples: bool) -> str:
    """Equal for trainings that are the same. Another version of Spot may number the automaton's states otherwise."""
    return _fingerprint(task.fingerprint, task.settings_fingerprint, task.automaton, given, samples)


def _fingerprint(task: str, settings: str, automaton: Automaton, given: Experience | None, samples: bool) -> str:
    return fingerprint(task, settings, samples, *automaton.tables(), *(given or Experience()).arrays().values())


def pack_weights(task_fingerprint: str, weights: State) -> bytes:
    return pack("checkpoint", WEIGHTS_VERSION, {"task_fingerprint": task_fingerprint}, weights)


def remove_unfinished(folder: Path, training: str) -> None:
    with blame(folder):
        (folder / UNFINISHED.format(training)).unlink(missing_ok=True)
        remove_abandoned_drafts(folder, "checkpoint*.npz")


class _Saver:
    def __init__(self, folder: str | Path | None, training: str) -> None:
        self.training, self._path = training, None if folder is None else Path(folder) / UNFINISHED.format(training)
        self._due = time.monotonic() + PERIOD

    def _save_if_due(self, content: Callable[[], bytes]) -> None:
        if self._path is None or (began := time.monotonic()) < self._due:
            return
        with suppress(InputError):  # The training is still of use. Saving its result reports the disk's fault.
            write_atomically(self._path, content())
        self._due = began + max(PERIOD, (time.monotonic() - began) / _SHARE)


class ReplayCheckpointer(_Saver):
    """For `deep_q`: its buffer, its schedule and its networks."""

    _KIND, _VERSION = "checkpoint of deep_q", 1

    def __init__(self, folder: str | Path | None, training: str) -> None:
        super().__init__(folder, training)
        self.resumed: tuple[Replay, dict, State] | None = None
        self.note = ""
        if self._path and self._path.exists():
            try:
                with blame(self._path), unpack(self._path, self._KIND, self._VERSION, MOST_GROWTH) as (header, arrays):
                    self.resumed = Replay.of(header, arrays), header, arrays
                    self.note = f"Resuming from {self._path}, at {header['schedule']['updates']:,} updates."
            except InputError as error:
                self.resumed, self.note = None, f"Beginning afresh: {error}."

    def keep(self, replay: Replay, header: dict, state: Callable[[], State]) -> None:
        self._save_if_due(lambda: pack(self._KIND, self._VERSION, replay.header() | header, replay.arrays() | state()))


class Checkpointer(_Saver):
    """Holds a training's samples and its learner's state, and saves them in a folder now and then.

    It starts from those of the same training, if the folder has them. With no folder it saves nothing.
    """

    def __init__(self, folder: str | Path | None, task: Task, given: Experience | None, samples: bool) -> None:
        super().__init__(folder, training_fingerprint(task, given, samples))
        self._task, self._inputs = task, (given, samples)
        self.experience = given or Experience()
        self.sampled = False  # Whether the sampling is over.
        self.state: State = {}
        self.order: Sequence[Sequence[str]] = ()  # Of the goals, once it is chosen. The learner's state depends on it.
        self.note = self._resume(self._path) if self._path else ""  # What became of a checkpoint in the folder.

    def _resume(self, path: Path) -> str:
        others = sorted(path.parent.glob(UNFINISHED.format("*")))
        if path not in others and (older := self._saved_by_format_1(others)):
            with suppress(InputError), blame(older), unpack(older, "checkpoint", 1) as (_, arrays):
                self.experience = Experience.checked(arrays, self._task.world)
                return f"Resuming from the {self.experience.samples:,} samples of an older objective, in {older}."
        if path not in others:
            return f"Beginning afresh: {others[0]} is for another task, or other settings." if others else ""
        try:
            with blame(path), unpack(path, "checkpoint", FORMAT_VERSION) as (header, arrays):
                if header.get("training") != self.training:
                    raise InputError("it is from another training")
                self.sampled, self.experience = header["sampled"], Experience.checked(arrays, self._task.world)
                self.order = header.get("order", ())
        except InputError as error:
            return f"Beginning afresh: {error}."
        self.state = {name: array for name, array in arrays.items() if name not in self.experience.arrays()}
        passes = f" and {int(self.state['passes']):,} passes" if "passes" in self.state else ""
        return f"Resuming from {path}, at {self.experience.samples:,} samples{passes}."

    def _saved_by_format_1(self, files: list[Path]) -> Path | None:
        """This training's file, if `safest` then had Spot's automaton and no prices. Only its samples still serve."""
        task = self._task
        if not any(version_of(file) == 1 for file in files):
            return None
        with suppress(InputError):  # Spot refuses it, so it was never trained.
            automaton = (
                translate(task.settings.formula, task.world.names).automaton if task.conjuncts else task.automaton
            )
            for learner in task.settings.chosen_learner, "reduced_variance":
                settings = fingerprint(task.shaping_settings() | {"learner": learner})
                training = _fingerprint(task.fingerprint, settings, automaton, *self._inputs)
                if (file := files[0].with_name(UNFINISHED.format(training))) in files:
                    return file
        return None

    def keep_experience(self, experience: Experience) -> None:
        self.experience = experience
        self._keep(dict)

    def keep_state(self, state: Callable[[], State]) -> None:
        self.sampled = True
        self._keep(state)

    def _keep(self, state: Callable[[], State]) -> None:
        header = {"training": self.training, "sampled": self.sampled, "order": self.order}
        self._save_if_due(lambda: pack("checkpoint", FORMAT_VERSION, header, self.experience.arrays() | state()))
