"""Time each feature as the cells, and then the automaton, grow tenfold. It prints a Markdown table.

python benchmarks/scaling.py
"""

import tempfile
import time
from pathlib import Path

from common import isolated

from ltl_rl_planner import Policy, evaluate, load_task, train
from ltl_rl_planner.analysis.prism import world_model
from ltl_rl_planner.task.site import load_site


def goals(count):
    """Visit this many spots of the packaged warehouse, in any order."""
    corners = [(1 + number, 4.6) for number in range(count)]
    regions = {f"regions.g{n}.polygon": [x, y, x + 0.3, y, x, y + 0.3] for n, (x, y) in enumerate(corners)}
    return {**regions, "world.cell_size": 0.4, "formula": " & ".join([*(f"F g{n}" for n in range(count)), "G !lane"])}


SIZES = [{"world.cell_size": 0.4}, {"world.cell_size": 0.125}, goals(3), goals(6)]


def stages(changes, learner):
    seconds = {}

    def timed(name, function, *arguments):
        started = time.perf_counter()
        result = function(*arguments)
        seconds[name] = f"{time.perf_counter() - started:.2f} s"
        return result

    timed("Map and regions", load_site, ["warehouse"], changes)
    task = timed("Translation and checks", load_task, "warehouse", {**changes, "learner": learner})
    result = train(task)
    seconds[f"`{learner}`"] = f"{result.summary['train_seconds']:.2f} s" + ", falls short" * bool(
        result.policy.shortfall
    )
    if learner == "model_based":
        timed("Verdict", evaluate, task, result.policy)
        timed("PRISM export", world_model, task)
        with tempfile.TemporaryDirectory() as folder:
            timed("Saving", result.save, folder)
            timed("Loading the policy", Policy.load, Path(folder, "policy.npz"))
    return f"{task.world.cells:,} cells, {task.automaton.states} states ({task.space.size:,} in the product)", seconds


if __name__ == "__main__":
    columns = {}
    for changes in SIZES:
        (title, network), network_megabytes = isolated(stages, changes, "reduced_variance")
        (title, seconds), megabytes = isolated(stages, changes, "model_based")
        for learner in "sgd", "momentum", "tabular", "coupled":
            network |= isolated(stages, changes, learner)[0][1]
        columns[title] = network | seconds
        columns[title]["Peak memory, network and not"] = f"{network_megabytes:.0f}, {megabytes:.0f} MB"
    print("| |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for name in columns[title]:
        print(f"| {name} |", " | ".join(column[name] for column in columns.values()), "|")
