"""Time the first policy, the markers and a live swap over ROS, on a small and a large grid.

python benchmarks/live.py
"""

import tempfile
import time
from pathlib import Path

from ltl_rl_msgs.msg import Status
from testkit.ros_graph import LATCHED, Graph
from visualization_msgs.msg import MarkerArray


def measure(graph, cell_size):
    statuses, started = graph.listen(Status, "/simulation/status", LATCHED), time.monotonic()
    graph.cli("run", "warehouse", "--laps=0", "--set=on_violation=continue", f"--set=world.cell_size={cell_size}")
    first = statuses.until(lambda status: status.steps, 120).formula
    driving = time.monotonic()
    markers = graph.listen(MarkerArray, "/simulation/markers", LATCHED)
    markers.until(lambda each: any(marker.ns == "policy" for marker in each.markers))
    drawn = time.monotonic()
    graph.set_formula("GF dock & GF shelf_b & G !lane", "/simulation/trainer")
    statuses.until(lambda status: status.formula != first, 120)
    return driving - started, drawn - driving, time.monotonic() - drawn


print("| Cell size | From launch to the first move | First markers | A live swap |\n|---|---|---|---|")
for cell_size in 0.5, 0.15:
    with tempfile.TemporaryDirectory() as scratch:
        graph = Graph(Path(scratch), domain=93)
        try:
            print(f"| {cell_size} m |", " | ".join(f"{seconds:.1f} s" for seconds in measure(graph, cell_size)), "|")
        finally:
            graph.close()
