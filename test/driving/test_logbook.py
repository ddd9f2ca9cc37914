import os

from ltl_rl_planner.driving.logbook import Logbook
from ltl_rl_planner.driving.reasons import Cause
from ltl_rl_planner.driving.restarts import RestartRecord

VIOLATION = RestartRecord("violated", "it violated the task at [1, 0]; call `reset`")


def test_the_released_logbook_is_read(tmp_path):
    (path := tmp_path / "planner.txt").write_text("violated: it violated the task at [1, 0]; call `reset`\n")
    assert Logbook(path).take_over() == VIOLATION


def test_a_record_needs_no_new_room_on_the_disk(tmp_path):
    logbook = Logbook(path := tmp_path / "planner.txt")
    assert logbook.take_over() is None
    assert logbook.commit(RestartRecord("fault", "x")) is None
    before = os.stat(path)
    assert logbook.commit(VIOLATION) is None
    assert os.stat(path).st_ino == before.st_ino
    assert os.stat(path).st_size == before.st_size


def test_a_second_planner_leaves_it_alone_and_then_learns_what_the_first_left(tmp_path):
    first, second = Logbook(tmp_path / "planner.txt"), Logbook(tmp_path / "planner.txt")
    first.take_over()
    assert second.take_over() is None
    first.note(VIOLATION)
    assert second.commit(RestartRecord("waiting", "x")).cause is Cause.NODE_DUPLICATED
    first.close()
    assert second.take_over() == VIOLATION
