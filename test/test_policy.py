import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ltl_rl_planner import Experience, InputError, Policy, evaluate, load_task, train
from ltl_rl_planner.driving.validation import validate_policy
from ltl_rl_planner.logic.translate import translate
from ltl_rl_planner.storage.archive import pack, unpack
from ltl_rl_planner.task.site import load_site

RELEASED = Path(__file__).parent / "released"


@pytest.fixture(scope="module")
def policy():
    return train(load_task("case1", {"learner": "model_based"})).policy


def test_observe_follows_the_task_and_is_pure(policy):
    start = policy.observe(policy.initial_memory, (0, 1), frozenset())
    at_a = policy.observe(start.memory, (4, 0), {"A", "unknown"})
    on_c = policy.observe(at_a.memory, (4, 2), {"C"})
    at_t = policy.observe(on_c.memory, (4, 4), {"T"})
    assert start.action.name == "DOWN"
    assert not start.violated
    assert not start.accepted
    assert on_c.violated
    assert on_c.memory == at_a.memory
    assert at_t.accepted
    assert at_t.finished
    assert not policy.observe(start.memory, (4, 4), {"T"}).accepted
    assert policy.observe(policy.initial_memory, (0, 1), frozenset()) == start


@pytest.mark.parametrize("cell", [(-1, 0), (5, 0), 25])
def test_a_cell_off_the_grid_is_refused(policy, cell):
    with pytest.raises(InputError, match="not a free cell"):
        policy.observe(policy.initial_memory, cell, ())


def test_a_saved_policy_runs_without_torch_spot_or_scipy(policy, tmp_path):
    policy.save(tmp_path / "policy.npz")
    program = (
        "import sys; from ltl_rl_planner import Policy; policy = Policy.load(sys.argv[1]);"
        "print(policy.observe(policy.initial_memory, (0, 1), ()).action.name,"
        "*{'torch', 'spot', 'scipy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path / "policy.npz"], text=True) == "DOWN\n"


@pytest.mark.parametrize(
    "change", [{"formula": "F B & G !C"}, {"world.start_cell": [2, 2]}, {"world.execution_probability": 0.8}]
)
def test_a_policy_for_another_task_is_refused(policy, change):
    with pytest.raises(InputError, match="belongs to another task"):
        evaluate(load_task("case1", change), policy)


def test_another_kind_of_file_and_a_newer_format_are_named():
    with pytest.raises(InputError, match="a saved experience, not a saved policy"):
        Policy.from_bytes(pack("experience", 1, {}, {}))
    with pytest.raises(InputError, match="version 99"):
        Policy.from_bytes(pack("policy", 99, {}, {}))


def test_loading_never_unpickles(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(buffer := io.BytesIO(), header=np.array([Trap()]))
    with pytest.raises(InputError, match="not a saved policy"):
        Policy.from_bytes(buffer.getvalue())
    assert not (tmp_path / "ran").exists()


def test_a_full_disk_leaves_the_last_policy_whole(policy, tmp_path, monkeypatch):
    path = tmp_path / "policy.npz"
    path.write_bytes(b"the last good one")

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        policy.save(path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"the last good one"]


def test_files_of_format_1_open_whole():
    task = load_task(RELEASED / "task.yaml")
    verdict = evaluate(task, Policy.load(RELEASED / "policy-1.npz"))
    assert verdict.policy.satisfaction_probability > verdict.best.satisfaction_probability - 0.01
    assert Experience.load(RELEASED / "experience-1.npz", task.world).samples == 30_000
    with unpack((RELEASED / "checkpoint-1.npz").read_bytes(), "checkpoint", 1) as (header, weights):
        assert header["task_fingerprint"] == task.fingerprint
        assert weights["hidden"].shape == (32, 24)


def test_an_unfinished_checkpoint_of_format_1_resumes(tmp_path):
    task, (saved,) = load_task(RELEASED / "task.yaml"), RELEASED.glob("unfinished-1/*")
    spots = translate(task.settings.formula, task.world.names).automaton
    if not np.array_equal(spots.edges, Policy.load(RELEASED / "policy-1.npz").automaton.edges):
        pytest.skip("this version of Spot builds another automaton than the one that the checkpoint is for")
    shutil.copy(saved, tmp_path)
    resumed = train(task, checkpoints=tmp_path)
    assert "Resuming from the 30,000 samples of an older objective" in resumed.summary["checkpoint"]
    assert resumed.summary["samples"] == 30_000
    assert not resumed.policy.shortfall


def test_a_patrol_of_format_1_drives_and_is_judged_but_not_reused():
    task, policy = load_task(RELEASED / "patrol.yaml"), Policy.load(RELEASED / "patrol-policy-1.npz")
    validate_policy(policy, load_site([RELEASED / "patrol.yaml"], {}), real=True)
    cell, memory, laps = task.world.start, policy.initial_memory, 0
    for _ in range(50):
        step = policy.observe(memory, cell, task.world.labels(cell))
        cell, memory, laps = task.world.aims[cell, step.action.value], step.memory, laps + step.accepted
    assert laps >= 3
    assert "Train again for the best order" in evaluate(task, policy).notes[-1]
    assert policy.settings_fingerprint != task.settings_fingerprint


def test_files_of_format_2_open_whole(tmp_path):
    task, policy = load_task(RELEASED / "patrol.yaml"), Policy.load(RELEASED / "patrol-policy-2.npz")
    assert sorted(policy.order[1]) == ["a", "b", "c"]
    assert not evaluate(task, policy).shortfall
    shutil.copy(*RELEASED.glob("unfinished-2/*"), tmp_path)
    assert "passes" in train(task, checkpoints=tmp_path).summary["checkpoint"]
