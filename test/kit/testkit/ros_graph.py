"""Real nodes as processes, and a probe node to watch them, in a ROS domain of their own."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import rclpy
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from ltl_rl_planner.ros.launch.graphs import GRAPHS, environment_of

LATCHED = QoSProfile(depth=5000, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 4  # Tests that run at once never share a domain.
_DOMAINS = (20 + 4 * (number % 16) + _WORKER for number in itertools.count(os.getpid()))


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)
    return result


def children(pid):
    return [int(child) for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Heard(list):
    """The messages of a topic, and when each came."""

    def __init__(self):
        self.times = []

    def add(self, message):
        self.times.append(time.monotonic())
        self.append(message)

    def until(self, condition, seconds=60):
        """Wait until the newest message meets the condition."""
        return wait_for(lambda: self and condition(last := self[-1]) and last, seconds)


class Graph:
    def __init__(self, folder, domain=None):
        self.folder, self.processes, domain = folder, [], domain or next(_DOMAINS)
        os.environ.update(
            ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(domain), ROS_HOME=str(folder / "ros")
        )
        os.environ.update(environment_of(GRAPHS["grid"]))
        self._clients = {}
        self.context = rclpy.Context()
        rclpy.init(context=self.context, args=[], signal_handler_options=SignalHandlerOptions.NO)
        self.probe = rclpy.create_node("probe", context=self.context)
        self._executor, self._closing = SingleThreadedExecutor(context=self.context), False
        self._executor.add_node(self.probe)
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self):
        while not self._closing:
            self._executor.spin_once(0.02)

    def start(self, *command):
        """A process in a group of its own, as a terminal would start it. Its output is kept in `log`."""
        log = self.folder / f"process{len(self.processes)}.log"
        with log.open("w") as stream:
            process = subprocess.Popen(list(map(str, command)), stdout=stream, stderr=stream, start_new_session=True)
        process.log = log
        self.processes.append(process)
        return process

    def node(self, name, *arguments):
        return self.start(sys.executable, "-m", "ltl_rl_planner.ros", name, *arguments)

    def cli(self, *arguments):
        return self.start(sys.executable, "-m", "ltl_rl_planner.cli", *arguments)

    def listen(self, kind, topic, quality=100):
        heard = Heard()
        self.probe.create_subscription(kind, topic, heard.add, quality)
        return heard

    def call(self, kind, service, request=None, seconds=5):
        """DDS drops a reply until the server has discovered its client, so it asks again after a long silence."""
        if service not in self._clients:
            self._clients[service] = self.probe.create_client(kind, service)
        wait_for(self._clients[service].service_is_ready)
        for _ in range(5):
            time.sleep(0.1)
            answered, future = threading.Event(), self._clients[service].call_async(request or kind.Request())
            future.add_done_callback(lambda _, answered=answered: answered.set())
            if answered.wait(seconds):
                return future.result()
        raise AssertionError(f"{service} does not answer")

    def formula(self, trainer="/trainer"):
        reply = self.call(GetParameters, f"{trainer}/get_parameters", GetParameters.Request(names=["formula"]))
        return reply.values[0].string_value

    def set_formula(self, formula, trainer="/trainer"):
        request = SetParameters.Request(parameters=[Parameter("formula", value=formula).to_parameter_msg()])
        return self.call(SetParameters, f"{trainer}/set_parameters", request, seconds=15).results[0]

    @staticmethod
    def result(future):
        wait_for(future.done)
        return future.result()

    def close(self):
        for process in self.processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGCONT)
                os.killpg(process.pid, signal.SIGINT)
        for process in self.processes:
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
        self._closing = True
        self._thread.join()
        self.probe.destroy_node()
        self.context.shutdown()
        return [process.log.read_text() for process in self.processes]
