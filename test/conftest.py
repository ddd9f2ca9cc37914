import shutil
import signal

import pytest


def pytest_configure():
    """Under `nohup` or `&` these are ignored, and so they would be in every process that a test starts."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda number, frame: None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "graph" in item.fixturenames:
            item.add_marker(pytest.mark.ros)


@pytest.fixture
def graph(tmp_path):
    """No process that a test starts may end in a traceback."""
    from testkit.ros_graph import Graph

    graph = Graph(tmp_path)
    yield graph
    logs = graph.close()
    print(*logs, sep="\n-----\n")
    assert not any("Traceback" in log for log in logs)


@pytest.fixture
def doubles():
    import torch

    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.fixture(scope="session")
def chromium():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    if not (program := next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)):
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(chromium):
    """No script may fail, and no page may ask for anything beyond this machine."""
    context, errors, requests = chromium.new_context(viewport={"width": 1200, "height": 800}), [], []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("request", lambda request: requests.append(request.url))
    context.set_default_timeout(60_000)
    yield context.new_page()
    context.close()
    assert errors == []
    assert [url for url in requests if not url.startswith(("file:", "data:", "http://127.0.0.1:"))] == []
