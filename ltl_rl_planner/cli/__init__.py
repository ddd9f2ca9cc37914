"""The `ltl-rl` command."""

from .parser import main

__all__ = ["main"]
