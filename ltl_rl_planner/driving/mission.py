"""Whether the robot may move: a state machine (states.py) that commands, faults and the monitor drive."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..logic.history import History
from ..policy.table import Policy
from ..task.reader import typed_formula
from ..task.site import Site
from .acting import Performance, Servers
from .endings import already_violated, dead_end, end_of, is_fenced, violation
from .faults import MISCONFIGURED, Faults
from .job import Job, acts_of
from .monitor import Monitor, look_ahead
from .observation import Observation
from .orders import DROPPED, Order, OrderDesk
from .reasons import WAITS, Cause, Reason
from .restarts import DONE, FAULT, HOLDING, RUNNING, VIOLATED, WAITING, Progress, RestartRecord
from .revisions import Revisions
from .states import LATCHED, TRANSITIONS, UNSTARTED, Event, State
from .validation import validate_policy

_DISARMED = Reason(Cause.DISARMED, "it is disarmed; call `start`")
_HARMLESS = Cause.DISARMED, Cause.PAUSED, Cause.INTERRUPTED
_DOUBTS = Cause.POSE_JUMPED, Cause.MOTION_MISMATCH  # After these, the pose may not be where the robot is.
_JUMPED = Reason(Cause.POSE_JUMPED, "the pose jumped; check it, and call `start`")


class Status(NamedTuple):
    state: str
    cause: Cause | None = None  # None while it runs.
    text: str = ""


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
        servers: Servers | None = None,
        robot_clock: Callable[[], float] | None = None,
    ) -> None:
        """`laps` is 0 for ever. `clock` times faults, and `robot_clock` acts and deadlines. See Job for `servers`."""
        self.revisions, self._lap_limit, self.real, self._write_ahead = Revisions(site), laps, real, write_ahead
        self._servers, self._robot_clock = servers, robot_clock or clock
        self.task_formula = typed_formula(site.settings)
        self.state, self._reason = State.NEW if real else State.AUTOSTART, _DISARMED
        self.policy: Policy | None = None
        self.job: Job | None = None  # None until the automaton begins.
        self.orders = OrderDesk()
        self._abandoned: Performance | None = None  # By a reset, while its server has not answered.
        self._resumed: Progress | None = None  # The last planner's, until `start`.
        self.observation: Observation | None = None
        self.refusal = ""  # Why the last policy on offer was not taken.
        self._next_policy: Policy | None = None
        self._continues = False  # Whether that one keeps the progress.
        self._faults = Faults(site.settings.robot.hold_timeout, clock)

    @property
    def site(self) -> Site:
        return self.revisions.site

    @property
    def monitor(self) -> Monitor | None:
        return self.job.monitor if self.job else None

    @property
    def history(self) -> History:
        return self.job.monitor.history if self.job else self._resumed.history if self._resumed else ()

    @property
    def action(self) -> int | None:
        """The move or act to make, or None to stand."""
        return self.job.action if self.job and self._may_move else None

    @property
    def _may_move(self) -> bool:
        return self.state is State.ARMED and not (self._faults.fault or self._faults.replanning)

    @property
    def status(self) -> Status:
        if self.state is State.ARMED:
            hold = self._faults.fault or self._faults.wait
            return Status(HOLDING, *hold) if hold else Status(RUNNING)
        if self.state in LATCHED:
            return Status(VIOLATED if self.state is State.VIOLATED else FAULT, *self._reason)
        if fault := self._faults.fault:
            return Status(FAULT if self.job or fault.cause in MISCONFIGURED else WAITING, *fault)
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
        """Arm, if nothing stands in the way. The automaton begins or resumes, if it has not, where the robot stands."""
        if self.state not in TRANSITIONS[Event.START] or self._faults.fault or not self.policy or not self.observation:
            return False
        job = self.job or Job(self.policy, self.observation, self.site.settings, self._servers, self._resumed)
        if not self.job and ((job.step.violated and not self.site.settings.soft) or is_fenced(self.site, job.here)):
            self._fire(Event.STOP, already_violated(self.policy, job.here).then("move the robot, and call `start`"))
            return False
        if not self._commit(job):
            return False
        self.job, self._resumed = job, None
        if not job.confirm():
            text = "the robot passed places that matter to the task while its pose was in doubt"
            self._latch(Event.LOSE_TRACK, Reason(Cause.MOVES_UNSEEN, text))
            return False
        self._fire(Event.START)
        self._judge(job)
        return self.state in (State.ARMED, State.DONE)

    def skip(self) -> bool:
        """Count as done the act that a restart cut off, or that failed. The robot stays as it is, disarmed."""
        if (resumed := self._resumed) and resumed.act:
            self._resumed = resumed.with_act_done()
        elif not (self.job and self.state is State.DISARMED and self.job.skip()):
            return False
        self._fire(Event.STOP, Reason(Cause.INTERRUPTED, "it is disarmed, and the action counts as done; call `start`"))
        return True

    def pause(self) -> None:
        if self.state in (State.ARMED, State.AUTOSTART):
            self._stop(Reason(Cause.PAUSED, "it is paused; call `start`"))

    def reset(self) -> None:
        """Forget the task's progress and any violation, and disarm."""
        self._fire(Event.RESET)
        self._abandoned = self.job.performance if self.job else self._abandoned
        self.job = self._resumed = None
        self._swap()

    # News from other nodes

    def offer(self, policy: Policy, replaces: bool = True, continues: bool = False) -> None:
        """Take a policy: at once if the robot stands, and else when its move ends. See Job.begin for `continues`."""
        current = self._next_policy or self.policy
        same_task = current is not None and current.task_fingerprint == policy.task_fingerprint
        if current and same_task and np.array_equal(current.actions, policy.actions):
            return
        try:
            if current and not replaces:
                raise InputError("a trainer's first policy never replaces a task in hand. Set its `formula` to do that")
            validate_policy(policy, self.revisions.trained_for(policy), self.real)
        except InputError as error:
            self.refusal = str(error)
            return
        self._continues = continues and bool(self.policy and self.policy.typed_formula == policy.typed_formula)
        self._next_policy, self.refusal = policy, ""
        if self.state is not State.ARMED or self._faults.wait:
            self._swap()
            self._autostart()

    def order(self, order: Order) -> None:
        """An order is a person's command, so it also starts a robot whose task is done."""
        obstacle = self.state is State.DONE and self._faults.fault
        if self.state not in (State.ARMED, State.DONE) or obstacle:
            if self.job:
                self.orders.end(self.job, DROPPED, "another order came")
            self.orders.refuse(order.number, self.status.text if not obstacle else obstacle.text)
        elif self.job and self.orders.take(order, self.job, self.site, self.real, self._servers):
            self._fire(Event.NEW_TASK)
            self._fire(Event.START)
            self._judge(self.job)

    def cancel_order(self, number: int) -> None:
        if self.job and number == self.orders.report.number:
            self.orders.end(self.job, DROPPED, "it was cancelled")
            self._judge(self.job)

    def edit(self, site: Site) -> None:
        """The robot stands until every node has the new regions."""
        self.revisions.add(site, self._robot_clock(), settled=not self._faults.has("fence"))
        if self.job:
            self.job.fences = site.settings.forbidden
        self.beat()

    def beat(self) -> None:
        """Call it often. Deadlines run whether or not the robot is armed."""
        job, now = self.job, self._robot_clock()
        steers = bool(self._servers and self.site.floor)
        if job and job.order and self.revisions.outdated(job.order.policy, steers):
            self.orders.end(job, DROPPED, "a region that it needs was edited")
        self.report("edits", self.revisions.hold(self.policy, self.observation, steers, now))
        if self._abandoned and self._abandoned.poll(now, ()):
            self._abandoned = None
        if self._servers and self.policy:
            acts = acts_of(job.guide.policy if job else self.policy) * (self.state not in (State.ARMED, State.DONE))
            self.report("servers", self._abandoned.unanswered if self._abandoned else self._servers.missing(acts))
        if job and self.state not in LATCHED:
            if job.keep_time(now):
                self._judge(job)
            self._see_to_the_act(job)

    def observe(self, observation: Observation) -> None:
        """Repeated and late observations are ignored. Once begun, the monitor gets all others, armed or not."""
        last, was_armed = self.observation, self.state is State.ARMED
        if last and last.run == observation.run and observation.sequence <= last.sequence:
            return
        self.observation, unreadable = observation, self.revisions.unreadable(observation)
        if observation.underway and self.state in UNSTARTED and self._reason.cause is not Cause.INTERRUPTED:
            text = "the planner joined a run under way, and cannot know its progress or violations"
            self._latch(Event.LOSE_TRACK, Reason(Cause.HISTORY_LOST, text))
        elif self.job and unreadable:
            self._latch(Event.LOSE_TRACK, unreadable)
        elif self.job and last and (observation.run, observation.sequence) != (last.run, last.sequence + 1):
            self._after_a_gap(
                self.job, restarted=self.real and (observation.run != last.run and not observation.sequence)
            )
        elif self.job:
            self._follow(self.job, observation)
        self._swap(go_on=was_armed)
        self.report("labels", unreadable)

    def report(self, source: str, fault: Reason | None) -> None:
        """Record the fault that a source has, or that it has none."""
        self._faults.report(source, fault)
        if fault is None or fault.cause in WAITS:
            self._autostart()
            if self.state is State.ARMED and self.job and self.job.in_doubt:
                self._judge(self.job)
        else:
            if self.job and fault.cause in _DOUBTS:
                self.job.doubt()
            if self.state is State.ARMED and not self._faults.may_pass:
                self._stop(Reason(fault.cause, f"it stopped because {fault.text}; call `start`"))
        if self.job and self.job.performance and self.job.performance.settings.action and not self._may_move:
            self.job.cancel()  # Its server may be driving. A wait goes on through a hold.

    # Restarts

    def restart_record(self, orderly: bool) -> RestartRecord | None:
        """What the next planner must know, if this one ended now. After a crash, a finished task stays finished."""
        if self.state in LATCHED:
            return RestartRecord(self.status.state, self._reason.text)
        if self.job:
            return None if self.state is State.DONE and orderly else self.job.record(self.task_formula)
        interrupted = self._resumed or self._reason.cause is Cause.INTERRUPTED
        return RestartRecord(WAITING, self._reason.text, self._resumed) if interrupted else None

    def restore(self, record: RestartRecord) -> None:
        if record.state == WAITING:
            same = record.progress and record.progress.formula == self.task_formula
            text = record.text if same else "it is disarmed, and the last run's task was another; call `start`"
            self._resumed = record.progress if same else None
            self._fire(Event.STOP, Reason(Cause.INTERRUPTED, text if record.progress else record.text))
        elif record.state == VIOLATED:
            self._fire(Event.VIOLATE, Reason(Cause.VIOLATION, record.text))
        else:
            text = record.text or "the last run's end is unknown; call `reset`"
            self._fire(Event.LOSE_TRACK, Reason(Cause.HISTORY_LOST, text))

    def _commit(self, job: Job) -> bool:
        if failure := self._write_ahead(job.record(self.task_formula)):
            self.report("logbook", failure)
        return not failure

    # Transitions

    def _fire(self, event: Event, reason: Reason = _DISARMED) -> None:
        """The only place where the state changes."""
        if self.state in TRANSITIONS[event]:
            self.state, self._reason = TRANSITIONS[event][self.state], reason
            if self.job and self.state is not State.ARMED:
                self.job.cancel()
            if self.job and (self.state in LATCHED or event is Event.RESET):
                self.orders.end(self.job, DROPPED, "the task was reset" if event is Event.RESET else reason.text)

    def _stop(self, reason: Reason) -> None:
        self._fire(Event.STOP, reason)
        self._swap()

    def _latch(self, event: Event, reason: Reason) -> None:
        self._fire(event, reason.then("call `reset`"))

    def _autostart(self) -> None:
        if self.state is State.AUTOSTART:
            self.start()

    def _follow(self, job: Job, observation: Observation) -> None:
        """An edit can put a hazard where the robot already is. That is a stop, and no violation."""
        fenced = observation.labels.intersection(job.fences)
        excused = self.revisions.fresh(self._robot_clock()) or self._faults.has("fence")
        if excused and job.would_violate(observation) and not job.would_violate(observation, self.revisions.changed):
            text = (
                f"an edit has put the robot in or beside a forbidden region, at {list(observation.place)}. Move either"
            )
            return self.report("fence", Reason(Cause.ALREADY_VIOLATED, text))
        self.report("fence", None)
        if self.state not in LATCHED and job.keep_time(self._robot_clock()):
            self._judge(job)
        job.follow(observation)
        self._judge(job, bool(fenced))

    def _after_a_gap(self, job: Job, restarted: bool) -> None:
        if restarted and self.observation:  # As after any restart, the robot is taken to have stood meanwhile.
            job.doubt()
            self._stop(Reason(Cause.INTERRUPTED, "it is disarmed, since the labeller restarted; call `start`"))
            self._follow(job, self.observation)
        else:
            text = "some of the robot's moves went unseen, so a violation may have too"
            self._latch(Event.LOSE_TRACK, Reason(Cause.MOVES_UNSEEN, text))

    def _judge(self, job: Job, fenced: bool = False) -> None:
        """Act on the job's last step."""
        if (job.step.violated or fenced) and self.site.settings.on_violation == "stop":
            self._latch(Event.VIOLATE, violation(job, job.here))
        elif job.order and job.order.step.violated:  # Its own terms are broken, and none of the task's.
            text = "the order missed its deadline" if job.order.late else "the robot broke the order's own terms"
            self.orders.end(job, DROPPED, text)
            self._stop(Reason(Cause.ORDER_FAILED, f"{text}; call `start` to resume the task"))
        elif job.in_doubt and self.state is State.ARMED:
            self._after_a_jump(job)
        elif job.in_doubt:
            if self.observation and self.observation.jumped:
                self._fire(Event.STOP, _JUMPED)
        elif job.failure:
            failure, job.failure = job.failure, None
            self._stop(failure.then("call `start` to try again, or `skip` if it is done"))
        elif self.orders.advance(job):
            self._judge(job)
        elif reason := end_of(job, self._lap_limit):
            self._fire(Event.STOP if reason.cause is Cause.DEAD_END else Event.FINISH, reason)
        elif self._may_move and job.go_on(self._robot_clock(), lambda: self._commit(job)):
            self._judge(job)

    def _see_to_the_act(self, job: Job) -> None:
        """Its end is on the disk before the robot does anything else."""
        if job.attend(self._robot_clock()):
            if not job.step.violated:
                self._commit(job)
            self._judge(job)
        elif self._may_move and not job.performance:
            self._judge(job)

    def _after_a_jump(self, job: Job) -> None:
        """Once the pose is steady it drives on, unless the jump would gain the task something."""
        if self._faults.fault:
            return
        if job.doubt_matters or not self.site.settings.robot.hold_timeout:
            self._fire(Event.STOP, _JUMPED)
        else:
            job.confirm()
            self._judge(job)

    def _swap(self, go_on: bool = False) -> None:
        """Take the policy that waits. With `go_on`, it drives on if the old task ended on this very move."""
        policy, self._next_policy = self._next_policy, None
        if policy is None:
            return
        if self.policy and self.observation and not self._continues:
            first = look_ahead(policy, policy.initial_memory, self.observation)
            reason = (
                already_violated(policy, self.observation) if first.violated and not self.site.settings.soft else None
            )
            self.refusal = reason.text if (reason := reason or dead_end(first, self.observation)) else ""
            if reason:
                return
        if self._continues and self.job and not self.job.can_continue(policy):
            self._next_policy = policy
            return
        self.policy = policy
        if self._resumed and self._resumed.formula != policy.typed_formula:
            self._resumed = None
        if self.state is State.DONE and not self._continues:
            self._fire(Event.NEW_TASK)
            if go_on:
                self._fire(Event.START)
        if self.job:
            if not self._continues:
                self.orders.end(self.job, DROPPED, "the task was swapped")
            self.job.begin(policy, self._continues)
            self._judge(self.job)
