"""`python -m ltl_rl_planner.ros NODE ...` runs a node that no package index knows of."""

import sys

from .main import run_node

sys.exit(run_node(sys.argv[1], sys.argv[2:]))
