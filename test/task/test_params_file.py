"""Params files that are shared with other nodes and other robots. The files are in params/."""

from pathlib import Path

import pytest

from ltl_rl_planner import InputError, load_task
from ltl_rl_planner.cli import main
from ltl_rl_planner.task.params_file import Recipient, _sections
from ltl_rl_planner.task.reader import PACKAGED, read_settings

CASES = Path(__file__).with_name("params")
TASK = '/**:\n  ros__parameters:\n    formula: "F a"\n    world: {layout: [". a"], start_cell: [0, 0]}\n'


def read(path, *recipient):
    return read_settings([path], {}, Recipient(*recipient))[0]


def written(folder, text):
    (folder / "task.yaml").write_text(text)
    return folder / "task.yaml"


@pytest.mark.parametrize("name", ["other_robot", "other_node_simtime", "shared_nav2", "qos", "poly_nav2string"])
def test_what_is_for_others_changes_nothing(name):
    clean = read(CASES / "default_and_override.yaml").model_dump(exclude={"robot"})
    settings = read(CASES / f"{name}.yaml", "/robot1", "driver")
    assert settings.model_dump(exclude={"robot"}) == clean
    assert settings.robot.max_speed == 0.2


@pytest.mark.parametrize(
    ("name", "recipient", "max_speed"),
    [
        ("other_robot", ("/robot2", "driver"), 1.5),
        ("other_robot", ("/robot2/simulation", "driver", True), 1.5),
        ("other_robot", ("/robot20", "driver"), 0.2),
        ("default_and_override", ("/robot1", "driver"), 0.1),
        ("default_and_override", ("/robot1", "planner"), 0.5),
        ("default_and_override", ("robot1",), 0.1),
        ("default_and_override", ("/", "driver"), 0.5),
        ("anchor", (), 0.3),
    ],
)
def test_a_section_applies_where_its_name_matches(name, recipient, max_speed):
    assert read(CASES / f"{name}.yaml", *recipient).robot.max_speed == max_speed


SECTION_NAMES = ["/**", "/*", "driver", "/**/driver", "/*/driver", "/a/*", "/a/**", "a/b/driver", "/*/b/**", "/a/drive"]


@pytest.mark.ros
@pytest.mark.parametrize("namespace", ["/", "/a", "/a/b", "/b"])
def test_names_match_as_they_do_in_rclpy(tmp_path, namespace):
    rclpy = pytest.importorskip("rclpy", reason="ROS 2 is not installed")
    text = "".join(f"{name}:\n  ros__parameters:\n    p{at}: 1\n" for at, name in enumerate(SECTION_NAMES))
    path, context = written(tmp_path, text), rclpy.Context()
    context.init(["--ros-args", "--params-file", str(path)], domain_id=19)
    node = rclpy.create_node(
        "driver", namespace=namespace, context=context, automatically_declare_parameters_from_overrides=True
    )
    expected = [node.has_parameter(f"p{at}") for at in range(len(SECTION_NAMES))]
    node.destroy_node()
    context.shutdown()
    assert [
        each.matches(f"{namespace.rstrip('/')}/driver") for each in sorted(_sections(path), key=lambda s: list(s.tree))
    ] == expected


def test_the_narrower_section_wins_wherever_it_stands(tmp_path):
    text = "/a/driver: {ros__parameters: {laps: 3}}\n/a/**: {ros__parameters: {laps: 2}}\n" + TASK + "    laps: 1\n"
    recipients = ("a", "driver"), ("a", "planner"), ("b", "driver")
    assert [read(written(tmp_path, text), *each).laps for each in recipients] == [3, 2, 1]


def test_sections_that_give_the_nodes_different_tasks_are_refused(tmp_path):
    path = written(tmp_path, TASK + 'planner: {ros__parameters: {formula: "G !a"}}\n')
    with pytest.raises(InputError, match="formula: the trainer and the planner get different values"):
        load_task(path)
    assert load_task(path, namespace="other").formula == "F a"


