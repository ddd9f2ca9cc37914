"""How much memory this process may use."""

import os
from contextlib import suppress
from pathlib import Path


def usable_memory() -> int:
    """In bytes: the machine's, or a container's limit if that is lower."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    with suppress(OSError, ValueError):  # It reads "max" where there is no limit.
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)
