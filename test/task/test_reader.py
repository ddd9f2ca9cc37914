import pytest
from testkit.tasks import make_task

from ltl_rl_planner import InputError, load_task
from ltl_rl_planner.task.site import load_site

CLEAN = """\
/**:
  ros__parameters:
    formula: "!lane U dock"
    world:
      layout:
        - ". lane dock"
        - ". .    ."
      start_cell: [0, 0]
      execution_probability: 0.9
"""


def load(tmp_path, text):
    path = tmp_path / "my tâsk.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_task(path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(". lane dock", ".\tlane\tdock "),
        CLEAN.replace("0.9", "9e-1"),
        CLEAN.replace("0.9", '"0.9"'),
        CLEAN.replace("/**", "planner"),
        CLEAN.replace("[0, 0]", "[0.0, 0]"),
        CLEAN + "      slip: Others\n      can_stay: True\n      cell_size: 0.50\n",
        CLEAN + "    regions:\n    use_sim_time: false\n",
        CLEAN.replace("      execution_p", "    world.execution_p"),
        CLEAN.replace("layout:", "layout: |")
        .replace('- "', "")
        .replace('dock"\n        .', "dock\n        .")
        .replace('."', "."),
        f"---\n# A comment\n{CLEAN}...\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_task(tmp_path, text):
    assert load(tmp_path, text).fingerprint == load(tmp_path, CLEAN).fingerprint


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"!lane U dock"', "!lane U dock", "formula: .*quotes"),
        ('"!lane U dock"', "! lane U dock", "formula: .*quotes"),
        ('"!lane U dock"', "[]<>dock", "formula: .*quotes"),
        ('"!lane U dock"', '""', "give either `formula`"),
        ("execution_", "exection_", "world.exection_probability: .*Did you mean 'execution_probability'"),
        ("      execution_", "    execution_", "belongs at world.execution_probability"),
        ("0.9\n", "0.9\n      execution_probability: 0.8\n", "execution_probability: give each key once"),
        ("0.9\n", "0.9\n    world.execution_probability: 0.8\n", "given twice"),
        ("0.9\n", "0.9\n    robot: {pose_topic: pose}\n", "robot.pose_topic: the nodes use 'pose'"),
        ("0.9\n", "0.9\n    robot: {cmd_vel_topic: /tb-1/cmd_vel}\n", "cannot be a ROS topic"),
        ("0.9\n", "0.9\n    robot: {record: false}\n", "robot.record: name a file that ends in .npz"),
        (
            "0.9\n",
            "0.9\n    learner: sgd\n    training.printed.enabled: true\n",
            "a form of `learner: reduced_variance`",
        ),
        ('"!lane U dock"', "“F dock”", "formula: quotes make one label of 'F dock'"),
        ("0.9", "70", "world.execution_probability: .*less than or equal to 1"),
        ("0.9", "0,9", "world.execution_probability: .*number"),
        ("0.9", ".nan", "world.execution_probability: .*number"),
        (". .    .", ". .", "world.layout: row 1 has 2 cells"),
        (". .    .", ". ? .", "world.layout: '\\?' in row 1"),
        ('". .    ."', ". . #", "layout: .*comment"),
        (". lane dock", "# lane dock", r"world.start_cell: \[0, 0\] is on an obstacle"),
        ("[0, 0]", "[-1, 0]", "world.start_cell: .*off the grid"),
        ("[0, 0]", "[0]", "world.start_cell: .*too few"),
        ("  ros__parameters:\n", "", "outside `ros__parameters`"),
        ("    formula", "\tformula", "not tabs"),
        ("[0, 0]", "[" * 40 + "]" * 40, "nested deeper than the limit"),
        ("/**", "#" * 2**22 + "\n/**", "limit of 4 MB"),
        (CLEAN, "", "it is empty"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_file_is_refused_naming_the_file_the_key_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"my tâsk\.yaml: .*{message}"):
        load(tmp_path, CLEAN.replace(old, new))


def test_numbers_and_names_that_yaml_would_mistype_keep_their_meaning(tmp_path):
    text = CLEAN.replace("!lane U dock", "F on & F N & F y") + "      cell_size: 1\n    regions:\n"
    text += "".join(f"      {name}: {{polygon: [0, 0, 2, 0, 1.5, 1e-3]}}\n" for name in ("on", "N", "y"))
    regions = load(tmp_path, text).world.regions
    assert [regions[name].tolist() for name in ("on", "N", "y")] == [[False] * 3 + [True, True, False]] * 3


@pytest.mark.parametrize(
    ("formula", "layout", "message"),
    [
        ("F a & G !a", [". a"], "contradicts itself"),
        ("F a", [". # a"], "cannot get from the start to 'a'"),
        ("F a & G !c", ["c . a"], r"the start \[0, 0\], where c holds, already violates it"),
        ("F a & G !c", [". c a"], "cannot get to 'a' without violating it"),
        ("GF a & GF b", [". a*", "b* #"], "cannot all be met"),
    ],
)
def test_an_impossible_task_is_refused_with_the_reason_unless_it_is_soft(tmp_path, formula, layout, message):
    with pytest.raises(InputError, match=f"formula: .*{message}.*soft: true"):
        make_task(tmp_path, formula, layout)
    assert make_task(tmp_path, formula, layout, soft=True).settings.soft


def test_too_many_states_are_refused(tmp_path):
    with pytest.raises(InputError, match="limit is 5,000,000"):
        make_task(tmp_path, "true", [". " * 300] * 300, signals={f"s{bit}": {} for bit in range(6)})


def test_null_is_no_file_and_a_count_may_have_an_exponent(tmp_path):
    settings = load(tmp_path, CLEAN + "    robot: {record: ~}\n    training: {sample_budget: 2.5e6}\n").settings
    assert settings.robot.record == ""
    assert settings.training.sample_budget == 2_500_000


def test_an_override_replaces_the_key_that_it_stands_in_for():
    world = load_site(["warehouse"], {"world.start_cell": [9, 3]}).world
    assert world.describe(world.start) == "[9, 3]"


def test_the_template_spells_out_defaults_only():
    settings = load_task("template").settings
    world = settings.world.model_dump(include={"layout", "start_cell"})
    assert settings == type(settings)(formula=settings.formula, world=world)
