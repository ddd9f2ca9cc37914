"""How much memory this process may use."""

import atexit
import gc
import os
from contextlib import suppress
from pathlib import Path


def usable_memory() -> int:
    """In bytes: the machine's, or a container's limit if that is lower."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    with suppress(OSError, ValueError):  # It reads "max" where there is no limit.
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def collect_garbage_rarely() -> None:
    """Torch and Numba make a million objects as they load. Collecting among them, and again at exit, takes 0.5 s."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
