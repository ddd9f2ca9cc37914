"""The container of every saved file: named arrays and a versioned JSON header, never a pickle."""

import glob
import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError, blame
from .locks import locked

MAX_GROWTH = 2**30  # Bytes.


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


def pack(kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    """The bytes of an .npz file."""
    text = json.dumps({"kind": kind, "version": version, **header}).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compresslevel=1) as archive:
        for name, array in {"header": np.frombuffer(text, np.uint8), **arrays}.items():
            # Weights hardly compress, and trying is slow.
            archive.compression = zipfile.ZIP_STORED if array.dtype.kind == "f" else zipfile.ZIP_DEFLATED
            with archive.open(f"{name}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


@contextmanager
def unpack(source: bytes | Path, kind: str, version: int) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield the header and the arrays. A fault met in using them is reported as damage to the file."""
    try:
        with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
            if sum(member.file_size - member.compress_size for member in archive.infolist()) > MAX_GROWTH:
                raise InputError(f"unpacking would enlarge it by more than the limit of {MAX_GROWTH // 2**30} GB")
            arrays = {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
        header = json.loads(arrays.pop("header").tobytes())
        if header["kind"] != kind:
            raise InputError(f"this is a saved {header['kind']}, not a saved {kind}")
        if header["version"] > version:
            raise InputError(
                f"its format is version {header['version']}, and this release reads up to {version}. Upgrade"
            )
        yield header, arrays
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        ValueError,
        TypeError,
        RuntimeError,
        MemoryError,
    ):
        raise InputError(f"not a saved {kind}: the file is damaged, or of another kind") from None


def require_below(array: np.ndarray, bound: int, lowest: int = 0) -> None:
    """Within `unpack`, reject an array of indices that point outside their table."""
    if array.dtype.kind not in "iu" or (array.size and (array.min() < lowest or array.max() >= bound)):
        raise ValueError("index out of range")


def require_shape(array: np.ndarray, *shape: int) -> None:
    """Within `unpack`, reject an array that does not fit the others."""
    if array.shape != shape:
        raise ValueError("wrong shape")
