import math

import pytest
from testkit.tasks import write_task

from ltl_rl_planner.driving.labelling import Labelling
from ltl_rl_planner.driving.lookahead import Guard
from ltl_rl_planner.driving.signals import Signal
from ltl_rl_planner.task.schema import SignalSettings
from ltl_rl_planner.task.site import load_site

UNGUARDED = Guard([], [])


@pytest.fixture
def labelling(tmp_path):
    site = load_site([write_task(tmp_path, "F g", [". . g"], signals={"bell": {}}, robot={"max_speed": 0.5})], {})
    labelling = Labelling(site, site.settings.robot)
    assert labelling.see(0.25, 0.25, 0) + labelling.tick(0) == []  # The signal is not known yet.
    labelling.signals["bell"].set(False, 0)
    assert [observation.sequence for observation in labelling.tick(0)] == [0]
    return labelling


def test_many_poses_in_a_move_make_one_observation(labelling):
    labelling.command(0, "RIGHT", UNGUARDED, True, 0)
    observations = [
        observation
        for step in range(50)
        for observation in labelling.see(0.25 + step / 100, 0.25, step) + labelling.tick(step)
    ]
    assert [(observation.sequence, observation.place) for observation in observations] == [(1, (0, 1))]


@pytest.mark.parametrize("action", ["STAY", "UP"])
def test_standing_ends_a_move_after_the_set_time(labelling, action):
    for now in 10, 10.5:
        labelling.command(0, action, UNGUARDED, True, now)
    assert [len(labelling.tick(now)) for now in (10.9, 11.1, 13)] == [0, 1, 0]


def test_a_blocked_move_ends_once(labelling):
    labelling.command(0, "RIGHT", UNGUARDED, True, 0)
    assert [len(labelling.blocked(0)) for _ in range(2)] == [1, 0]


def test_a_pulse_is_held_for_the_next_observation(labelling):
    labelling.command(0, "RIGHT", UNGUARDED, True, 0)
    for value in True, False:
        labelling.signals["bell"].set(value, 1)
    assert labelling.tick(1) == []
    assert [observation.labels for x in (0.75, 1.25) for observation in labelling.see(x, 0.25, x)] == [{"bell"}, {"g"}]


def test_commanded_moves_are_recorded_and_pushes_are_not(labelling):
    labelling.command(0, "RIGHT", UNGUARDED, True, 0)
    labelling.see(0.75, 0.25, 0.5)
    labelling.command(1, "HALT", UNGUARDED, True, 1)
    labelling.see(1.25, 0.25, 1)
    experience = labelling.take_experience()
    assert experience.state_action.tolist() == [1]
    assert experience.next_cell.tolist() == [1]
    assert experience.samples == 1


def test_a_battery_is_low_until_it_is_charged():
    signal, told = Signal("low", SignalSettings(type="battery")), []
    for charge in 0.5, 0.19, 0.21, 0.79, 0.81, 0.5:
        signal.set_charge(charge, 0)
        told.append(signal.tell())
    assert told == [False, True, True, True, False, False]


@pytest.mark.parametrize("keys", [{}, {"full_scale": 100}])
def test_a_battery_in_percent_is_full_past_100_and_never_taken_for_full_when_low(keys):
    signal, told = Signal("low", SignalSettings(type="battery", **keys)), []
    for percentage in 116.7, 15.0, 0.9, -3.0, 116.7:
        signal.set_charge(percentage, 0)
        assert signal.fault(0) is None
        told.append(signal.tell())
    assert told == [False, True, True, True, False]
    assert signal.fault(61).text == "the signal 'low' is stale"


def test_a_battery_of_nan_or_past_its_scale_is_a_fault():
    signal = Signal("low", SignalSettings(type="battery", full_scale=1))
    signal.set_charge(math.nan, 0)
    assert "not been heard" in signal.fault(0).text
    signal.set_charge(15.0, 0)
    assert "full_scale" in signal.fault(0).text


def test_a_guarded_signal_ends_the_move_at_once_and_is_no_slip(labelling):
    labelling.command(0, "RIGHT", Guard([], [1]), True, 0)
    for value in True, False:
        labelling.signals["bell"].set(value, 0)
    assert [(each.place, each.labels) for each in labelling.tick(0)] == [((0, 0), {"bell"})]
    assert labelling.take_experience().samples == 0


def test_a_jump_is_a_fault_and_enters_only_the_cell_that_it_lands_in(labelling):
    assert labelling.see(1.25, 0.25, 0.1) == []
    assert labelling.fault(0).text == "the pose jumped by 1.0 m"
    later = [each for tick in range(2, 20) for each in labelling.see(1.25, 0.25, tick / 10)]
    assert [(each.place, each.jumped) for each in later] == [((0, 2), True)]
    assert labelling.fault(0) is None


@pytest.mark.parametrize(("begun", "observations"), [(False, 1), (True, 0)])
def test_a_signal_makes_an_observation_of_its_own_only_before_the_automaton_begins(labelling, begun, observations):
    labelling.command(0, "HALT", UNGUARDED, begun, 0)
    labelling.signals["bell"].set(True, 1)
    assert len(labelling.tick(1)) == observations
