"""An interrupted training resumes, and an interrupted save loses nothing."""

import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from ltl_rl_planner import Experience, Policy, load_task, train
from ltl_rl_planner.cli import main
from ltl_rl_planner.learning import reduced_variance
from ltl_rl_planner.registry import LEARNERS
from ltl_rl_planner.storage.archive import unpack
from ltl_rl_planner.training import checkpoint
from ltl_rl_planner.training.checkpoint import UNFINISHED

CASE_1_OPTIMUM = -99.98


@pytest.fixture(autouse=True)
def saving_always(monkeypatch):
    monkeypatch.setattr(checkpoint, "PERIOD", 0)
    monkeypatch.setattr(checkpoint, "_SHARE", np.inf)


def unfinished(folder):
    return list(folder.glob(UNFINISHED.format("*")))


def interrupt(task, folder, stage, reports):
    """Ctrl-C, after so many reports of a stage's progress. It gives the checkpoint's arrays."""
    told = []

    def progress(now, fraction):
        told.append(now)
        if told.count(stage) > reports:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(task, progress=progress, checkpoints=folder)
    with unpack(*unfinished(folder), "checkpoint", checkpoint.FORMAT_VERSION) as (_, arrays):
        return arrays


@pytest.mark.parametrize("learner", [name for name in LEARNERS if name != "model_based"])
def test_a_learner_goes_on_from_where_it_was_with_no_new_sample(tmp_path, learner):
    task, stages = load_task("case1", {"learner": learner}), []
    whole = train(task, progress=lambda stage, _: stages.append(stage))
    reports = stages.count("learning")
    saved = interrupt(task, tmp_path, "learning", 2 * reports // 3)
    stages.clear()
    resumed = train(task, progress=lambda stage, _: stages.append(stage), checkpoints=tmp_path)
    assert f"{int(saved['passes'])} passes" in resumed.summary["checkpoint"]
    assert stages.count("learning") < 2 * reports / 3
    assert np.array_equal(resumed.experience.count, whole.experience.count)
    assert resumed.summary["converged"]
    assert resumed.summary.get("back_offs", 0) == 0
    assert resumed.verdict.policy.paper_return > 1.01 * CASE_1_OPTIMUM


def test_long_targets_keep_their_length(tmp_path):
    task = load_task("case2", {"objective": "safest", "training.target_backups": None})
    whole = train(task)
    saved = interrupt(task, tmp_path, "learning", 66)
    resumed = train(task, checkpoints=tmp_path)
    assert saved["schedule"][0] >= 16
    assert resumed.summary["passes"] <= 1.2 * whole.summary["passes"]
    assert resumed.verdict.policy.first_pass_probability > 0.945


def test_steps_that_were_halved_stay_halved(tmp_path, monkeypatch):
    monkeypatch.setattr(reduced_variance, "PRIMAL_STEP", 30.0)
    saved = interrupt(load_task("case1"), tmp_path, "learning", 100)
    assert train("case1", checkpoints=tmp_path).summary["back_offs"] == saved["back_offs"] >= 2


def test_sampling_goes_on_with_fresh_draws_and_what_is_left_of_its_budget(tmp_path):
    task = load_task("case2", {"learner": "model_based", "training.sample_budget": 60_000})
    saved = Experience.checked(interrupt(task, tmp_path, "sampling", 20), task.world)
    resumed = train(task, checkpoints=tmp_path)
    assert 20_000 < saved.samples < resumed.summary["samples"] <= 60_000
    assert (resumed.experience.tries(task.world) >= saved.tries(task.world)).all()
    assert f"at {saved.samples:,} samples" in resumed.summary["checkpoint"]


@pytest.mark.parametrize("change", [{"formula": "F B & G !C"}, {"training.seed": 1}, {"objective": "safest"}])
def test_another_trainings_checkpoint_is_named_and_left_alone(tmp_path, change):
    interrupt(load_task("case1", {"learner": "tabular"}), tmp_path, "learning", 2)
    (path,), notes = unfinished(tmp_path), []
    task = load_task("case1", {"learner": "tabular", **change})
    result = train(task, checkpoints=tmp_path, tell=notes.append)
    result.save(tmp_path)
    assert notes == [f"Beginning afresh: {path} is for another task, or other settings."]
    assert unfinished(tmp_path) == [path]
    assert np.array_equal(result.policy.actions, train(task).policy.actions)


def test_a_truncated_checkpoint_is_refused_by_name(tmp_path):
    task = load_task("case1", {"learner": "tabular"})
    interrupt(task, tmp_path, "learning", 2)
    (path,) = unfinished(tmp_path)
    path.write_bytes(path.read_bytes()[:-40])
    assert f"{path}: not a saved checkpoint" in train(task, checkpoints=tmp_path).summary["checkpoint"]


def test_a_sweep_trains_only_what_its_folder_lacks(tmp_path, capsys):
    command = ["sweep", "case1", "--learner=tabular", "--jobs=1", "--out", str(tmp_path), "--seeds", "0"]
    main([*command, "5"])
    interrupt(load_task("case1", {"learner": "tabular", "training.seed": 2}), tmp_path / "2", "learning", 2)
    capsys.readouterr()
    assert main([*command, "1", "--seeds", "2"]) == 0
    assert ["already trained" in part for part in capsys.readouterr().out.split("seed ")[1:]] == [True, False, False]
    assert "Resuming from" in (tmp_path / "2/summary.json").read_text()


def test_new_results_leave_no_weights_of_an_older_policy(tmp_path):
    for learner in "sgd", "model_based":
        train(load_task("case1", {"learner": learner})).save(tmp_path)
        assert (tmp_path / "checkpoint.npz").exists() == (learner == "sgd")


def contents(folder):
    return {name: (folder / name).read_bytes() for name in ("policy.npz", "experience.npz", "checkpoint.npz")}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_same_command_resumes_a_training_that_was_ended_and_the_last_results_are_whole(tmp_path, capsys, number):
    main(["train", "case1", "--out", str(tmp_path)])
    before, command = contents(tmp_path), ["train", "case2", "--out", str(tmp_path)]
    program = "import sys; from ltl_rl_planner import cli; from ltl_rl_planner.training import checkpoint;"
    program += "checkpoint.PERIOD = 0; sys.exit(cli.main())"
    with subprocess.Popen([sys.executable, "-c", program, *command], stderr=subprocess.PIPE, text=True) as process:
        while not unfinished(tmp_path):
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(number)
        assert ("The same command resumes" in process.stderr.read()) == (number == signal.SIGTERM)
    assert contents(tmp_path) == before
    assert main(command) == 0
    assert "Resuming from" in capsys.readouterr().out.partition("Formula: F(A & F(B")[2].partition("Trained")[0]
    assert not list(tmp_path.glob("*unfinished*"))


@pytest.mark.parametrize(("handler", "code"), [("SIG_DFL", -signal.SIGXFSZ), ("SIG_IGN", 2)], ids=["kill", "full"])
@pytest.mark.parametrize("room", [100, 8000])
def test_a_kill_or_a_full_disk_in_a_save_leaves_the_last_results_as_they_were(tmp_path, handler, code, room):
    """The system ends the process, or fails its write, at the byte that passes the limit on a file's size."""
    task = load_task("case1", {"learner": "model_based"})
    train(task).save(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    program = (
        "import resource, signal, sys; from ltl_rl_planner.cli import main; sys.dont_write_bytecode = True;"
        f"signal.signal(signal.SIGXFSZ, signal.{handler}); resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room})); sys.exit(main())"
    )
    command = sys.executable, "-c", program, "train", "case1", "--learner=model_based", "--seed=1", "--out", tmp_path
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == code
    assert "Traceback" not in ended.stderr
    assert {path: path.read_bytes() for path in before} == before
    assert Policy.load(tmp_path / "policy.npz").formula == task.formula
    assert Experience.load(tmp_path / "experience.npz", task.world).samples > 10_000
