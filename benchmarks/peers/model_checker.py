"""Storm, given the true model, on the chance of the warehouse's first lap."""

import tempfile
import time
from pathlib import Path

import numpy as np
import stormpy

from ltl_rl_planner import load_task

FIRST_LAP = '(!"Forklift" & !"shelf_a" & !"shelf_b") U ("dock" & (!"Forklift" U "shelf_a") & (!"Forklift" U "shelf_b"))'


def first_lap(file, cell_size):
    """Seconds and the probability. Storm gets an explicit model, its fastest input, and reading it is not timed."""
    task = load_task(file, {"world.cell_size": cell_size})
    world, dynamics = task.world, task.dynamics
    cell, action = np.divmod(dynamics.state_action, len(world.actions))
    rows = zip(cell.tolist(), action.tolist(), dynamics.next_cell.tolist(), dynamics.probability.tolist(), strict=True)
    names = [sorted(world.labels(state)) + ["init"] * (state == world.start) for state in range(world.cells)]
    with tempfile.TemporaryDirectory() as folder:
        transitions, labels = Path(folder, "world.tra"), Path(folder, "world.lab")
        transitions.write_text("mdp\n" + "".join("{} {} {} {:.17g}\n".format(*row) for row in rows))
        labelled = "".join(f"{state} {' '.join(each)}\n" for state, each in enumerate(names) if each)
        labels.write_text(f"#DECLARATION\ninit {' '.join(world.names)}\n#END\n{labelled}")
        model = stormpy.build_model_from_explicit(str(transitions), str(labels))
    fastest = stormpy.Environment()  # Its default is sound, and slower.
    fastest.solver().force_soundness = False
    fastest.solver().min_max().method = stormpy.environments.MinMaxMethod.VALUE_ITERATION
    query, started = stormpy.parse_properties(f"Pmax=? [ {FIRST_LAP} ]")[0], time.perf_counter()
    result = stormpy.model_checking(model, query, environment=fastest, only_initial_states=True)
    return time.perf_counter() - started, result.get_value(world.start)
