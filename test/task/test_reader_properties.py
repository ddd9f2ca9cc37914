"""Seeded random settings, written in every style that YAML and ROS allow, and seeded damage."""

import random

import yaml

from ltl_rl_planner import InputError
from ltl_rl_planner.task.params_file import Recipient
from ltl_rl_planner.task.reader import PACKAGED, read_settings
from ltl_rl_planner.task.site import load_site

NAMES = ["on", "No", "y", "null", "e5", "küche", "true_north"]


def random_values(draw):
    """By dotted key, as the settings must hold them."""
    name, signal = draw.sample(NAMES, 2)
    optional = {
        "objective": draw.choice(["safest", "paper"]),
        "soft": draw.random() < 0.5,
        "laps": draw.randrange(100),
        "world.cell_size": draw.choice([1, 0.25, 1e-3]),
        "world.execution_probability": draw.uniform(0.01, 1),
        "world.slip": draw.choice(["others", "sideways"]),
        f"regions.{name}.polygon": [draw.choice([0, 2, -1.5, 1e-7]) for _ in range(6)],
        f"signals.{signal}.clears_at": name,
        f"signals.{signal}.latched": draw.random() < 0.5,
        "training.hidden_units": [draw.randrange(8, 99), 300],
        "training.printed.primal_step": 10.0 ** -draw.randrange(12),
        "robot.cmd_vel_topic": draw.choice(["/tb1/cmd_vel", "off"]),
    }
    values = {
        "formula": draw.choice([f"!{name} U b", "[]<>a && []!b", "true", "a: #b", "◇ küche", "F a & " * 30 + "1"]),
        "world.layout": [". # a,b*", f"# {name} ."],
        "world.start_cell": [draw.randrange(2), 0],
    }
    return values | dict(draw.sample(sorted(optional.items()), draw.randrange(len(optional))))


class Row(str):
    pass


class Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


Dumper.add_representer(Row, lambda dumper, row: dumper.represent_scalar("tag:yaml.org,2002:str", row, '"'))


def as_a_file(draw, values):
    """Each key nested to any depth, and under any node's name."""
    tree = {}
    for key, value in draw.sample(sorted(values.items()), len(values)):
        branch = tree.setdefault(draw.choice(["/**", "/*/planner", "/tb1/trainer"]), {}).setdefault(
            "ros__parameters", {}
        )
        parts = key.split(".")
        for _ in range(draw.randrange(len(parts))):
            branch = branch.setdefault(parts.pop(0), {})
        if key == "world.layout":
            value = list(map(Row, value))
        elif key in ("objective", "world.slip"):
            value = draw.choice([str.upper, str.title, str])(value)
        elif isinstance(value, bool):
            value = draw.choice([["false", "False", "no", "OFF"], ["true", "True", "Yes", "on"]][value])
        branch[".".join(parts)] = value
    text = yaml.dump(
        tree,
        Dumper=Dumper,
        sort_keys=False,
        default_flow_style=draw.choice([True, False, None]),
        indent=draw.choice([2, 4]),
        width=draw.choice([30, 200]),
        allow_unicode=draw.random() < 0.5,
        explicit_start=draw.random() < 0.5,
        line_break=draw.choice(["\n", "\r\n"]),
    )
    return text.encode(draw.choice(["utf-8", "utf-8-sig", "utf-16"]))


def test_settings_read_back_however_they_are_written(tmp_path):
    draw, path = random.Random(0), tmp_path / "task.yaml"
    for _ in range(300):
        values = random_values(draw)
        path.write_bytes(as_a_file(draw, values))
        settings = read_settings([path], {}, Recipient("tb1"))[0].model_dump(mode="json")
        for key, value in values.items():
            read = settings
            for part in key.split("."):
                read = read[part]
            assert read == value, path.read_bytes()


def test_no_damage_to_a_file_gives_anything_but_a_task_or_a_refusal(tmp_path):
    draw, path, refusals = random.Random(0), tmp_path / "task.yaml", []
    lines = (PACKAGED / "template.yaml").read_bytes().splitlines()
    clean = b"\n".join(line.split(b"  # ")[0] for line in lines)
    clean += b"\n    regions: {mat: {polygon: [0, 0, 1, 0, 1, 1]}}\n    signals:\n      low: {clears_at: mat}\n"
    for _ in range(1000):
        text = bytearray(clean)
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(text))
            text[at : at + draw.randrange(3)] = bytes([draw.choice(b":-[]{}\"'#!&*?|>,. \n\t09ea\\\xff\0")])
        path.write_bytes(text)
        try:
            load_site([path], {})
        except InputError as error:
            refusals.append(str(error))
    assert 500 < len(refusals) < 1000
    assert all(refusal.startswith(str(path)) for refusal in refusals)
