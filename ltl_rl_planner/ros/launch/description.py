"""The description that each launch file returns."""

import os
import signal
from collections.abc import Mapping
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, EmitEvent, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessStart, OnShutdown
from launch.events import matches_action
from launch.events.process import SignalProcess
from launch_ros.actions import Node

from ...task.options import NODE_OPTIONS, RUN_OPTIONS, TASK_OPTIONS, flag
from .graphs import GRAPHS, Graph, environment_of, namespace_of, nodes_of
from .lifetime import LAUNCHER_VARIABLE

_OPTIONS = {name: option.help for name, option in (TASK_OPTIONS | RUN_OPTIONS).items()} | NODE_OPTIONS


def describe(name: str, task: str | None = None) -> LaunchDescription:
    """`name` is one of graphs.GRAPHS. With no default `task`, that argument is required."""
    arguments = [
        DeclareLaunchArgument("task", default_value=task, description="a task file, or a packaged task"),
        DeclareLaunchArgument("namespace", default_value="", description="the robot's ROS namespace"),
        *(DeclareLaunchArgument(option, default_value="", description=text) for option, text in _OPTIONS.items()),
    ]
    if name == "robot":
        text = "false if the trainer runs on another machine"
        arguments.append(
            DeclareLaunchArgument("train", default_value="true", choices=["true", "false"], description=text)
        )
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes, args=[GRAPHS[name]])])


def _nodes(context: Any, graph: Graph) -> list[Any]:
    options = context.launch_configurations
    # Options go as plain arguments. As parameters they would be read as YAML, which misreads formulas.
    arguments = [
        f"--mode={graph.mode}",
        *(f"{flag(name)}={options[name]}" for name in ("task", *_OPTIONS) if options[name]),
    ]
    environment = {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}", LAUNCHER_VARIABLE: str(os.getpid())}
    nodes = [
        Node(
            package="ltl_rl_planner",
            executable=node,
            namespace=namespace_of(graph, _unpushed_namespace(options)) or None,
            arguments=arguments,
            additional_env=environment | environment_of(graph),
            output="screen",
            on_exit=_end_launch,
        )
        for node in nodes_of(graph, options)
    ]
    return [*map(_pass_sigint_on, nodes), *nodes]


def _unpushed_namespace(options: Mapping[str, str]) -> str:
    """Launch puts a pushed namespace before a relative one.

    A file in Nav2's style pushes its own `namespace` argument, which an included file also inherits. That counts once.
    """
    given, pushed = options["namespace"].rstrip("/"), options.get("ros_namespace") or ""
    return "" if not given.startswith("/") and pushed.endswith(f"/{given}") else given


def _pass_sigint_on(node: Node) -> RegisterEventHandler:
    """On a terminal, launch takes a SIGINT for a Ctrl-C that the nodes got too, and waits 5 s before it tells them."""
    interrupt = EmitEvent(event=SignalProcess(signal_number=signal.SIGINT, process_matcher=matches_action(node)))
    on_shutdown = OnShutdown(on_shutdown=lambda event, _: interrupt if event.due_to_sigint else None)
    return RegisterEventHandler(OnProcessStart(target_action=node, on_start=RegisterEventHandler(on_shutdown)))


def _end_launch(event: Any, context: Any) -> Shutdown | None:
    """When one node ends, all do. Only an exception makes `ros2 launch` itself exit with an error."""
    if context.is_shutdown:
        return None
    if event.returncode != 0:
        raise RuntimeError(f"{event.process_name} ended with code {event.returncode}; its message is above")
    return Shutdown(reason=f"{event.process_name} ended")
