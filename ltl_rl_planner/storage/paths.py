"""File names as ROS users write them."""

import os
import re
from pathlib import Path, PureWindowsPath

from ..errors import InputError

PACKAGE = Path(__file__).parents[1]  # It has `config`, as the package's share folder does.
_SUBSTITUTION = re.compile(r"\$\(\s*([^\s)]*)\s*([^)]*?)\s*\)|^package://([^/]*)|^file://")


def expand(name: str | Path) -> Path:
    """Resolve `~`, `package://`, `file://`, `$(find-pkg-share PACKAGE)` and `$(env NAME)`.

    A shell leaves `~` alone after an equals sign, as in `policy:=~/policy.npz`.
    """
    return Path(os.path.expanduser(_SUBSTITUTION.sub(_substitute, str(name))))


def beside(document: Path, name: str) -> Path:
    """The file that a document names, relative to itself. On Windows its folders are split by backslashes."""
    return document.absolute().parent / PureWindowsPath(expand(name.replace("\\", "/"))).as_posix()


def _substitute(match: re.Match[str]) -> str:
    kind, argument, package = match.groups()
    if package is not None or kind == "find-pkg-share":
        return _share_folder(package or argument or "")
    if kind == "env":
        variable, _, default = argument.partition(" ")
        if not (value := os.environ.get(variable, default)):
            raise InputError(f"{match[0]}: the environment has no such variable")
        return value
    if kind is not None:
        raise InputError(f"{match[0]}: of launch's substitutions, only `find-pkg-share` and `env` are read")
    return ""


def _share_folder(package: str) -> str:
    if package == PACKAGE.name:
        return str(PACKAGE)
    try:
        from ament_index_python import get_package_share_directory

        return get_package_share_directory(package)
    except (ImportError, LookupError, OSError, ValueError):
        raise InputError(f"the ROS package '{package}' is not found. Source the workspace that has it") from None
