import re

import pytest
from testkit.browser import fits_a_phone, pixel
from testkit.tasks import make_task

from ltl_rl_planner import load_task, train, train_on_env
from ltl_rl_planner.world.simulator import Simulator


def show(page, folder, result):
    result.save(folder)
    page.goto((folder / "report.html").as_uri())


@pytest.mark.parametrize(
    ("formula", "layout", "keys", "tone", "words"),
    [
        ("F g", [". g"], {}, "good", "does the task every time"),
        ("F g", [". # g"], {"soft": True}, "bad", "The task cannot be done"),
        ("GF g & h -> F g", [". g h"], {}, "warning", "asks for nothing"),
        ("F g & G !h", [". . g", "h h h"], {}, "warning", "This task is risky"),
        ("GF a & GF b", [". a . .", ". .* . .", ". . . b"], {}, "warning", "This task is risky"),
    ],
)
def test_it_is_green_only_for_a_policy_that_does_the_task(page, tmp_path, formula, layout, keys, tone, words):
    show(page, tmp_path, train(make_task(tmp_path, formula, layout, **keys)))
    assert page.get_attribute("#judgement", "class") == tone
    assert words in page.inner_text("#judgement")
    assert not re.search(r"e-[1-9]\d\d", page.inner_text("main"))
    assert page.locator(".name.hazard", has_text="trap").count() == "".join(layout).count("*")


def test_an_estimate_is_headlined_with_its_bound(page, tmp_path):
    task = make_task(tmp_path, "F g & G !h", [". . g", "h . ."])
    result = train(task, Simulator(task.world, task.dynamics, 0).sample(task.world.aims.ravel() * 0 + 200))
    show(page, tmp_path, result)
    said = float(re.search(r"at least ([\d.]+)% of the time, by an estimate", page.inner_text("#judgement"))[1])
    assert said == pytest.approx(100 * result.verdict.lower_bounds["satisfaction_probability"], abs=0.1)


def test_a_map_has_its_image_names_route_and_readings(page, tmp_path):
    show(page, tmp_path, train(load_task("flat", {"regions.zone.polygon": [4, 0, 5, 0, 5, 2, 4, 2]})))
    assert "Keep out of stairs at all times." in page.locator("#task li").all_inner_texts()
    assert page.evaluate("document.querySelector('[alt=\"The map\"]').naturalWidth") > 100
    assert {"1 m", "4 m"} <= {*page.locator(".axes span").all_inner_texts()}
    assert page.locator(".name").all_inner_texts()[-2:] == ["zone", "⚠ stairs"]
    assert page.locator("path.head").count() > 5
    assert all(
        re.fullmatch(r"(after \w+, )?heading for \w+", each) for each in page.locator("#stage option").all_inner_texts()
    )
    page.mouse.move(*pixel(page, 4.6, 0.5))
    assert re.fullmatch(r"x 4\.[56]\d m, y 0\.[45]\d m: \w+; risk about 100%", page.inner_text("#pointer"))

    page.focus("#later")
    for _ in range(20):
        page.keyboard.press("Enter")
    assert page.inner_text("#count").startswith("Step 20 of")
    page.goto("data:text/html,elsewhere")
    page.go_back()
    page.wait_for_timeout(200)
    assert page.get_attribute("#map", "data-step") == page.input_value("#moment")
    assert page.get_attribute("#map", "data-stage") == page.input_value("#stage")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 28)"
    assert fits_a_phone(page)


def test_playback_marks_slips_and_ends_at_the_violation(page, tmp_path):
    task = make_task(
        tmp_path, "GF a & GF b & G !h", ["a . . . . . b", "# # # # h # #"], world={"execution_probability": 0.3}
    )
    show(page, tmp_path, train(task))
    page.focus("#moment")
    page.keyboard.press("End")
    assert page.inner_text("#count").endswith("violations 1. A violation.")
    assert page.locator("path.violation").count() == 1
    assert page.locator("path.slip").count() > 0


def test_the_curve_is_drawn_where_its_axis_says(page, tmp_path):
    show(page, tmp_path, result := train(load_task("case1", {"learner": "tabular"})))
    assert "log" not in page.text_content("#curve")
    (low, y_low), *_, (high, y_high) = page.locator("#curve .tick").evaluate_all(
        "all => all.map(each => [+each.dataset.value, each.getAttribute('y') - 4])"
    )
    heights = [float(point.split(",")[1]) for point in page.get_attribute("#curve polyline", "points").split()]
    assert [low + (high - low) * (y - y_low) / (y_high - y_low) for y in heights] == pytest.approx(
        [each.cost for each in result.curve]
    )


def test_a_continuous_policy_has_rollouts(page, tmp_path, monkeypatch):
    monkeypatch.setattr("ltl_rl_planner.training.pacing._CLEAN", 2)  # A curve needs a second check.
    gymnasium = pytest.importorskip("gymnasium")
    env, training = (
        gymnasium.make_vec("CartPole-v1", 16, "sync"),
        {"max_updates": 2001, "hidden_units": [8, 8], "sample_budget": 2000},
    )
    show(page, tmp_path, train_on_env(env, lambda x: ["tilted"] * bool(x[2] > 0.1), "F tilted", training=training))
    assert page.inner_text("#task") == "Get to where tilted holds."
    assert page.locator("#rollouts polyline").count() == 12
    assert page.locator("#curve polyline").count() == 1
    assert fits_a_phone(page)
