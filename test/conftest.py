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
