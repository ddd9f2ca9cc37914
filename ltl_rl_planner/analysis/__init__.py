"""Exact answers about a policy."""
