"""What the editor's page can ask for: to check a draft, to save it, and to train it."""

import threading
from concurrent.futures import Future
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..errors import InputError, blame
from ..policy.words import Words
from ..progress import Jobs
from ..report.backdrop import Picture, fill, map_picture, outlines, picture
from ..task.decomposition import restrictions
from ..task.feasibility import asks_nothing
from ..task.gaps import GapError
from ..task.site import site_of
from ..task.task import Task, task_at
from ..world.floor import Floor
from ..world.occupancy import read_map
from ..world.regions import mask_shapes
from .document import Document

Json = dict[str, Any]
_FIT_COLOURS = [0, 0, 0, 0, 240, 160, 40, 90, 40, 180, 90, 70]  # Nowhere, where it fits, and where it can get to.


class Cancelled(Exception):
    pass


class Workbench:
    def __init__(self, document: Document) -> None:
        self.document, self.draft, self.report = document, document.saved, ""
        with blame("world.map"):
            self._map = read_map(Path(document.world.map))
        self._revision, self._lock = 0, threading.Lock()
        self._training: Future[Json] | None = None
        self._progress, self._cancelled = ("", 0.0), False
        self._floor = lru_cache(maxsize=2)(lambda start: Floor(self._map, document.world.robot_radius, start))

    @property
    def unsaved(self) -> bool:
        return self.draft != self.document.saved

    def page(self) -> str:
        """A reload shows the newest draft, saved or not."""
        masks = {each["mask"] for each in self.document.saved.get("regions", {}).values() if each.get("mask")}
        data = {
            "picture": map_picture(self._map),
            "draft": self.draft,
            "saved": self.document.saved if self.document.exists else None,
            "revision": self._revision,
            "masks": {path: outlines(mask_shapes(read_map(Path(path)))) for path in masks},
        }
        return fill(Path(__file__).with_name("editor.html"), data=data, file=self.document.path.name)

    def check(self, request: Json) -> Json:
        self._take(request)
        try:
            task = self._task(request["draft"])
        except InputError as error:
            return {
                "error": str(error).removeprefix(f"{self.document.path}: "),
                "gap": error.place if isinstance(error, GapError) else None,
            }
        notes = [f"{each[0].upper()}{each[1:]}." for each in restrictions(task.conjuncts)]
        notes += ["The task asks for nothing: a robot that stays at the start meets it."] * asks_nothing(task.space)
        return {"sentences": Words(task.world).task(task.formula, task.automaton.propositions), "notes": notes}

    def fits(self, request: Json) -> Picture:
        floor = self._floor(tuple(request["start"] or (-1e9, -1e9)))
        reachable = floor.reachable if floor.entry else floor.fits
        return picture(1 * floor.fits + (floor.fits & reachable), floor.pixels, _FIT_COLOURS)

    def save(self, request: Json) -> Json:
        self._take(request)
        with self._lock:
            self.document.save(request["draft"])
        return {}

    def train(self, request: Json) -> Json:
        """It begins a training, whose end `progress` reports."""
        if self._training and not self._training.done():
            raise InputError("a training is still running")
        self._progress, self._cancelled = ("checking", 0.0), False
        self._training = Jobs().start(self._train, request["draft"])
        return {}

    def progress(self, request: Json) -> Json:
        self._cancelled |= bool(request.get("cancel"))
        if self._training and self._training.done():
            return {"cancelled": True} if isinstance(self._training.exception(), Cancelled) else self._training.result()
        return dict(zip(("stage", "fraction"), self._progress, strict=True))

    def _take(self, request: Json) -> None:
        with self._lock:
            if request["revision"] > self._revision:  # Requests can overtake each other.
                self._revision, self.draft = request["revision"], request["draft"]

    def _task(self, draft: Json) -> Task:
        if not draft.get("world", {}).get("start_position"):
            raise InputError("Set the start: press Start, and then the map")
        if not draft.get("formula", "").strip():
            raise InputError("Draw a place or a point for the robot to go to, or type a formula")
        return task_at(site_of(self.document.settings(draft), str(self.document.path)))

    def _train(self, draft: Json) -> Json:
        from ..training.pipeline import train

        def note(stage: str, fraction: float) -> None:
            if self._cancelled:
                raise Cancelled
            self._progress = stage, fraction

        self.report = train(self._task(draft), progress=note).report()
        return {"done": True}
