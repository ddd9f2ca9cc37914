"""Tasks for tests: small ones written in place, and seeded random ones."""

import json
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from ltl_rl_planner import InputError, load_task
from ltl_rl_planner.analysis.metrics import measure
from ltl_rl_planner.planning.objectives import plan


def write_task(folder, formula, layout, start=(0, 0), world=(), **keys):
    """A task file. JSON is YAML, with every string quoted."""
    world = {"layout": layout, "start_cell": list(start), **dict(world)}
    path = Path(folder) / "task.yaml"
    keys = {"formula": formula, "learner": "model_based", "world": world, **keys}
    path.write_text(json.dumps({"/**": {"ros__parameters": keys}}, indent=1, ensure_ascii=False), "utf-8")
    return path


def make_task(folder, *arguments, **keys):
    return load_task(write_task(folder, *arguments, **keys))


def write_map(folder, pixels, name="map", suffix="png", **keys):
    Image.fromarray(np.asarray(pixels, getattr(pixels, "dtype", np.uint8))).save(folder / f"{name}.{suffix}")
    keys = {"resolution": 0.1, "origin": [0, 0, 0], "negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196} | keys
    (folder / f"{name}.yaml").write_text(yaml.safe_dump({"image": f"{name}.{suffix}", **keys}))
    return folder / f"{name}.yaml"


def box(left, bottom, right, top):
    return {"polygon": [left, bottom, right, bottom, right, top, left, top]}


_PATTERNS = [
    "F a & G !h",
    "!h U (a & X(!h U b))",
    "F(a & F b) & G !h",
    "GF a & G !h",
    "(FG a | FG b) & G !h",
    "(!b U a) & F b & G !h",
    "G(a -> F b) & F a & G !h",
    "(F a & F b | FG c) & G !h",
    "G(c -> X !h) & FG a",
]
_SEVERAL_PAIRS = [
    "(FG a | (GF b & FG !c)) & G !h",
    "(GF a -> GF b) & GF(a | c) & G !h",
    "((FG !a & GF b) | (FG !b & GF a)) & G !h",
    "(FG a | GF b) & G !h",
    "(GF a | FG b) & F c & G !h",
    "(GF c -> GF a) & (GF c | FG b) & F(a | b) & G !h",
]


def random_task(folder, seed, **keys):
    """A grid with hazards and traps, so that the optimum is often far from 0 and 1, and a formula on it."""
    random = np.random.default_rng(seed)
    while True:
        rows, columns = random.integers(3, 8, 2)
        tokens = [".", "#", "h", "h*", "a", "a*", "b", "b*", "c", "c*", "a,b*"]
        weights = np.array([52, 7, 7, 9, 5, 5, 5, 4, 4, 1, 1])
        grid = random.choice(tokens, (rows, columns), p=weights / weights.sum())
        start = [int(random.integers(rows)), int(random.integers(columns))]
        grid[tuple(start)] = "."
        formula = random.choice(_SEVERAL_PAIRS if random.random() < 0.35 else _PATTERNS)
        if random.random() < 0.3:
            formula = f"({formula}) {random.choice(['&', '|'])} {random_formula(random, 3, 'abc')}"
        world = {
            "execution_probability": float(random.choice([1 / 3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97])),
            "slip": str(random.choice(["others", "sideways"])),
            "can_stay": bool(random.random() < 0.5),
        }
        try:
            task = make_task(folder, str(formula), [" ".join(row) for row in grid], start, world, **keys)
        except InputError:  # A label is missing from the grid, or the task is impossible on it.
            continue
        optimum = plan(task.true_product, "safest", task.prices).actions
        if (
            0.05 < measure(task.true_product, optimum, task.prices).satisfaction_probability < 0.95
            or random.random() < 0.4
        ):
            return task


def random_formula(random, depth, names):
    if depth == 0 or random.random() < 0.15:
        return str(random.choice(list(names)))
    operator = random.choice(["!", "F", "G", "X", "G F", "F G", "&", "|", "U", "&", "|"])
    if operator in "&|U":
        return f"({random_formula(random, depth - 1, names)} {operator} {random_formula(random, depth - 1, names)})"
    return f"({operator} {random_formula(random, depth - 1, names)})"


def large_task(folder, seed, side=50, **world):
    """A floor that is large enough for pooling and the iterative solver, with walls, and hazards that are traps."""
    random = np.random.default_rng(seed)
    grid = random.choice([".", "#", "h*"], (side, side), p=[0.89, 0.1, 0.01]).astype(object)
    grid[:3, :3] = grid[-3:, :3] = grid[-3:, -3:] = "."
    grid[-1, 0], grid[-1, -1] = "a", "b"
    return make_task(folder, "F(a & F b) & G !h", [" ".join(row) for row in grid], (0, 0), world)


_JOBS = [
    "F[0:{n}s](load & F[0:{m}s] b)",
    "F(load & F[0:{n}s] b)",
    "F[0:{n}s] a & F load",
    "F(load & F b) & G(load -> G[0:{m}s] !a)",
    "(!b U load) & F[0:{n}s] b",
    "F[0:{n}s](load | (load_failed & F[0:{m}s] b))",
    "F G[0:{m}s] b & F[0:{n}s] load",
    "F[0:{n}s] rest & F[0:{n}s] b",
    "F load & G(shut -> F[0:{m}s] !a) & F[0:{n}s] b",
]


def random_job(folder, seed):
    """A task with an action that can fail, a wait, a door, slow and slippery floor, and deadlines. A step is 1 s."""
    random = np.random.default_rng(seed)
    while True:
        grid = np.full(12, ".", object)
        grid[random.choice(np.arange(1, 12), 6, replace=False)] = "a", "b", "h", "door", "ice", "rug"
        formula = random.choice(_JOBS).format(n=random.integers(7, 13), m=random.integers(2, 6))
        regions = {
            "door": {"shut_by": "shut"},
            "ice": {"execution_probability": 0.4},
            "rug": {"max_speed": float(random.choice([0.2, 0.25, 0.4]))},
        }
        load = {
            "at": "a",
            "service": "load",
            "duration": int(random.integers(1, 4)),
            "retries": int(random.integers(3)),
        }
        try:
            return make_task(
                folder,
                f"{formula} & G !h",
                [" ".join(row) for row in grid.reshape(3, 4)],
                world={"execution_probability": float(random.choice([0.8, 0.95]))},
                robot={"max_speed": 0.5},
                regions=regions,
                signals={"shut": {"on_probability": 0.2, "off_probability": 0.4}},
                actions={
                    "load": load | {"success_probability": 0.7},
                    "rest": {"at": "a", "until": "shut", "timeout": 4},
                },
            )
        except InputError:  # The deadline is too short for this grid.
            continue
