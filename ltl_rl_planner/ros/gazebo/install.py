"""A conda environment that holds Gazebo, and how to talk to the simulator that it runs."""

import json
import os
import secrets
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...errors import InputError
from .scene import WORLD_NAME

_SERVER = "libexec/gz/sim10/gz-sim-main"  # `gz sim` is a Ruby script that starts this, under another process id.
_SYSTEM_EGL = "/usr/share/glvnd/egl_vendor.d"


def server_command(prefix: Path, world: Path) -> list[str]:
    if not (prefix / _SERVER).exists():
        raise InputError(f"{prefix} does not hold Gazebo 10. `make gazebo` fetches it; or name its folder in --gazebo")
    return [str(prefix / _SERVER), "-s", "-r", "--headless-rendering", str(world)]


def private_transport() -> dict[str, str]:
    """Only processes that share these variables find each other, and only on this machine."""
    return {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"ltl_rl_{secrets.token_hex(4)}"}


def server_environment(prefix: Path, home: Path) -> dict[str, str]:
    """The lidar is rendered on one thread by the system's Mesa, with no display. Gazebo's logs go under `home`."""
    return _without_ros() | {
        "HOME": str(home),
        "OGRE2_RESOURCE_PATH": str(prefix / "lib" / "OGRE-Next"),
        "LIBGL_ALWAYS_SOFTWARE": "1",
        "LP_NUM_THREADS": "1",
        "__EGL_VENDOR_LIBRARY_DIRS": _SYSTEM_EGL,
    }


def _without_ros() -> dict[str, str]:
    """A ROS install may put another release of Gazebo on these paths."""
    return {
        name: value
        for name, value in os.environ.items()
        if name not in ("LD_LIBRARY_PATH", "GZ_CONFIG_PATH", "GZ_SIM_SYSTEM_PLUGIN_PATH")
    }


class Connection:
    """To a process of relay.py. A command is the name of one of its methods."""

    def __init__(self, prefix: Path) -> None:
        self._process = subprocess.Popen(
            [prefix / "bin" / "python", "-I", Path(__file__).with_name("relay.py"), WORLD_NAME],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_without_ros(),
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout

    def send(self, command: str, *arguments: object) -> None:
        os.write(self._input.fileno(), json.dumps([command, *arguments]).encode() + b"\n")

    def __iter__(self) -> Iterator[list[Any]]:
        return map(json.loads, self._output)

    def close(self) -> None:
        self._input.close()
        try:
            self._process.wait(2)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
