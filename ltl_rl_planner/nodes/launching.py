"""The description that each launch file returns."""

from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from ..options import NODE_OPTIONS, RUN_OPTIONS, TASK_OPTIONS, flag
from .graphs import GRAPHS, Graph, environment_of, namespace_of, nodes_of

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


def _nodes(context: Any, graph: Graph) -> list[Node]:
    options = context.launch_configurations
    # Options go as plain arguments. As parameters they would be read as YAML, which misreads formulas.
    arguments = [
        f"--mode={graph.mode}",
        *(f"{flag(name)}={options[name]}" for name in ("task", *_OPTIONS) if options[name]),
    ]
    return [
        Node(
            package="ltl_rl_planner",
            executable=node,
            namespace=namespace_of(graph, options["namespace"]),
            arguments=arguments,
            remappings=[("/tf", "tf"), ("/tf_static", "tf_static")],  # As Nav2 does.
            additional_env={"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}", **environment_of(graph)},
            output="screen",
            on_exit=_end_launch,
        )
        for node in nodes_of(graph, options)
    ]


def _end_launch(event: Any, context: Any) -> Shutdown | None:
    """When one node ends, all do. Only an exception makes `ros2 launch` itself exit with an error."""
    if context.is_shutdown:
        return None
    if event.returncode != 0:
        raise RuntimeError(f"{event.process_name} ended with code {event.returncode}; its message is above")
    return Shutdown(reason=f"{event.process_name} ended")
