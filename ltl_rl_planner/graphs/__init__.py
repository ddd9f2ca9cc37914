"""Directed graphs in flat arrays, and the searches on them."""

from .graph import Graph, firsts, spans

__all__ = ["Graph", "firsts", "spans"]
