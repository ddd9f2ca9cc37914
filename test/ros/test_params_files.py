"""The nodes, started by hand with `--params-file` and `-p`."""

from rcl_interfaces.srv import GetParameters
from testkit.tasks import write_task
from testkit.typed_inputs import a_few_typed_inputs


@a_few_typed_inputs
def test_a_file_as_users_type_it_gives_its_right_result(graph, typed):
    arguments = "--step-seconds=0", "--ros-args", "--params-file", typed.write(graph.folder)
    nodes = [graph.node(name, *arguments) for name in ("trainer", "planner", "gridworld")[: 1 if typed.refusal else 3]]
    code = nodes[0 if typed.refusal else 1].wait(60)
    output = "".join(node.log.read_text() for node in nodes)
    typed.check(code, output, list(graph.folder.glob("ros/ltl_rl_planner/*/policy.npz")))
    typed.check_driven(output)


def test_the_checked_values_are_the_nodes_parameters(graph):
    task = write_task(graph.folder, "F a", ["a c e"])
    graph.node("planner", "--ros-args", "--params-file", task, "-p", "formula:=!c U e", "-p", "world.cell_size:=1")
    request = GetParameters.Request(names=["formula", "world.cell_size"])
    formula, cell_size = graph.call(GetParameters, "/planner/get_parameters", request).values
    assert formula.string_value == "!c U e"
    assert cell_size.double_value == 1.0


def test_each_node_takes_the_sections_and_the_overrides_for_its_own_name(graph):
    task = write_task(graph.folder, "F a", ["a c e"], laps=1)
    (more := graph.folder / "more.yaml").write_text(
        "/tb1/pilot: {ros__parameters: {laps: 2}}\n/tb2/**: {ros__parameters: {laps: 3, soft: true}}\n"
    )
    names = "-r", "__ns:=/tb1", "-r", "__node:=pilot", "-p", "amcl:alpha1:=0.2", "-p", "pilot:robot.max_speed:=0.1"
    graph.node("planner", "--ros-args", "--params-file", task, "--params-file", more, *names)
    request = GetParameters.Request(names=["laps", "soft", "robot.max_speed"])
    laps, soft, speed = graph.call(GetParameters, "/tb1/pilot/get_parameters", request).values
    assert laps.integer_value == 2
    assert not soft.bool_value
    assert speed.double_value == 0.1
