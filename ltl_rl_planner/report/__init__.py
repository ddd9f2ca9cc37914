"""A policy at a glance: one HTML page, and the same pictures as files."""
