import http.client
import json
import shutil
import signal
import subprocess
import sys
import threading

import pytest
from testkit.browser import draw, fits_a_phone, pixel, understood

from ltl_rl_planner import InputError, load_task
from ltl_rl_planner.task.reader import PACKAGED

pytest.importorskip("ruamel.yaml", reason="the editor's extra is not installed")
from ltl_rl_planner.editor.document import Document
from ltl_rl_planner.editor.server import Server
from ltl_rl_planner.editor.workbench import Workbench

KEPT = """# My patrol.
amcl:
  ros__parameters:
    formula: not ours
/**:
  ros__parameters:
    formula: "GF sofa & GF bed"  # Never the kitchen.
    robot.max_speed: 0.3
    world:
      map: flat_map.yaml
      start_position: [1, 1]
    regions:
      # By the window.
      sofa:
        polygon: [[0.5, 0.5], [1.5, 0.5], [1.5, 1.5]]
    regions.bed.point: [1.0, 3.0]
"""


@pytest.fixture
def folder(tmp_path):
    for name in "flat_map.yaml", "flat_map.png":
        shutil.copy(PACKAGED / name, tmp_path)
    (tmp_path / "kept.yaml").write_text(KEPT)
    return tmp_path


@pytest.fixture
def serve():
    servers = []

    def start(given, out=None):
        servers.append(server := Server(Workbench(Document(given, out, ""))))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def rename(page, old, new):
    field = page.get_by_role("group", name=old, exact=True).get_by_label("Name")
    field.fill(new)
    field.press("Enter")


def save(page):
    page.click("#save")
    page.wait_for_selector("#state:text-is('Saved')")


def test_a_patrol_is_drawn_trained_and_saved_with_nothing_but_names_typed(page, serve, folder):
    before = {*folder.iterdir()}
    page.goto(serve(folder / "flat_map.yaml", folder / "new.yaml").url)
    assert "Set the start" in understood(page)
    draw(page, "Start", (1, 1))
    draw(page, "Place", (0.6, 2.7), (1.4, 3.3))
    draw(page, "Point", (4, 3))
    draw(page, "Polygon", (2.8, 0.4), (3.6, 0.4), (3.6, 1.2), (2.8, 0.4))
    draw(page, "Forbidden area", (4.3, 0.1), (4.9, 1))
    page.get_by_role("group", name="point1").get_by_label("What to do there").select_option("wait, in seconds")
    rename(page, "point1", "kitchen")
    rename(page, "keep_out1", "constructor")
    assert understood(page) == [
        "Again and again: reach place1.",
        "Again and again: do wait_at_kitchen.",
        "Again and again: reach place2.",
        "Keep out of constructor at all times.",
    ]
    assert page.get_by_alt_text("Where the robot fits").count() == 1

    assert not page.is_visible("#cancel")
    page.click("#train")
    assert "gets through its first lap safely" in page.frame_locator("#report").locator("#judgement").inner_text()
    page.keyboard.press("Escape")
    save(page)
    assert {*folder.iterdir()} - before == {folder / "new.yaml"}
    settings = load_task(folder / "new.yaml").settings
    assert settings.regions["kitchen"].point == pytest.approx((4, 3), abs=0.03)
    assert settings.actions["wait_at_kitchen"].seconds == 5
    assert settings.forbidden == ["constructor"]
    assert fits_a_phone(page)


def test_an_opened_file_keeps_its_comments_and_keys(page, serve, folder):
    page.goto(serve(folder / "kept.yaml").url)
    save(page)
    assert (folder / "kept.yaml").read_text() == KEPT
    page.mouse.click(*pixel(page, 1, 3))
    page.mouse.move(*pixel(page, 1, 3))
    page.mouse.down()
    page.mouse.move(*pixel(page, 1.5, 3), steps=4)
    page.mouse.up()
    page.wait_for_selector("#state:text-is('Not saved')")
    page.select_option("#recipe", "Visit each once, in the order listed")
    save(page)
    old, new = KEPT.splitlines(), (folder / "kept.yaml").read_text().splitlines()
    assert [each.split(":")[0].strip() for each in new if each not in old] == ["formula", "regions.bed.point"]
    assert "# Never the kitchen." in new[6]
    task = load_task(folder / "kept.yaml")
    assert task.formula == "F(sofa & F bed)"
    assert task.settings.regions["bed"].point == pytest.approx((1.5, 3), abs=0.03)


def test_it_shows_what_is_wrong_undoes_and_keeps_unsaved_work(page, serve, folder):
    page.goto(serve(folder / "kept.yaml").url)
    page.fill("#formula", 'F "<img src=x onerror=alert(1)>"')
    assert "<img src=x" in understood(page)
    assert page.locator("#answer img").count() == 0
    page.click("#undo")
    page.get_by_label("Remove bed").click()
    assert understood(page)[0] == "Again and again: reach sofa."
    assert "asks for nothing" in understood(page)[1]
    page.click("#undo")
    page.click("#redo")

    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.type), dialog.accept()))
    understood(page)
    page.reload()
    assert dialogs == ["beforeunload"]
    assert page.input_value("#formula") == "GF sofa"
    (folder / "kept.yaml").write_text(KEPT + "# Someone else's line.\n")
    page.click("#save")
    assert "another program has changed it" in page.wait_for_selector("#failure:has-text('not saved')").inner_text()
    (folder / "kept.yaml").unlink()
    save(page)
    assert list(load_task(folder / "kept.yaml").settings.regions) == ["sofa"]


def test_it_takes_orders_from_its_own_page_alone(serve, folder):
    server = serve(folder / "kept.yaml")
    assert server.server_address[0] == "127.0.0.1"

    def post(path=f"/{server.secret}/save", **headers):
        connection = http.client.HTTPConnection(*server.server_address)
        body = json.dumps({"draft": server.workbench.draft | {"formula": "F bed"}, "revision": 1})
        connection.request(
            "POST",
            path,
            body,
            {"Content-Type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()},
        )
        return connection.getresponse().status

    refused = (
        post("/save"),
        post("/guess/save"),
        post(Origin="http://site.invalid"),
        post(Host="site.invalid:80"),
        post(Content_Type="text/plain"),
    )
    assert refused == (403,) * 5
    assert (folder / "kept.yaml").read_text() == KEPT
    assert post() == 200
    assert load_task(folder / "kept.yaml").formula == "F bed"


def test_ctrl_c_warns_of_unsaved_work_and_then_prints_it(folder):
    command = [sys.executable, "-m", "ltl_rl_planner.cli", "edit", "flat_map.yaml", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as editor:
        _, _, address, secret, _ = editor.stdout.readline().split()[-1].split("/")
        connection = http.client.HTTPConnection(address)
        connection.request(
            "POST",
            f"/{secret}/check",
            json.dumps({"draft": {"formula": "F mine"}, "revision": 1}),
            {"Content-Type": "application/json"},
        )
        connection.getresponse().read()
        editor.send_signal(signal.SIGINT)
        assert "unsaved changes" in editor.stderr.readline() + editor.stderr.readline()
        editor.send_signal(signal.SIGINT)
        assert 'formula: "F mine"' in editor.stderr.read()
    assert not (folder / "task.yaml").exists()


def test_it_refuses_to_overwrite_and_to_edit_a_layout(folder):
    with pytest.raises(InputError, match="exists already"):
        Document(folder / "flat_map.yaml", folder / "kept.yaml", "")
    with pytest.raises(InputError, match=r"needs a task with `formula`, `world\.map`"):
        Document(PACKAGED / "case1.yaml", None, "")
