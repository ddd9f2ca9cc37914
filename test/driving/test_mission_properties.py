"""Seeded random events, restarts and disk failures against the state machine. The judge knows only the layout."""

import random

import pytest
from testkit.tasks import write_task

from ltl_rl_planner import load_task, train
from ltl_rl_planner.driving.mission import Mission
from ltl_rl_planner.driving.observation import Observation
from ltl_rl_planner.driving.reasons import Cause, Reason
from ltl_rl_planner.driving.states import State
from ltl_rl_planner.task.site import load_site

ROWS = [["a", ".", "b"], [".", "h", "."]]
GOALS = {"F a & G !h": {"a"}, "F(a & F b) & G !h": {"a", "b"}, "GF a & GF b & G !h": {"a", "b"}}
FAULT, GAP = Reason(Cause.SIGNAL_LOST, "the signal is stale"), Reason(Cause.POSE_STALE, "the pose is stale")


class Run:
    def __init__(self, site, policies, draw):
        self.site, self.policies, self.draw = site, policies, draw
        self.disk, self.disk_full, self.sequence, self.place = None, False, 0, (0, 1)
        self.violation_seen = False  # By a planner that had begun, since the last reset.
        self.now, self.gap_since = 0, None
        self.launch()

    def launch(self):
        self.mission = Mission(self.site, laps=2, real=True, write_ahead=self.write, clock=lambda: self.now)
        self.gap_since = None
        if self.disk:
            self.mission.restore(self.disk)
        self.faults, self.may_move, self.begun, self.trusted = set(), False, False, False
        self.seen = self.seen if self.disk and self.disk.progress else set()

    def write(self, record):
        if not (self.disk_full and record and record.progress):  # Only the progress needs new room.
            self.disk = record
        return Reason(Cause.LOGBOOK_FAILED, "the disk is full") if self.disk_full else None

    def start(self):
        if self.mission.start():
            assert not self.faults
            assert not self.disk_full
            self.may_move = self.begun = self.trusted = True
            self.seen.add(ROWS[self.place[0]][self.place[1]])

    def pause(self):
        self.mission.pause()
        self.may_move = False

    def reset(self):
        self.mission.reset()
        self.may_move = self.begun = self.violation_seen = False
        self.seen = set()

    def move(self, jumped=False, lost=False):
        self.place = self.draw.choices([(0, 0), (0, 1), (0, 2), (1, 0), (1, 1)], [4, 3, 4, 2, 1])[0]
        self.sequence += 1 + lost
        label = ROWS[self.place[0]][self.place[1]]
        self.mission.observe(Observation(1, self.sequence, self.place, frozenset(label.strip(".")), jumped=jumped))
        self.trusted &= not jumped
        self.may_move &= not lost
        self.violation_seen |= self.begun and (label == "h" or lost)
        if self.begun and self.trusted:
            self.seen.add(label)

    def jump(self):
        self.move(jumped=True)

    def lose_a_move(self):
        self.move(lost=True)

    def repeat_an_old_move(self):
        if self.mission.observation:
            self.mission.observe(Observation(1, self.draw.randint(0, self.sequence), (0, 0), frozenset("a")))

    def fail(self):
        self.faults.add(source := self.draw.choice(["labeller", "driver"]))
        self.mission.report(source, FAULT)
        self.may_move = False

    def miss_poses(self):
        self.faults.add("poses")
        self.mission.report("poses", GAP)
        self.gap_since = self.now if self.gap_since is None else self.gap_since
        self.now += self.draw.choice([1, 1, 6])
        self.mission.report("poses", GAP)
        self.may_move &= self.now - self.gap_since < self.site.settings.robot.hold_timeout

    def recover(self):
        for source in [*self.faults, "logbook"]:
            self.mission.report(source, None)
        self.faults, self.gap_since = set(), None

    def offer(self):
        self.mission.offer(self.draw.choice(self.policies))

    def fill_or_free_the_disk(self):
        self.disk_full = not self.disk_full

    def restart(self):
        self.write(self.mission.restart_record(orderly=self.draw.random() < 0.5))
        self.launch()

    def check(self):
        mission, monitor = self.mission, self.mission.monitor
        if mission.action is not None:
            assert self.may_move, "it moves with no start since the last stop"
            assert not self.faults, "it moves while something is wrong"
            self.trusted = True  # It has gone on after a jump, which must itself have gained nothing.
            assert self.disk is not None, "it moves with no record on disk"
            assert self.disk.state == "fault" or self.disk.progress
        assert (mission.action is not None) == (mission.status.state == "running")
        if self.violation_seen:
            assert mission.status.state in ("violated", "fault"), "a violation was lost"
            assert "`reset`" in mission.status.text, "a violation was lost"
        if monitor and (monitor.laps or mission.state is State.DONE):
            goals = next(
                goals for each, goals in zip(self.policies, GOALS.values(), strict=True) if each is monitor.policy
            )
            assert goals <= self.seen, "a goal was credited unseen"


EVENTS = {
    Run.start: 8,
    Run.move: 14,
    Run.recover: 5,
    Run.offer: 3,
    Run.reset: 2,
    Run.jump: 2,
    Run.pause: 1,
    Run.fail: 1,
    Run.miss_poses: 1.5,
    Run.restart: 1,
    Run.repeat_an_old_move: 1,
    Run.fill_or_free_the_disk: 0.5,
    Run.lose_a_move: 0.3,
}


@pytest.mark.parametrize("seed", range(3))
def test_no_motion_unless_armed_no_lost_violation_and_no_goal_credited_unseen(tmp_path, seed):
    file = write_task(tmp_path, "F a & G !h", list(map(" ".join, ROWS)), (0, 1), {"execution_probability": 1})
    site, draw, states = load_site([file], {}), random.Random(seed), set()
    policies = [train(load_task(file, {"formula": formula})).policy for formula in GOALS]
    for _ in range(300):
        run = Run(site, policies, draw)
        for event in draw.choices(list(EVENTS), list(EVENTS.values()), k=60):
            event(run)
            run.write(run.mission.restart_record(orderly=False))
            run.check()
            states.add(run.mission.state)
    assert states == set(State) - {State.AUTOSTART}
