"""Progress bars for training."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from tqdm import tqdm


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float], None]]:
    """A bar for each stage, on standard error if that is a terminal. A bar never moves back."""
    bars: dict[str, tqdm] = {}
    with ExitStack() as stack:

        def show(stage: str, fraction: float) -> None:
            if stage not in bars:
                stack.close()
                bar = tqdm(desc=stage, total=100, leave=False, disable=None, bar_format="{l_bar}{bar}| {elapsed}")
                bars[stage] = stack.enter_context(bar)
            bars[stage].update(max(0, int(100 * fraction) - bars[stage].n))

        yield show
