"""Input past each limit in docs/task-file.md is refused by name, in under 1 GB."""

import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from testkit.tasks import write_map, write_task

from ltl_rl_planner import InputError, load_task, train

ROW = [". a"]
GOALS = [f"g{number}" for number in range(63)]


def text_file(folder, text):
    (folder / "task.yaml").write_text(text)
    return [folder / "task.yaml"]


def on_map(folder, pixels, keys=(), **world):
    write_map(folder, pixels, resolution=0.05)
    world = {"map": "map.yaml", "layout": [], "start_cell": [5, 5]} | world
    return [write_task(folder, "true", [], world=world, **dict(keys))]


def floor(side, labels):
    return [" ".join([*labels, *"." * (side - len(labels))]), *[". " * side] * (side - 1)]


def in_order(goals):
    return " & ".join(f"F({goal}" for goal in goals) + ")" * len(goals)


def too_many_pixels(folder):
    arguments = on_map(folder, [[254]])
    Image.new("1", (7100, 7100)).save(folder / "map.png")
    return arguments


def largest_map(folder, cell_size):
    arguments = on_map(folder, [[254]], cell_size=cell_size)
    Image.new("RGBA", (7000, 7000), "white").save(folder / "map.png", compress_level=1)
    return arguments


def speckled_mask(folder):
    write_map(folder, np.tile(np.array([0, 254], np.uint8), (1000, 501)), "mask")
    return on_map(folder, np.full((100, 100), 254, np.uint8), {"regions": {"lane": {"mask": "mask.yaml"}}})


def large_automaton(folder):
    (folder / "task.hoa").write_text("HOA: v1\n" + "/* */\n" * 800_000)
    return [write_task(folder, "", ROW, automaton="task.hoa")]


def swelling_file(folder):
    with zipfile.ZipFile(folder / "moves.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("move.npy", b"")
        archive.getinfo("move.npy").file_size = 2**31
    return ["case1", "--experience", folder / "moves.npz"]


def large_foreign_file(folder):
    with (folder / "run.bag").open("wb") as stream:
        stream.truncate(2**31)
    return ["case1", "--experience", folder / "run.bag"]


LIMITS = {
    "file size": (lambda folder: text_file(folder, "# comment\n" * 500_000), "limit of 4 MB"),
    "automaton's file size": (large_automaton, "task.hoa: it is larger than the limit of 4 MB"),
    "nesting": (lambda folder: text_file(folder, "a: " + "[" * 2_000_000), "deeper than the limit of 16"),
    "aliases": (
        lambda folder: text_file(
            folder, "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))
        ),
        "aliases expand to more than the limit of 4 MB",
    ),
    "formula's length": (lambda folder: [write_task(folder, "F a & " * 2000 + "a", ROW)], "limit of 10,000 characters"),
    "propositions": (
        lambda folder: [write_task(folder, f"F({' | '.join(GOALS)})", [" ".join(GOALS)])],
        "62 propositions",
    ),
    "automaton's states": (
        lambda folder: [write_task(folder, "G(g0 -> " + "X " * 13 + "g1)", [" ".join(GOALS)])],
        "limit of 5,000 states",
    ),
    "automaton's processor time": (
        lambda folder: [
            write_task(folder, " & ".join(f"F {goal}" for goal in GOALS[:30]) + " | G g0", [" ".join(GOALS)])
        ],
        "limit of 8 s of processor time",
    ),
    "pixels": (too_many_pixels, "limit of 50,000,000 pixels"),
    "cells": (lambda folder: largest_map(folder, 0.05), "49,000,000 cells, and the limit is 5,000,000"),
    "states of a map": (
        lambda folder: [*largest_map(folder, 0.2), "--set", "signals.bell.type=bool"],
        "states, and the limit is 5,000,000",
    ),
    "states of a layout": (
        lambda folder: [write_task(folder, "true", floor(1400, GOALS), signals={"s": {}, "t": {}})],
        "7,840,000 states, and the limit is 5,000,000",
    ),
    "radius": (lambda folder: on_map(folder, [[254]], robot_radius=22), "robot_radius: it should be less than"),
    "mask": (speckled_mask, "regions.lane: the mask has more than the limit of 500,000 runs"),
    "regions": (
        lambda folder: [write_task(folder, "true", [" ".join(f"c{n}" for n in range(400_000))])],
        "400,000 regions, and the limit is 500",
    ),
    "signals": (lambda folder: [write_task(folder, "F a", ROW, signals={name: {} for name in GOALS[:7]})], "at most 6"),
    "pairs": (
        lambda folder: [
            write_task(folder, " & ".join(f"F {goal}" for goal in GOALS[:6]), floor(707, GOALS), objective="paper")
        ],
        "pairs of world and automaton state, and the limit is 30,000,000",
    ),
    "transitions, at one for each move": (
        lambda folder: [write_task(folder, in_order(GOALS[:45]), floor(707, GOALS))],
        "transitions or more, and the limit is 100,000,000",
    ),
    "transitions": (
        lambda folder: [write_task(folder, in_order(GOALS[:11]), floor(707, GOALS))],
        "transitions, and the limit is 100,000,000",
    ),
    "a saved file": (swelling_file, "moves.npz: unpacking would enlarge it by more than the limit of 1 GB"),
    "a large file of another kind": (large_foreign_file, "run.bag: not a saved experience"),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_input_past_a_limit_is_refused_in_under_a_gigabyte(tmp_path, limit):
    arguments, message = LIMITS[limit]
    # A process's peak counts that of the one it was forked from, so a small one stands between.
    program = (
        "import resource, subprocess, sys; code = subprocess.call([sys.executable, *sys.argv[1:]]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(code)"
    )
    command = "-m", "ltl_rl_planner.cli", "train", *arguments(tmp_path), "--out", tmp_path / "out"
    ended = subprocess.run([sys.executable, "-c", program, *command], capture_output=True, text=True)
    assert ended.returncode == 2, ended.stderr
    assert message in ended.stderr, ended.stderr
    assert 1024 * int(ended.stdout.split()[-1]) < 10**9


def test_a_network_that_memory_cannot_hold_is_refused_before_it_is_built(monkeypatch):
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 2**18, "SC_PAGE_SIZE": 4096}.get)
    with pytest.raises(InputError, match=r"learner: .* takes 0\.9 GB.*half of this device's 1\.1 GB.*model_based"):
        train(load_task("case1", {"training.hidden_units": [4096, 4096], "training.device": "cpu"}))


def test_time_that_spot_spends_waiting_for_the_processor_does_not_count():
    program = "from ltl_rl_planner.logic import translate as t; t.LIMITS['seconds'] = 2; t.translate('F a', 'a')"
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        listing = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        while not (spot := listing.read_text()):
            assert process.poll() is None
        os.kill(int(spot), signal.SIGSTOP)
        time.sleep(2.5)
        os.kill(int(spot), signal.SIGCONT)
    assert process.returncode == 0
