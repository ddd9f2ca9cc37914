import re

import numpy as np
import pytest
from PIL import Image
from testkit.tasks import make_task

from ltl_rl_planner import InputError, load_task, train
from ltl_rl_planner.cli import main


def test_training_writes_one_page_that_needs_nothing_else(tmp_path):
    assert main(["train", "case1", "--learner=tabular", "--pictures=png", "--out", str(tmp_path)]) == 0
    page = (tmp_path / "report.html").read_text()
    assert "0.548383" in page
    assert "cannot stand still" in page
    assert not re.search(r"<(script|img|link)[^>]* (src|href)=", page)
    curve = np.loadtxt(tmp_path / "curve.csv", delimiter=",", skiprows=1)
    assert curve[0, 2] > 2 * curve[-1, 2] == pytest.approx(2 * 99.98, rel=0.1)
    for name in "world", "policy", "risk", "automaton", "curve":
        assert np.asarray(Image.open(tmp_path / f"{name}.png")).std() > 10
    assert Image.open(tmp_path / "run.gif").n_frames > 10


def test_the_scene_has_the_risk_the_run_and_the_automaton():
    result = train(load_task("case1", {"learner": "model_based"}))
    scene, world = result.scene, result.policy.world
    assert scene.views[0].risk[world.start] == pytest.approx(1 - result.verdict.policy.first_lap_probability)
    assert scene.run[0].cell == world.start
    assert world.labels(scene.run[-1].cell) == {"T"}
    assert scene.run[-1].laps == 1
    assert sorted(scene.arcs) == [(0, 1, "A"), (1, 2, "T")]
    assert [view.title for view in scene.views] == ["heading for A", "after A, heading for T", "after T, done"]
    assert [view.ends for view in scene.views] == [False, False, True]


def test_a_name_with_markup_shows_as_text(tmp_path):
    name = "</script><script>alert(1)</script>"
    (tmp_path / "task.hoa").write_text(
        f'HOA: v1 name: "{name}" States: 1 Start: 0 AP: 1 "g" Acceptance: 1 Inf(0) '
        "--BODY-- State: 0 [0] 0 {0} [!0] 0 --END--"
    )
    train(make_task(tmp_path, "", [". g"], automaton="task.hoa")).save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<li>Satisfy &lt;/script&gt;&lt;script&gt;alert(1)" in page
    assert page.count("<script>") == 1
    with pytest.raises(InputError, match="'<script>' cannot be a label"):
        make_task(tmp_path, "true", [". g"], regions={"<script>": {"polygon": [0, 0, 1, 0, 1, 1]}})
