"""The container of every saved file: named arrays and a versioned JSON header, never a pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError

MAX_GROWTH = 2**30  # Bytes.
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, RuntimeError, MemoryError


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
def unpack(
    source: bytes | Path, kind: str, version: int, most_growth: int = MAX_GROWTH
) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """Yield the header and the arrays. A fault met in using them is reported as damage to the file."""
    try:
        with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
            if sum(member.file_size - member.compress_size for member in archive.infolist()) > most_growth:
                raise InputError(f"unpacking would enlarge it by more than the limit of {most_growth // 2**30} GB")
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
    except _DAMAGE:
        raise InputError(f"not a saved {kind}: the file is damaged, or of another kind") from None


def version_of(path: Path) -> int | None:
    """A saved file's format version, or None if it cannot be read."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            return int(json.loads(archive["header"].tobytes())["version"])
    except (OSError, *_DAMAGE):
        return None


def require_below(array: np.ndarray, bound: int, lowest: int = 0) -> None:
    """Within `unpack`, reject an array of indices that point outside their table."""
    if array.dtype.kind not in "iu" or (array.size and (array.min() < lowest or array.max() >= bound)):
        raise ValueError("index out of range")


def require_shape(array: np.ndarray, *shape: int) -> None:
    """Within `unpack`, reject an array that does not fit the others."""
    if array.shape != shape:
        raise ValueError("wrong shape")