def test_the_command_line_picks_a_robot_by_its_namespace(tmp_path, capsys):
    path = str(
        written(tmp_path, TASK.replace("/**", "/tb1/**") + TASK.replace("/**", "/tb2/**").replace("F a", "GF a"))
    )
    assert main(["check", path]) == 2
    assert "it has /tb1/**, /tb2/**. Give the robot's namespace" in capsys.readouterr().err
    assert main(["check", path, "--namespace=tb2"]) == 0
    output = capsys.readouterr().out
    assert "G F a" in output
    assert "Skipped:    /tb1/**" in output


def test_doubtful_yaml_in_another_nodes_section_is_not_ours_to_refuse(tmp_path):
    path = written(
        tmp_path, TASK + "amcl:\n  ros__parameters:\n    a: !!str 1\n    b: 1\n    b: 2\n    layout: x # y\n"
    )
    assert load_task(path).formula == "F a"


def test_merge_keys_and_unquoted_rows_are_read(tmp_path):
    assert load_task(CASES / "block_style.yaml").world.cells == 6
    signals = read(
        written(tmp_path, TASK + "    signals: {x: &x {timeout: 2, latched: true}, y: {<<: *x, timeout: 3}}\n")
    ).signals
    assert signals["y"].latched
    assert signals["y"].timeout == 3


@pytest.mark.parametrize("row", [". . # .", "# . ."])
def test_an_unquoted_row_with_an_obstacle_is_refused(tmp_path, row):
    text = (CASES / "block_style.yaml").read_text().replace(". . .", row)
    with pytest.raises(InputError, match="line 7: layout: YAML reads # in a row as a comment"):
        load_task(written(tmp_path, text))


@pytest.mark.parametrize("folder", ["$(find-pkg-share ltl_rl_planner)", "package://ltl_rl_planner", "$(env MAPS)"])
def test_a_package_is_found(tmp_path, monkeypatch, folder):
    monkeypatch.setenv("MAPS", str(PACKAGED.parent))
    text = (CASES / "findpkg.yaml").read_text().replace("$(find-pkg-share ltl_rl_planner)", folder)
    found = load_task(written(tmp_path, text), {"world.cell_size": 0.5})
    assert found.world.floor_fingerprint == load_task("warehouse", {"world.cell_size": 0.5}).world.floor_fingerprint


def test_a_users_own_package_is_found_and_a_missing_one_is_named(tmp_path, monkeypatch):
    pytest.importorskip("ament_index_python", reason="ROS 2 is not installed")
    (index := tmp_path / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (index / "mine").touch()
    (tmp_path / "share/mine").mkdir()
    written(tmp_path / "share/mine", TASK)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    assert load_task("package://mine/task.yaml").formula == "F a"
    with pytest.raises(InputError, match="the ROS package 'yours' is not found"):
        load_task("package://yours/task.yaml")


def test_a_narrower_section_can_replace_one_of_two_keys_or_unset_one(tmp_path):
    text = TASK + "    laps: 2\n/r2/**: {ros__parameters: {world.start_position: [0.7, 0.2], laps: null}}\n"
    settings = read(written(tmp_path, text), "r2", "planner")
    assert settings.world.start_cell is None
    assert settings.laps is None


def test_files_that_were_joined_repeat_their_sections(tmp_path):
    text = TASK + "amcl: {ros__parameters: {a: 1}}\n" * 2 + "/**: {ros__parameters: {laps: 4}}\n"
    assert read(written(tmp_path, text)).laps == 4


def test_the_simulated_bases_section_never_reaches_a_real_driver(tmp_path):
    path = written(tmp_path, TASK + "base_simulator: {ros__parameters: {robot.max_speed: 2.0}}\n")
    assert read(path, "/", "driver").robot.max_speed == 0.2


def test_unquoted_rows_in_brackets_are_refused_since_one_could_vanish(tmp_path):
    with pytest.raises(InputError, match="Put double quotes round each row"):
        read(written(tmp_path, TASK.replace('[". a"]', "[\n      . a,\n      # .,\n      . .]")))
