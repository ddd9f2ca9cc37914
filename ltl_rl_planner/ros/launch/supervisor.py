"""`ltl-rl run`: start a graph's nodes as processes, and end them all when one ends."""

import os
import signal
import subprocess
import sys
import time
from argparse import Namespace

from ...task.options import NODE_OPTIONS, RUN_OPTIONS, TASK_OPTIONS, flag
from ..main import require_ros
from .graphs import GRAPHS, environment_of, namespace_of, nodes_of
from .lifetime import LAUNCHER_VARIABLE, on_endings

_GRACE = 10.0  # Seconds for the nodes to end by themselves.


def run_graph(name: str, arguments: Namespace) -> int:
    """The exit code is that of the first node to end."""
    require_ros()
    graph, options = GRAPHS[name], vars(arguments)
    shared = [f"--task={arguments.task}", f"--mode={graph.mode}", *(f"--set={each}" for each in arguments.set)]
    shared += [f"{flag(option)}={options[option]}" for option in (*TASK_OPTIONS, *RUN_OPTIONS, *NODE_OPTIONS)]
    shared += ["--ros-args", "-r", f"__ns:={namespace_of(graph, '/' + arguments.namespace)}"]
    environment = {
        "RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}",
        "RCUTILS_LOGGING_USE_STDOUT": "1",
        "RCUTILS_LOGGING_BUFFERED_STREAM": "0",
    }
    environment |= {**os.environ, **environment_of(graph), LAUNCHER_VARIABLE: str(os.getpid())}

    received: list[int] = []
    on_endings(lambda number, _: received.append(number))
    command = [sys.executable, "-m", __name__.removesuffix(".launch.supervisor")]
    nodes = {node: subprocess.Popen([*command, node, *shared], env=environment) for node in nodes_of(graph, options)}
    try:
        while not (ended := [node for node, process in nodes.items() if process.poll() is not None]) and not received:
            time.sleep(0.02)
    finally:
        end_processes(list(nodes.values()))
    if received:
        return 128 + received[0]
    node, code = ended[0], nodes[ended[0]].returncode
    if node != "planner" or code < 0:
        print(f"error: the {node} ended with code {code}, so the run ends", file=sys.stderr)
        return code if code > 0 else 1
    return code


def end_processes(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.send_signal(signal.SIGINT)
    deadline = time.monotonic() + _GRACE
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
