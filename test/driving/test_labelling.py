import math

import pytest
from helpers import write_task

from ltl_rl_planner.driving.labelling import Labelling
from ltl_rl_planner.driving.signals import Signal
from ltl_rl_planner.task.schema import SignalSettings
from ltl_rl_planner.task.site import load_site


@pytest.fixture
def labelling(tmp_path):
    labelling = Labelling(load_site([write_task(tmp_path, "F g", [". . g"], signals={"bell": {}})], {}))
    assert labelling.see(0.25, 0.25) + labelling.tick(0) == []  # The signal is not known yet.
    labelling.signals["bell"].set(False, 0)
    assert [letter.move for letter in labelling.tick(0)] == [0]
    return labelling


def test_many_poses_in_a_move_make_one_letter(labelling):
    labelling.command(0, "RIGHT", (), True, 0)
    letters = [letter for step in range(50) for letter in labelling.see(0.25 + step / 100, 0.25) + labelling.tick(step)]
    assert [(letter.move, letter.place) for letter in letters] == [(1, (0, 1))]


@pytest.mark.parametrize("action", ["STAY", "UP"])
def test_standing_ends_a_move_after_the_set_time(labelling, action):
    for now in 10, 10.5:
        labelling.command(0, action, (), True, now)
    assert [len(labelling.tick(now)) for now in (10.9, 11.1, 13)] == [0, 1, 0]


def test_a_blocked_move_ends_once(labelling):
    labelling.command(0, "RIGHT", (), True, 0)
    assert [len(labelling.blocked(0)) for _ in range(2)] == [1, 0]


def test_a_pulse_is_held_for_the_next_letter(labelling):
    labelling.command(0, "RIGHT", (), True, 0)
    for value in True, False:
        labelling.signals["bell"].set(value, 1)
    assert labelling.tick(1) == []
    assert [letter.labels for x in (0.75, 1.25) for letter in labelling.see(x, 0.25)] == [{"bell"}, {"g"}]


def test_commanded_moves_are_recorded_and_pushes_are_not(labelling):
    labelling.command(0, "RIGHT", (), True, 0)
    labelling.see(0.75, 0.25)
    labelling.command(1, "HALT", (), True, 1)
    labelling.see(1.25, 0.25)
    experience = labelling.take_experience()
    assert (experience.move.tolist(), experience.next_cell.tolist(), experience.samples) == ([1], [1], 1)


def test_a_battery_is_low_until_it_is_charged():
    signal, told = Signal("low", SignalSettings(type="battery")), []
    for charge in 0.5, 0.19, 0.21, 0.79, 0.81, 0.5:
        signal.set_charge(charge, 0)
        told.append(signal.tell())
    assert told == [False, True, True, True, False, False]


def test_a_battery_in_percent_or_of_nan_is_never_taken_for_full():
    signal = Signal("low", SignalSettings(type="battery"))
    signal.set_charge(math.nan, 0)
    assert "not been heard" in signal.fault(0)
    signal.set_charge(15.0, 0)
    assert "full_scale" in signal.fault(0)
    scaled = Signal("low", SignalSettings(type="battery", full_scale=100))
    scaled.set_charge(15.0, 0)
    assert (scaled.tell(), scaled.fault(0), scaled.fault(61)) == (True, "", "the signal 'low' is stale")


@pytest.mark.parametrize(("begun", "letters"), [(False, 1), (True, 0)])
def test_a_signal_makes_a_letter_of_its_own_only_before_the_automaton_begins(labelling, begun, letters):
    labelling.command(0, "HALT", (), begun, 0)
    labelling.signals["bell"].set(True, 1)
    assert len(labelling.tick(1)) == letters
