import pytest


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
