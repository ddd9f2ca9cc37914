"""Regenerate both papers' figures in a folder, and print the numbers that docs/papers.md quotes."""

import sys
from pathlib import Path

import gao
import slides

if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    for paper in slides, gao:
        paper.reproduce(Path(sys.argv[1]))
