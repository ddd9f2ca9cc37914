"""Write files so that a crash or a full disk loses nothing."""

import glob
import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from ..errors import InputError, blame
from .locks import locked


def write_atomically(path: str | Path, content: bytes) -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the old one whole."""
    write_together({Path(path): content})


def write_together(files: Mapping[Path, bytes]) -> None:
    """Replace each file in one step, in order, and none before all are written."""
    drafts = {path: path.parent / f".{path.name}.{os.getpid()}.tmp" for path in files}
    with ExitStack() as cleanup:
        for path, draft in drafts.items():
            with blame(path):
                if path.is_dir():
                    raise InputError("it is a folder. Give a file's name")
                path.parent.mkdir(parents=True, exist_ok=True)
                remove_abandoned_drafts(path.parent, glob.escape(path.name))
                with draft.open("wb") as stream:
                    cleanup.callback(draft.unlink, missing_ok=True)
                    cleanup.enter_context(locked(draft))
                    stream.write(files[path])
                    stream.flush()
                    os.fsync(stream.fileno())
        for path, draft in drafts.items():
            with blame(path):
                draft.replace(path)


def remove_abandoned_drafts(folder: Path, pattern: str) -> None:
    """Remove what a killed writer left of the files that match the pattern. A living one has its draft locked."""
    for draft in folder.glob(f".{pattern}.[0-9]*.tmp"):
        with suppress(OSError), locked(draft) as abandoned:
            if abandoned:
                draft.unlink()


def require_folder(path: Path) -> None:
    """Refuse, before any work is done, a folder that results could not be written to."""
    with blame(path):
        existing = next(folder for folder in [path, *path.absolute().parents] if folder.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise InputError("it is not a folder that can be written to")
