"""Gazebo, its bridge and a real robot's nodes, as processes that begin and end together."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element

from ...errors import InputError
from ...task.options import file_argument, overrides
from ...task.site import load_site
from ..launch.graphs import GRAPHS, environment_of
from ..launch.lifetime import LAUNCHER_VARIABLE
from ..launch.supervisor import end_processes
from . import install, scene

# Whatever the task file says, the nodes use the bridge's topics.
_ON_GAZEBO = (
    "use_sim_time=true",
    "robot.pose_source=pose",
    "robot.pose_topic=robot_pose",
    "robot.map_frame=map",
    "robot.drive=cmd_vel",
    "robot.cmd_vel_topic=cmd_vel",
    "robot.enable_stamped_cmd_vel=true",
    "robot.record=",
)
_PR_SET_PDEATHSIG = 1


class SimulationError(RuntimeError):
    """The simulation cannot go on."""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("task", metavar="TASK", help="a task file with a map, or a packaged task such as flat")
    add("--gazebo", type=_path, default=".gazebo", metavar="DIR", help="Gazebo's conda environment (default: .gazebo)")
    add("--world", type=_path, metavar="SDF", help="a world, in place of the one made from the task's map")
    add("--robot", type=_path, default=scene.ROBOT, metavar="SDF", help="a robot, in place of the package's disc")
    add("--scan-frame", default="base_link", metavar="FRAME", help="the scan's frame_id (default: base_link)")
    add("--error", type=_metres, default=0.0, metavar="METRES", help="the bound on localisation error (default: 0)")
    add("--seed", type=int, default=0, help="the seed of what is random in the simulation")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="override any key of the task")


def _path(text: str) -> Path:
    return file_argument(text).absolute()


def _metres(text: str) -> float:
    if not 0 <= float(text) <= 10:
        raise ArgumentTypeError(f"it should be from 0 to 10 m, but it is {text}")
    return float(text)


@contextmanager
def simulate(options: Namespace, models: Sequence[Element] = (), log: IO | None = None) -> Iterator[Callable[[], None]]:
    """Yields a check that raises if a process has ended. The caller's environment is set so that it can join in."""
    settings = [*_ON_GAZEBO, *options.set]
    sdf = _scene(options, settings, models)
    os.environ.update(install.private_transport(), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_STATIC_PEERS="")
    os.environ.update(environment_of(GRAPHS["wheels"]))
    ros = os.environ | {
        LAUNCHER_VARIABLE: str(os.getpid()),
        "RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}",
        "RCUTILS_LOGGING_BUFFERED_STREAM": "0",
    }
    processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(name: str, command: Sequence[object], environment: Mapping[str, str]) -> None:
        processes[name] = subprocess.Popen(
            list(map(str, command)),
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C reaches this process alone, which then ends the others.
            preexec_fn=_die_with_parent if name == "Gazebo" else None,
        )

    def check() -> None:
        for name, process in processes.items():
            if process.poll() is not None:
                raise SimulationError(f"{name} ended with code {process.returncode}")

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ltl_rl_gazebo_")))
        stack.callback(lambda: end_processes(list(processes.values())[::-1]))
        (world := scratch / "world.sdf").write_bytes(sdf)
        start(
            "Gazebo", install.server_command(options.gazebo, world), install.server_environment(options.gazebo, scratch)
        )
        bridge = [options.gazebo, options.scan_frame, options.error, options.seed]
        start("the bridge", [sys.executable, "-m", f"{__package__}.bridge", *bridge], ros)
        # A store of its own keeps this run out of a real robot's logbook.
        shared = [
            f"--task={options.task}",
            "--mode=robot",
            f"--store={scratch}",
            *(f"--set={each}" for each in settings),
        ]
        for node in GRAPHS["robot"].nodes:
            start(f"the {node}", [sys.executable, "-m", "ltl_rl_planner.ros", node, *shared], ros)
        yield check


def _scene(options: Namespace, settings: list[str], models: Sequence[Element]) -> bytes:
    site = load_site([options.task], overrides(Namespace(set=settings)))
    if options.world:
        world = scene.read_sdf(options.world, "world")
    elif site.floor:
        world = scene.world_of_map(site.floor.source)
    else:
        raise InputError(f"{options.task}: Gazebo's walls come from world.map. Give the task a map, or pass --world")
    grid = site.world.grid
    start = site.settings.world.start_position or grid.centre(*grid.places[site.world.start])
    return scene.compose(world, scene.read_sdf(options.robot, "model"), start, models)


def _die_with_parent() -> None:
    """The nodes watch their launcher, but Gazebo would outlive a SIGKILL."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
