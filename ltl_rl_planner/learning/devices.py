"""Where torch runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..errors import InputError


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA where there is one, and else the CPU."""
    gpus = 0 if name == "cpu" else torch.cuda.device_count()
    choices = ["auto", "cpu", *(["cuda"] if gpus else []), *(f"cuda:{index}" for index in range(gpus))]
    if name not in choices:
        raise InputError(f"training.device: this machine has no '{name}'. The choices are: {', '.join(choices)}")
    return torch.device(name if name != "auto" else "cuda" if gpus and torch.cuda.is_available() else "cpu")


@contextmanager
def threads_for(rows: int) -> Iterator[None]:
    """Small matrices gain nothing from threads, and stall when another process holds a core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(min(threads, 1 + rows // 500))
    try:
        yield
    finally:
        torch.set_num_threads(threads)
