"""The manual's examples run, and its tables match the code."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from ltl_rl_planner import load_task
from ltl_rl_planner.cli import main
from ltl_rl_planner.driving.reasons import Cause
from ltl_rl_planner.storage.validation import _keys
from ltl_rl_planner.task.reader import PACKAGED
from ltl_rl_planner.task.schema import EnvironmentTask, Settings

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_python_examples_run(tmp_path, monkeypatch):
    pytest.importorskip("gymnasium")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("python.md", "python")), {})
    assert (tmp_path / "out" / "policy.npz").exists()


def test_the_first_task_its_commands_and_the_recipes_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my_task.yaml").write_text(blocks("tasks.md", "yaml")[0])
    commands = [shlex.split(line)[2:] for line in blocks("tasks.md", "console")[0].splitlines()]
    recipes = (ROOT / "docs/tasks.md").read_text().split("## Recipes")[1].split("## Syntax")[0]
    for formula in re.findall(r"\| `(.*)` \|", recipes):
        commands.append(["train", "my_task.yaml", "--out=recipe", "--learner=model_based", "--formula", formula])
    assert [main(command) for command in commands] == [0] * 12


def test_the_robots_task_loads(tmp_path):
    shutil.copy(PACKAGED / "warehouse_map.png", tmp_path)
    shutil.copy(PACKAGED / "warehouse_map.yaml", tmp_path / "office.yaml")
    (tmp_path / "patrol.yaml").write_text(blocks("robot.md", "yaml")[0])
    assert set(load_task(tmp_path / "patrol.yaml").world.regions) == {"desk", "door", "stairs"}


def test_every_key_is_documented():
    keys = {*_keys(Settings), *_keys(EnvironmentTask)}
    sections = {key.rpartition(".")[0].removesuffix(".NAME") for key in keys}
    assert (
        set(re.findall(r"^\| `([\w.]+)` \|", (ROOT / "docs/task-file.md").read_text(), re.MULTILINE)) == keys - sections
    )


def test_links_lead_to_files():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())]
    assert len(links) > 10
    assert [link for link in links if not link.exists()] == []


def test_every_cause_of_a_stop_is_in_the_table():
    rows = re.findall(r"^\| (`\w+`(?:, `\w+`)*) \|", (ROOT / "docs/robot.md").read_text(), re.MULTILINE)
    assert sorted(re.findall(r"\w+", " ".join(rows))) == sorted(cause.value for cause in Cause)


def test_the_first_job_trains(tmp_path):
    for name in "flat_map.png", "flat_map.yaml":
        shutil.copy(PACKAGED / name, tmp_path)
    (tmp_path / "job.yaml").write_text(blocks("jobs.md", "yaml")[0])
    assert main(["train", str(tmp_path / "job.yaml"), "--out", str(tmp_path / "out")]) == 0
