"""Where torch runs, and how it is kept busy there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import torch

from ..errors import InputError
from ..storage.memory import usable_memory


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA where there is one, and else the CPU."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = ["auto", "cpu", *["cuda"][: len(gpus)], *gpus]
    if name not in choices:
        raise InputError(f"training.device: this machine has no '{name}'. The choices are: {', '.join(choices)}")
    return torch.device("cuda" if name == "auto" else name)


def require_room(numbers: int, device: torch.device, what: str, hint: str) -> None:
    """Refuse tensors that would take more than half of the memory, before the system kills the MDP."""
    memory = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else usable_memory()
    if (needed := 4 * numbers) > memory / 2:
        raise InputError(
            f"{what} takes {needed / 1e9:,.1f} GB, and the limit is half of this device's {memory / 1e9:.1f} GB. {hint}"
        )


@contextmanager
def working_on(device: torch.device, rows: int) -> Iterator[None]:
    """Select the GPU, or limit the threads: small matrices gain little, and stall when a core is taken."""
    threads = torch.get_num_threads()
    torch.set_num_threads(min(threads, 1 + rows // 500))
    try:
        with torch.cuda.device(device) if device.type == "cuda" else nullcontext():
            yield
    finally:
        torch.set_num_threads(threads)


def replayed(function: Callable[[int], None], device: torch.device) -> Callable[[int], None]:
    """The function, as one CUDA graph for each argument. It must work in place, and never read a value back."""
    if device.type != "cuda":
        return function
    graphs: dict[int, torch.cuda.CUDAGraph] = {}
    side = torch.cuda.Stream(device)

    def call(argument: int) -> None:
        if argument in graphs:
            graphs[argument].replay()
            return
        # The first call does the work, and is the warm-up that capture needs. Capture itself runs nothing.
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            function(argument)
        torch.cuda.current_stream().wait_stream(side)
        graphs[argument] = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graphs[argument], stream=side, capture_error_mode="thread_local"):
            function(argument)

    return call
