"""Whether the robot may move: a state machine (states.py) that commands, faults and the monitor drive."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..errors import InputError, suggest
from ..policy.table import Policy, Step
from ..task.reader import typed_formula
from ..task.site import Site
from .faults import MISCONFIGURED, Faults
from .monitor import Monitor, look_ahead
from .observation import Observation
from .reasons import WAITS, Cause, Reason
from .states import LATCHED, TRANSITIONS, UNSTARTED, Event, State
from .validation import validate_policy

# As in Status.msg.
WAITING, RUNNING, HOLDING, DONE, VIOLATED, FAULT = "waiting", "running", "holding", "done", "violated", "fault"
_DISARMED = Reason(Cause.DISARMED, "it is disarmed; call `start`")
_HARMLESS = Cause.DISARMED, Cause.PAUSED, Cause.INTERRUPTED
_DOUBTS = Cause.POSE_JUMPED, Cause.MOTION_MISMATCH  # After these, the pose may not be where the robot is.
_JUMPED = Reason(Cause.POSE_JUMPED, "the pose jumped; check it, and call `start`")


class Status(NamedTuple):
    state: str
    cause: Cause | None = None  # None while it runs.
    text: str = ""


class RestartRecord(NamedTuple):
    """The state that the next planner is to be in, and why."""

    state: str
    text: str


WriteAhead = Callable[[RestartRecord], Reason | None]  # It puts a record on disk, or says why it could not.


class Mission:
    """Every stop disarms it, and only `start` arms it again. After a violation, seen or possible, it needs `reset`.

    A hold is no stop: it stays armed, and stands until the cause has gone.
    """

    def __init__(
        self,
        site: Site,
        laps: int,
        real: bool,
        write_ahead: WriteAhead = lambda record: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`laps` is 0 for ever."""
        self._site, self._lap_limit, self._real, self._write_ahead = site, laps, real, write_ahead
        self.task_formula = typed_formula(site.settings)
        self.state, self._reason = State.NEW if real else State.AUTOSTART, _DISARMED
        self.policy: Policy | None = None
        self.monitor: Monitor | None = None  # None until the automaton begins.
        self.observation: Observation | None = None
        self.refusal = ""  # Why the last policy on offer was not taken.
        self._next_policy: Policy | None = None
        self._faults = Faults(site.settings.robot.hold_timeout, clock)

    @property
    def action(self) -> int | None:
        """The action to take, or None to stand."""
        action = self.monitor.step.action if self.state is State.ARMED and self.monitor else None
        action = None if self._faults.fault else action
        return action.value if action else None

    @property
    def status(self) -> Status:
        if self.state is State.ARMED:
            hold = self._faults.fault or self._faults.wait
            return Status(HOLDING, *hold) if hold else Status(RUNNING)
        if self.state in LATCHED:
            return Status(VIOLATED if self.state is State.VIOLATED else FAULT, *self._reason)
        if fault := self._faults.fault:
            return Status(FAULT if self.monitor or fault.cause in MISCONFIGURED else WAITING, *fault)
        if self.policy is None and self.refusal:
            return Status(FAULT, Cause.POLICY_REFUSED, self.refusal)
        if self.policy is None:
            return Status(WAITING, Cause.NO_POLICY, "there is no policy yet")
        if self.observation is None:
            return Status(WAITING, Cause.NO_POSE, "there is no pose yet")
        state = DONE if self.state is State.DONE else WAITING if self._reason.cause in _HARMLESS else FAULT
        return Status(state, *self._reason)

    # Commands

    def start(self) -> bool:
        """Arm, if nothing stands in the way. The automaton begins, if it has not, where the robot stands."""
        if self.state not in TRANSITIONS[Event.START] or self._faults.fault or not self.policy or not self.observation:
            return False
        if not self.monitor and (reason := self._already_violated(self.policy)):
            self._fire(Event.STOP, reason.then("move the robot, and call `start`"))
            return False
        monitor = self.monitor or Monitor(self.policy, self.observation)
        if failure := self._write_ahead(self._record_of_a_crash(monitor)):
            self.report("logbook", failure)
            return False
        self.monitor = monitor
        if not monitor.confirm():
            text = "the robot passed places that matter to the task while its pose was in doubt"
            self._latch(Event.LOSE_TRACK, Reason(Cause.MOVES_UNSEEN, text))
            return False
        self._fire(Event.START)
        self._judge(monitor)
        return self.state in (State.ARMED, State.DONE)

    def pause(self) -> None:
        if self.state in (State.ARMED, State.AUTOSTART):
            self._stop(Reason(Cause.PAUSED, "it is paused; call `start`"))

    def reset(self) -> None:
        """Forget the task's progress and any violation, and disarm."""
        self._fire(Event.RESET)
        self.monitor = None
        self._swap()

    # News from other nodes

    def offer(self, policy: Policy, replaces: bool = True) -> None:
        """Take a policy: at once if the robot stands, and else when its move ends."""
        current = self._next_policy or self.policy
        same_task = current is not None and current.task_fingerprint == policy.task_fingerprint
        if current and same_task and np.array_equal(current.actions, policy.actions):
            return
        try:
            if current and not replaces:
                raise InputError("a trainer's first policy never replaces a task in hand. Set its `formula` to do that")
            validate_policy(policy, self._site, self._real)
        except InputError as error:
            self.refusal = str(error)
            return
        self._next_policy, self.refusal = policy, ""
        if self.state is not State.ARMED or self._faults.wait:
            self._swap()
            self._autostart()

    def observe(self, observation: Observation) -> None:
        """Repeated and late observations are ignored. Once begun, the monitor gets all others, armed or not."""
        last, was_armed = self.observation, self.state is State.ARMED
        if last and last.run == observation.run and observation.sequence <= last.sequence:
            return
        self.observation, unreadable = observation, self._unreadable(observation)
        if observation.underway and self.state in UNSTARTED:
            text = "the planner joined a run under way, and cannot know its progress or violations"
            self._latch(Event.LOSE_TRACK, Reason(Cause.HISTORY_LOST, text))
        elif self.monitor and unreadable:
            self._latch(Event.LOSE_TRACK, unreadable)
        elif self.monitor and last and (observation.run, observation.sequence) != (last.run, last.sequence + 1):
            text = "some of the robot's moves went unseen, so a violation may have too"
            self._latch(Event.LOSE_TRACK, Reason(Cause.MOVES_UNSEEN, text))
        elif self.monitor:
            self.monitor.follow(observation)
            self._judge(self.monitor)
        self._swap(go_on=was_armed)
        self.report("labels", unreadable)

    def report(self, source: str, fault: Reason | None) -> None:
        """Record the fault that a source has, or that it has none."""
        self._faults.report(source, fault)
        if fault is None or fault.cause in WAITS:
            self._autostart()
            if self.state is State.ARMED and self.monitor and self.monitor.in_doubt:
                self._judge(self.monitor)
            return
        if self.monitor and fault.cause in _DOUBTS:
            self.monitor.in_doubt = True
        if self.state is State.ARMED and not self._faults.may_pass:
            self._stop(Reason(fault.cause, f"it stopped because {fault.text}; call `start`"))

    # Restarts

    def restart_record(self, orderly: bool) -> RestartRecord | None:
        """What the next planner must know, if this one ended now. Only an orderly end lets it start with no reset."""
        if self.state in LATCHED:
            return RestartRecord(self.status.state, self._reason.text)
        if self.monitor is None:
            return RestartRecord(WAITING, self._reason.text) if self._reason.cause is Cause.INTERRUPTED else None
        if self.state is State.DONE:
            return None
        if not orderly:
            return self._record_of_a_crash(self.monitor)
        task = _progress(self.monitor)
        if self.monitor.policy.typed_formula != self.task_formula:
            text = f"the last run followed {task}, not the task file's formula; check which is in force, and `reset`"
            return RestartRecord(FAULT, text)
        text = f"it is disarmed, and the last run ended in the middle of {task}; call `start` to begin afresh"
        return RestartRecord(WAITING, text)

    def restore(self, record: RestartRecord) -> None:
        if record.state == WAITING:
            self._fire(Event.STOP, Reason(Cause.INTERRUPTED, record.text))
        elif record.state == VIOLATED:
            self._fire(Event.VIOLATE, Reason(Cause.VIOLATION, record.text))
        else:
            text = record.text or "the last run's end is unknown; call `reset`"
            self._fire(Event.LOSE_TRACK, Reason(Cause.HISTORY_LOST, text))

    @staticmethod
    def _record_of_a_crash(monitor: Monitor) -> RestartRecord:
        return RestartRecord(FAULT, f"the last planner died in the middle of {_progress(monitor)}; call `reset`")

    # Transitions

    def _fire(self, event: Event, reason: Reason = _DISARMED) -> None:
        """The only place where the state changes."""
        if self.state in TRANSITIONS[event]:
            self.state, self._reason = TRANSITIONS[event][self.state], reason

    def _stop(self, reason: Reason) -> None:
        self._fire(Event.STOP, reason)
        self._swap()

    def _latch(self, event: Event, reason: Reason) -> None:
        self._fire(event, reason.then("call `reset`"))

    def _autostart(self) -> None:
        if self.state is State.AUTOSTART:
            self.start()

    def _judge(self, monitor: Monitor) -> None:
        """Act on the monitor's last step."""
        step = monitor.step
        if step.violated and self._site.settings.on_violation == "stop":
            self._latch(Event.VIOLATE, Reason(Cause.VIOLATION, f"it violated the task at {self._place}"))
        elif monitor.in_doubt and self.state is State.ARMED:
            self._after_a_jump(monitor)
        elif monitor.in_doubt:
            if self.observation and self.observation.jumped:
                self._fire(Event.STOP, _JUMPED)
        elif step.finished and monitor.violations:
            self._fire(Event.FINISH, Reason(Cause.ENDED_WITH_VIOLATIONS, "it reached the end, but violated the task"))
        elif step.finished:
            self._fire(Event.FINISH, Reason(Cause.TASK_MET, "the task is met"))
        elif monitor.laps >= self._lap_limit > 0:
            self._fire(Event.FINISH, Reason(Cause.LAPS_DRIVEN, "its laps are driven"))
        elif reason := self._dead_end(step):
            self._fire(Event.STOP, reason)

    def _after_a_jump(self, monitor: Monitor) -> None:
        """Once the pose is steady it drives on, unless the jump would gain the task something."""
        if self._faults.fault:
            return
        if monitor.doubt_matters or not self._site.settings.robot.hold_timeout:
            self._fire(Event.STOP, _JUMPED)
        else:
            monitor.confirm()
            self._judge(monitor)

    def _swap(self, go_on: bool = False) -> None:
        """Take the policy that waits. With `go_on`, it drives on if the old task ended on this very move."""
        policy, self._next_policy = self._next_policy, None
        if policy is None:
            return
        if self.policy and self.observation:
            first = look_ahead(policy, policy.initial_memory, self.observation)
            reason = self._already_violated(policy) or self._dead_end(first)
            self.refusal = reason.text if reason else ""
            if reason:
                return
        self.policy = policy
        if self.state is State.DONE:
            self._fire(Event.NEW_TASK)
            if go_on:
                self._fire(Event.START)
        if self.monitor and self.observation:
            self.monitor.begin(policy, self.observation)
            self._judge(self.monitor)

    # Reasons

    @property
    def _place(self) -> list[int]:
        return list(self.observation.place) if self.observation else []

    def _unreadable(self, observation: Observation) -> Reason | None:
        """An unknown label may be a hazard's name, mistyped."""
        names = self._site.world.names
        if observation.site not in ("", self._site.fingerprint):
            return task_mismatch("sender of the labels")
        if unknown := min(observation.labels.difference(names), default=""):
            text = f"the label '{unknown}' is not in the task file. {suggest(unknown, names).rstrip('.')}"
            return Reason(Cause.UNKNOWN_LABEL, text)
        return None

    def _already_violated(self, policy: Policy) -> Reason | None:
        here, soft = self.observation, self._site.settings.soft
        if here and not soft and look_ahead(policy, policy.initial_memory, here).violated:
            text = f"{policy.formula} is already violated at {self._place}, where the robot stands"
            return Reason(Cause.ALREADY_VIOLATED, text)
        return None

    def _dead_end(self, step: Step) -> Reason | None:
        if step.finished:
            return None
        if step.action is None:
            return Reason(Cause.DEAD_END, f"no action was learned for {self._place} at this stage of the task")
        return Reason(Cause.DEAD_END, f"the task cannot be completed from {self._place}") if step.stuck else None


def task_mismatch(other: str) -> Reason:
    text = f"the planner and the {other} disagree about the task's map, regions or signals. Give them the same file"
    return Reason(Cause.TASK_MISMATCH, text)


def _progress(monitor: Monitor) -> str:
    formula = monitor.policy.formula[:500]  # The logbook has little room.
    return f"{formula} ({monitor.counts})"
