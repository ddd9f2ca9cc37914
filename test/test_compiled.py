import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

SEARCHES = """
import sys
import numpy as np
{}
from ltl_rl_planner.graphs import Graph
edges = np.load(sys.argv[1])
graph = Graph.of(300, *edges[:2].astype(int))
found = graph.components(), graph.leading_to(edges[0, :1].astype(int)), graph.distances(np.array([0]), edges[2])[0]
np.save(sys.argv[1], found)
print("numba" in sys.modules)
"""


def python(program, *arguments, **environment):
    command = sys.executable, "-c", program, *arguments
    return subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize("compiled", [False, True])
def test_the_searches_match_scipys_interpreted_or_compiled(tmp_path, compiled):
    random = np.random.default_rng(1)
    source, target = np.int32(np.nonzero(random.random((300, 300)) < 0.007))  # SciPy 1.11 takes no wider index.
    length = random.integers(1, 9, len(source))
    np.save(file := tmp_path / "graph.npy", np.array([source, target, length], float))
    assert python(SEARCHES.format("import numba" * compiled), file).strip() == str(compiled)
    component, leading, distance = np.load(file)
    matrix = csr_array((length, (source, target)), (300, 300))
    count, theirs = connected_components(matrix, connection="strong")
    assert len(set(zip(component, theirs, strict=True))) == len(set(component)) == count
    assert (component[source] >= component[target]).all()
    shortest = dijkstra(matrix.T, indices=source[0]) + length[0]
    assert np.isfinite(shortest).sum() > 30
    assert np.array_equal(distance, shortest)
    assert np.array_equal(leading, np.isfinite(shortest))


def test_a_case_study_is_solved_without_loading_numba():
    task = "load_task('case2', {'learner': 'model_based'})"
    program = f"import sys; from ltl_rl_planner import load_task, train; train({task}); print(*sys.modules)"
    assert "numba" not in python(program).split()


def test_check_loads_no_heavy_library():
    program = "import sys; from ltl_rl_planner.cli import main; main(['check', 'case2']); print(*sys.modules)"
    assert not {"numba", "scipy", "torch"} & set(python(program).split())


def test_it_compiles_where_no_cache_can_be_written(tmp_path):
    """Root may write anywhere, so a file stands where each of Numba's folders would go."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "loops.py").write_text(
        "from ltl_rl_planner.compiled import kernel\n@kernel\ndef total(numbers):\n    return numbers.sum()\n"
    )
    blocked = str(tmp_path / "__pycache__")
    program = f"import sys; sys.path.append({str(tmp_path)!r}); import loops, numpy; print(loops.total(numpy.ones(3)))"
    assert python(program, HOME=blocked, XDG_CACHE_HOME=blocked, NUMBA_CACHE_DIR=blocked).strip() == "3.0"
