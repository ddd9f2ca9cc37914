"""Whatever happens to `ros2 launch` on its terminal, the robot stops and no node outlives it."""

import os
import pty
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

pytest.importorskip("launch_testing", reason="launch and launch_testing come with a ROS 2 installation")
if not shutil.which("ros2"):
    pytest.skip("`ros2 launch` comes with a ROS 2 installation", allow_module_level=True)

from testkit.robot_rig import MovingRig
from testkit.ros_graph import children, is_alive, wait_for

PROMPTLY = 0.2


class Terminal:
    """An interactive shell, with job control, on a pseudo-terminal."""

    def __init__(self):
        self._keyboard, device = pty.openpty()
        command = "setsid", "--ctty", "bash", "--norc", "--noprofile", "-i"
        self.shell, self.screen = subprocess.Popen(command, stdin=device, stdout=device, stderr=device), b""
        os.close(device)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with suppress(OSError):
            while text := os.read(self._keyboard, 4096):
                self.screen += text

    def type(self, keys):
        os.write(self._keyboard, keys.encode())


class LaunchedRig(MovingRig):
    def launch_all(self):
        self.terminal = Terminal()
        self.terminal.type(f"ros2 launch ltl_rl_planner robot.launch.py task:={self.task} policy:={self.policy}\n")


@pytest.fixture
def rig(graph):
    """A robot at full speed."""
    rig = LaunchedRig(graph)
    try:
        rig.go()
        (rig.launcher,) = children(rig.terminal.shell.pid)
        rig.pids = children(rig.launcher)
        assert len(rig.pids) == 4
        time.sleep(0.5)
        yield rig
    finally:
        for group in {*children(rig.terminal.shell.pid), getattr(rig, "launcher", rig.terminal.shell.pid)}:
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
        rig.terminal.shell.kill()
        rig.terminal.shell.wait()
        print(rig.terminal.screen.decode(errors="replace"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_to_the_launcher_alone_stops_the_robot_and_ends_every_node(rig, number):
    os.kill(rig.launcher, number)
    event = time.monotonic()
    assert rig.stopped_at() - event < PROMPTLY
    wait_for(lambda: not any(map(is_alive, rig.pids)), 4)


@pytest.mark.parametrize("key", ["\x03", "\x1c"], ids=["Ctrl-C", "Ctrl-backslash"])
def test_a_key_that_ends_the_launch_stops_the_robot_first(rig, key):
    rig.terminal.type(key)
    event = time.monotonic()
    assert rig.stopped_at() - event < PROMPTLY
    wait_for(lambda: not any(map(is_alive, rig.pids)), 4)


def test_ctrl_z_stops_the_robot_and_fg_does_not_restart_it(rig):
    rig.terminal.type("\x1a")
    event = time.monotonic()
    assert rig.stopped_at() - event < PROMPTLY
    time.sleep(1)
    assert "suspended" in rig.command("start").message
    rig.terminal.type("fg\n")
    rig.says("fault", "suspended, as by Ctrl-Z; call `start`")
    assert rig.stands_for(1)
    assert rig.command("start").success
    assert not rig.stands_for(0.5)


def test_closing_the_terminal_stops_the_robot(rig):
    rig.terminal.shell.send_signal(signal.SIGHUP)
    event = time.monotonic()
    assert rig.stopped_at() - event < PROMPTLY
    wait_for(lambda: not any(map(is_alive, rig.pids)), 4)


def test_nodes_end_whose_launcher_died_while_they_were_starting(graph):
    launcher = graph.start("ros2", "launch", "ltl_rl_planner", "case2.launch.py", "laps:=0")
    nodes = wait_for(lambda: len(found := children(launcher.pid)) == 4 and found)
    launcher.kill()
    wait_for(lambda: not any(map(is_alive, nodes)), 15)


@pytest.mark.parametrize(
    ("pushed", "argument", "namespace"),
    [("tb1", "", "/tb1"), ("tb1", "tb1", "/tb1"), ("fleet", "tb1", "/fleet/tb1"), ("fleet", "/tb1", "/tb1")],
)
def test_included_under_a_pushed_namespace_it_runs_there(graph, pushed, argument, namespace):
    robot = Path(__file__).parents[2] / "launch" / "robot.launch.py"
    (file := graph.folder / "mine.launch.py").write_text(
        "from launch import LaunchDescription\n"
        "from launch.actions import GroupAction, IncludeLaunchDescription\n"
        "from launch_ros.actions import PushRosNamespace\n"
        "ARGUMENTS = [('task', 'template'), ('train', 'false')]\n"
        f"ROBOT = IncludeLaunchDescription({str(robot)!r}, launch_arguments=ARGUMENTS)\n"
        "def generate_launch_description():\n"
        f"    return LaunchDescription([GroupAction([PushRosNamespace({pushed!r}), ROBOT])])\n"
    )
    graph.start("ros2", "launch", file, *[f"namespace:={argument}"] * bool(argument))
    wait_for(lambda: graph.probe.count_publishers(f"{namespace}/cmd_vel") == 2)
    assert graph.probe.count_publishers("/cmd_vel") == 0
