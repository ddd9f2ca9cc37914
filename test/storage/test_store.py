"""Folders that several trainings share, and what a kill leaves in them."""

import os
import subprocess
import sys
import time

import pytest

from ltl_rl_planner import InputError, load_task, train, train_many
from ltl_rl_planner.storage.locks import locked
from ltl_rl_planner.storage.store import in_use, prune


def test_a_second_training_into_a_folder_is_refused_and_the_first_is_saved(tmp_path):
    command = sys.executable, "-m", "ltl_rl_planner.cli", "train", "--out", tmp_path
    result = train(load_task("case1", {"learner": "model_based"}))
    with subprocess.Popen([*command, "case2"], stdout=subprocess.PIPE, text=True) as first:
        assert first.stdout.readline().startswith("Formula")
        with pytest.raises(InputError, match="another training is writing there"):
            result.save(tmp_path)
        second = subprocess.run([*command, "case1"], capture_output=True, text=True)
        assert "Saved" in first.stdout.read()
    assert second.returncode == 2
    assert "another training is writing there" in second.stderr
    assert "G F A" in (tmp_path / "summary.json").read_text()


def test_a_batch_needs_a_folder_for_each_task(tmp_path):
    with pytest.raises(InputError, match="a folder of its own"):
        train_many([load_task("case1")] * 2, folders=[tmp_path, tmp_path])


def test_the_next_save_removes_a_killed_writers_drafts_and_nothing_else(tmp_path):
    abandoned = ".policy.npz.7.tmp", ".checkpoint.npz.7.tmp", ".checkpoint.unfinished.abc.npz.7.tmp"
    kept = ".notes.txt.7.tmp", ".experience.npz.8.tmp"
    for name in *abandoned, *kept:
        (tmp_path / name).touch()
    with locked(tmp_path / kept[1]):
        train(load_task("case1", {"learner": "model_based"})).save(tmp_path)
    assert {path.name for path in tmp_path.glob(".*")} == set(kept)


def test_the_store_drops_its_oldest_entries_and_never_the_logbook_or_one_in_use(tmp_path):
    entries = [tmp_path / f"{number:020}-{0:020}" for number in range(5)]
    others = tmp_path / "planner-0.txt", tmp_path / "my-maps/map.pgm"
    with in_use(entries[0].mkdir() or entries[0]):
        for file in [*others, *(entry / "policy.npz" for entry in entries)]:
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(bytes(100_000))
        for age, entry in enumerate(reversed(entries), 1):
            for path in entry, *entry.iterdir():
                os.utime(path, (time.time() - 100 * age,) * 2)
        prune(str(tmp_path), megabytes=0.35)
        assert [entry.exists() for entry in entries] == [True, False, False, True, True]
        prune(str(tmp_path), megabytes=0.01)
    assert [entry.exists() for entry in entries] == [True, False, False, False, False]
    assert all(file.exists() for file in others)
