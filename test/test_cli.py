import json
import os
import re
import subprocess
import sys

import pytest
import spot
from testkit.tasks import write_task
from testkit.typed_inputs import every_typed_input

from ltl_rl_planner.cli import main


@pytest.fixture
def run(capsys):
    def call(*arguments):
        code = main([str(each) for each in arguments])
        return code, "".join(capsys.readouterr())

    return call


def test_check_echoes_the_formula_and_draws_the_world(run):
    code, output = run("check", "case1")
    assert code == 0
    assert "F(A & F T) & G !C" in output
    assert "C @ . . B\n. . C C ." in output


@every_typed_input
def test_a_file_as_users_type_it_gives_its_right_result(run, tmp_path, typed):
    typed.check(*run("train", typed.write(tmp_path), "--out", tmp_path), list(tmp_path.glob("policy.npz")))


def test_check_loads_no_torch_ros_or_sparse_solver():
    program = "import sys; from ltl_rl_planner.cli import main; main(['check', 'case2']);"
    program += "assert not {'torch', 'rclpy', 'scipy.sparse'} & {*sys.modules}"
    assert "Automaton" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_train_saves_a_policy_that_evaluate_judges_alike(run, tmp_path):
    code, output = run("train", "case1", "--out", tmp_path, "--objective", "safest", "--learner", "model_based")
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert code == 0
    assert summary["objective"] == "safest"
    assert "Verdict (exact)" in output
    assert summary["samples"] > 0
    assert summary["train_seconds"] > 0
    code, output = run("evaluate", "case1", tmp_path / "policy.npz", "--json")
    assert code == 0
    assert json.loads(output) == summary["verdict"]
    assert run("evaluate", "case2", tmp_path / "policy.npz")[0] == 2


def test_a_copied_task_with_another_formula_trains_from_saved_experience(run, tmp_path):
    run("train", "case1", "--out", tmp_path / "first", "--learner", "model_based", "--objective", "safest")
    layout = ["C . . . B", ". . C C .", ". . . . .", ". . . . .", "A . C . T"]
    task = write_task(tmp_path, "F B & G !C", layout, (0, 1), {"can_stay": False})
    code, output = run("train", task, "--out", tmp_path / "second", "--experience", tmp_path / "first/experience.npz")
    assert code == 0
    assert "(0 new)" in output
    assert "estimate" in output


def test_a_sweep_trains_each_formula_and_seed_as_train_would(run, tmp_path):
    shared = "case1", "--learner", "model_based", "--out"
    assert run("sweep", *shared, tmp_path, "--seeds", 4, 5, "--formulas", "F B", "F T & G !C", "--jobs", 2)[0] == 0
    run("train", *shared, tmp_path / "alone", "--seed", 5, "--formula", "F T & G !C")
    summaries = [json.loads((tmp_path / name / "summary.json").read_text()) for name in ("0", "1", "3", "alone")]
    assert [(each["formula"], each["seed"]) for each in summaries[:2]] == [("F B", 4), ("F B", 5)]
    assert summaries[2] | {"train_seconds": 0} == summaries[3] | {"train_seconds": 0}


def test_a_policy_that_falls_short_says_so_and_exits_with_3(run, tmp_path):
    code, output = run("train", "case2", "--out", tmp_path, "--set", "training.max_passes=3")
    assert code == 3
    assert "falls short" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["case3"], "no such file or packaged task"),
        (["case1", "--formula", "F D"], "nothing in the world is labelled 'D'"),
        (["case1", "--seed", "x"], "training.seed"),
        (["case1", "--learner", "dqn"], "'reduced_variance'"),
        (["case1", "--device", "tpu"], "no 'tpu'"),
        (["case1", "--experience", "missing.npz"], "missing.npz: No such file"),
        (["case1", "--set", "world"], "KEY=VALUE"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_the_saved_policy_alone(run, tmp_path, arguments, message):
    (tmp_path / "policy.npz").write_bytes(b"saved")
    code, output = run("train", *arguments, "--out", tmp_path)
    assert code == 2
    assert message in output
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"saved"]


@pytest.mark.parametrize(
    ("option", "name", "message"), [("--hoa", ".", "it is a folder"), ("--keepout", "mask.pgm", "name the mask's YAML")]
)
def test_an_export_to_a_name_that_cannot_serve_is_refused(run, tmp_path, monkeypatch, option, name, message):
    monkeypatch.chdir(tmp_path)
    code, output = run("export", "case1", option, name)
    assert code == 2
    assert message in output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("missing", "mend"), [("rclpy", "make setup"), ("ltl_rl_msgs", "ln -s")])
def test_a_run_without_ros_or_the_messages_names_the_mend(run, monkeypatch, missing, mend):
    if missing != "rclpy":
        pytest.importorskip("rclpy")
    for name in missing, f"{missing}.msg":
        monkeypatch.setitem(sys.modules, name, None)
    code, output = run("run", "case1")
    assert code == 2
    assert mend in output


def test_a_tilde_is_the_home_folder(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert run("train", "case1", "--learner=model_based", "--out=~/out")[0] == 0
    assert run("check", "case1", "--slip-from=~/out/experience.npz")[0] == 0
    assert (tmp_path / "out/policy.npz").exists()


def test_an_exported_automaton_can_stand_in_for_the_formula(run, tmp_path):
    assert run("export", "case1", "--hoa", tmp_path / "task.hoa", "--prism", tmp_path / "world.prism")[0] == 0
    assert spot.are_equivalent(spot.automaton(str(tmp_path / "task.hoa")), 'F("A" & F "T") & G !"C"')
    assert (tmp_path / "world.prism").read_text().startswith("mdp")
    task = write_task(tmp_path, "", [". A . T", "# # # C"], world={"execution_probability": 1}, automaton="task.hoa")
    assert run("train", task, "--out", tmp_path)[0] == 0
    assert json.loads((tmp_path / "summary.json").read_text())["verdict"]["policy"]["steps_per_lap"] == pytest.approx(3)


def test_no_label_of_a_prism_model_is_a_keyword_or_repeats_another(run, tmp_path):
    task = write_task(tmp_path, "F A & G !C", ["init . A C C_ module é _e9_ goal"])
    assert run("export", task, "--prism", tmp_path / "world.prism")[0] == 0
    labels = re.findall(r'label "(.*)"', (tmp_path / "world.prism").read_text())
    assert labels == ["init_", "A_", "C__", "C_", "module_", "_e9__", "_e9_", "goal"]


@pytest.mark.parametrize(
    ("library", "failure", "hint"),
    [
        (
            "spot",
            "ImportError('libspot.so.0: wrong ELF class')",
            "wrong ELF class). Under Python 3.12 or 3.13 on x86-64, run `pip install spottl`",
        ),
        ("torch", "ModuleNotFoundError(name='torch')", "needs the library 'torch'"),
    ],
)
def test_a_library_that_cannot_load_is_named_with_the_way_to_get_it(tmp_path, library, failure, hint):
    (tmp_path / f"{library}.py").write_text(f"raise {failure}")
    command = sys.executable, "-m", "ltl_rl_planner.cli", "train", "case1", "--out", tmp_path / "out"
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    ended = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": path})
    assert ended.returncode == 2
    assert hint in ended.stderr
    assert "Traceback" not in ended.stderr
