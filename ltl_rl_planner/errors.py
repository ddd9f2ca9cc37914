"""The error that every entry point shows without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class InputError(ValueError):
    """Something that the user supplied is wrong. The message names the cause and the hint."""


@contextmanager
def blame(place: object) -> Iterator[None]:
    """Prefix input errors, and errors in reading a file, with the file or key that they concern."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise
    except FileNotFoundError as error:
        raise InputError(f"{place}: {error.strerror}{_other_case(error.filename)}") from None
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from None


def _other_case(missing: str | None) -> str:
    """Windows and macOS find a file whatever the case of its letters."""
    path = Path(missing or ".")
    twins = [each.name for each in path.parent.glob("*") if each.name.lower() == path.name.lower() != ""]
    return f". Letter case counts here: did you mean '{twins[0]}'?" if twins and twins[0] != path.name else ""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a mistyped word, or else lists them."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(word.lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    return f"The choices are: {', '.join(sorted(by_lower_case.values())) or 'none'}."


def missing_library(error: ModuleNotFoundError) -> str:
    """For an install that can only drive."""
    return (
        f"this needs the library '{error.name}', which is not installed. Run `pip install .` in the clone to train "
        "here. A robot that only drives takes `policy:=FILE` or `train:=false`"
    )
