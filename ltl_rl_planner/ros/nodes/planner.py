"""The planner: it tracks the automaton through CheckRabin, and publishes the greedy action and its status."""

import array
import secrets
import time
from argparse import Namespace
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from ltl_rl_msgs.msg import Action, OrderPolicy, Status
from ltl_rl_msgs.msg import Policy as PolicyMessage
from std_srvs.srv import Trigger

from ...driving.acting import PlayedServers
from ...driving.itinerary import Itinerary
from ...driving.logbook import Logbook
from ...driving.lookahead import Guard, guard, straight_run
from ...driving.mission import Mission
from ...driving.observation import Observation
from ...driving.orders import Order
from ...driving.reasons import Cause
from ...driving.restarts import CRASHED, DONE, FAULT, HOLDING, RUNNING, VIOLATED, WAITING
from ...driving.routing import Routes
from ...driving.validation import require_safe_settings, validate_policy
from ...errors import InputError, blame
from ...policy.table import Policy
from ...policy.words import Words
from ...storage.files import require_folder
from ...storage.store import entry_for, home, in_use
from ...task.edits import EDITABLE
from ...task.options import FALLS_SHORT
from ...world.world import fingerprint
from ..adapters.edits import Editor
from ..adapters.health import Diagnostics, HealthSubscriber
from ..adapters.observations import ObservationSubscriber
from ..adapters.routes import PathPublisher, RoutePublisher
from ..adapters.servers import NO_GOAL, RosServers
from ..adapters.velocity import VelocityPublisher
from ..launch.lifetime import Lifetime
from ..task_node import HEARTBEAT, LATCHED, TaskNode

SIMULATED_LAPS = 3
_DESCRIBING = 1.0  # Seconds between looks ahead, for the activity, within one stage of the task.
_LEVELS = {
    RUNNING: DiagnosticStatus.OK,
    DONE: DiagnosticStatus.OK,
} | dict.fromkeys([WAITING, HOLDING], DiagnosticStatus.WARN)


class Planner(TaskNode):
    WRITABLE, EDITS = EDITABLE, True

    def __init__(self, name: str, options: Namespace, lifetime: Lifetime) -> None:
        super().__init__(name, options, lifetime)
        settings, self._has_base = self.settings, options.mode != "grid"
        with blame("store, where the planner must note a violation"):
            logbook = None if self.simulated else self._logbook_path()
            self._logbook = logbook and Logbook(logbook)
        laps = settings.laps if settings.laps is not None else SIMULATED_LAPS * self.simulated
        write_ahead = self._logbook.commit if self._logbook else lambda record: None
        self._servers = None if self.simulated else RosServers(self, self._beat)
        servers = self._servers or (PlayedServers(settings, self.seconds) if self._has_base else None)
        self._mission = Mission(self.site, laps, not self.simulated, write_ahead, time.monotonic, servers, self.seconds)
        self._shown: object = None  # What the last update was of.
        self._itinerary, self._described = Itinerary(), (object(), 0.0)
        self._action = Action(name=Action.HALT, simulated=self.simulated, planner=secrets.randbits(64))
        self._status, self._refusal, self._fell_short = Status(planner=self._action.planner), "", False
        self._actions = self.create_publisher(Action, "action", 10)
        self._statuses = self.create_publisher(Status, "status", LATCHED)
        self._policies = self.create_publisher(PolicyMessage, "active_policy", LATCHED)
        self._routes, self._route_publisher = Routes(), RoutePublisher(self)
        self._announced: Policy | None = None
        self._store_entry = ExitStack()
        self._diagnostics = Diagnostics(self)
        self._health = HealthSubscriber(
            self, ("labeller", "driver") * self._has_base, self._mission.revisions, self._on_health
        )
        self._brake: VelocityPublisher | None = None  # A driver that is killed sends no stop, so the planner can too.
        if self._has_base:
            lifetime.stay_awake()
            if (driver := self.settings_of("driver").robot).drive == "cmd_vel":
                self._brake = VelocityPublisher(self, driver)
        self._observations = ObservationSubscriber(self, self._on_observation)
        if not (self._has_base and self.site.floor):  # On a map the driver finds the way.
            PathPublisher(self, lambda: self._itinerary.way)
        self._watch()
        if options.policy:
            self._mission.offer(self._saved_policy(options.policy))
        elif not self.simulated:
            with blame(self.site.source):
                require_safe_settings(settings.objective, self.site)
        self.create_subscription(PolicyMessage, "policy", self._on_policy, LATCHED)
        self.create_subscription(OrderPolicy, "order_policy", self._on_order, 10)
        self._editor = Editor(self, self._mission, logbook and logbook.with_suffix(".edits.json"), self._update)
        for command in "start", "pause", "reset", "skip":
            self.create_service(Trigger, command, partial(self._on_command, command))
        self.every(HEARTBEAT, self._beat)
        self._update()

    def _logbook_path(self) -> Path:
        """Each robot has its own, whatever its task: editing the task file must not clear a violation."""
        require_folder(folder := home(self.options.store))
        return folder / f"planner-{fingerprint(self.context.get_domain_id(), self.get_namespace())}.txt"

    def _saved_policy(self, path: str) -> Policy:
        policy = Policy.load_table(path)
        with blame(path):
            if policy.typed_formula != self._mission.task_formula:
                raise InputError(f"the policy belongs to another task: its formula is {policy.formula}")
            validate_policy(policy, self.site, real=not self.simulated)
        return policy

    def _on_policy(self, message: PolicyMessage) -> None:
        if not self.is_ours(message):
            return
        try:
            policy = Policy.from_bytes(message.data.tobytes())
            # A swap, or a formula given to the trainer alone, is an order. Any other difference is a stale file.
            ordered = message.replaces or (message.formula_overridden and "formula" not in self.overrides)
            if not ordered and policy.typed_formula != self._mission.task_formula:
                raise InputError(
                    f"the trainer and the planner disagree about the task: the trainer's formula is {policy.formula}. "
                    "Give them the same file"
                )
        except InputError as error:
            self._mission.refusal = str(error)
        else:
            self._fell_short = bool(policy.shortfall)
            self._mission.offer(policy, message.replaces, message.continues)
            self._mission.beat()
        self._update()

    def _on_order(self, message: OrderPolicy) -> None:
        if message.planner != self._action.planner:
            return
        if not message.data:
            self._mission.cancel_order(message.order)
        else:
            try:
                policy = Policy.from_bytes(message.data.tobytes())
            except InputError as error:
                return self._mission.orders.refuse(message.order, str(error))
            self._mission.order(Order(message.order, policy, message.entries, message.task))
        self._update()

    def _on_observation(self, observation: Observation) -> None:
        mission = self._mission
        laps, violations = (mission.monitor.laps, mission.monitor.violations) if mission.monitor else (0, 0)
        mission.report("observations", self._observations.fault)
        mission.observe(observation)
        mission.beat()
        self._update()
        if (monitor := mission.monitor) and mission.observation is observation and self.exit_code is None:
            events = [*sorted(observation.labels), *["VIOLATION"] * (monitor.violations > violations)]
            events += [f"lap {monitor.laps}"] * (monitor.laps > laps)
            events += ["->", self._action.doing or self._action.name]
            self.log.info(f"step {monitor.steps}: {list(observation.place)} {' '.join(events)}")

    def _on_health(self, role: str) -> None:
        before = self._mission.status
        self._mission.report(role, self._health.fault(role))
        if self._mission.status != before:
            self._update()

    def _on_command(self, command: str, request: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        self._mission.beat()
        reply.success = getattr(self._mission, command)() is not False
        reply.message = ": ".join(filter(None, [self._mission.status.state, self._mission.status.text]))
        self._update()
        return reply

    def _watch(self) -> None:
        mission = self._mission
        for role in self._health.roles:
            mission.report(role, fault := self._health.fault(role))
            if role == "driver" and self._brake and fault and fault.cause is Cause.NODE_SILENT:
                self._brake.stop()
        mission.report("observations", self._observations.fault)
        mission.report("planner", self.suspension if self._has_base else None)
        if self._logbook:
            if record := self._logbook.take_over():
                mission.restore(record)
            self._logbook.note(mission.restart_record(orderly=False))
            mission.report("logbook", self._logbook.fault)

    @property
    def _situation(self) -> object:
        """All that an update would show."""
        mission, job = self._mission, self._mission.job
        act = job and job.performance and (job.performance, job.performance.call)
        states = job and [(each.automaton_state, each.laps) for each in job.monitors]
        return mission.status, mission.action, mission.orders.report, act, states

    def _beat(self) -> None:
        self._watch()
        self._mission.beat()
        self._editor.mirror()
        if self._situation != self._shown:
            self._update()
        else:
            self._actions.publish(self.stamp(self._action))
            self._diagnose()

    def _update(self) -> None:
        """Publish what the mission now says. The action goes first, since a robot waits on it."""
        mission, message, self._shown = self._mission, self._action, self._situation
        job, action, world = mission.job, mission.action, self.site.world
        if mission.observation:
            message.run, message.move = mission.observation.run, mission.observation.sequence
        name, act = Action.HALT if action is None else world.choices[action], job and job.performance
        message.name = "STAY" if name in self.settings.actions else name
        message.doing = act.name if act else name * (name in self.settings.actions)
        message.yields, message.begun = bool(act and act.yields), job is not None
        if self._servers and world.acts:
            message.goal = getattr(act and act.call, "goal", NO_GOAL)
        guarded = Guard([], [])
        if job:
            policy, state, here = job.guide.policy, job.guide.automaton_state, job.here
            guarded = guard(policy, state, here, action, world.encoding)
            if action is not None:
                run = straight_run(policy, state, here, action)
                points = message.origin, message.target, message.horizon
                for point, place in zip(points, (*run[:2], run[-1]), strict=True):
                    point.x, point.y = self.grid.centre(*place)
                if self._brake:
                    self._brake.arm()
        message.guarded, message.guarded_signals = array.array("I", guarded.cells), array.array("I", guarded.valuations)
        if self._has_base and self.site.floor:
            route = self._routes.current(self.site, job, action is not None, mission.status.cause is Cause.WAY_SHUT)
            message.route = self._route_publisher.publish(route)
        self._actions.publish(self.stamp(message))
        if self._logbook:
            self._logbook.note(mission.restart_record(orderly=False))
        self._report()

    def _describe(self) -> None:
        job, before = self._mission.job, self._status.activity
        if not job or self._mission.action is None:
            self._status.activity, self._described, self._itinerary.way = "", (None, 0.0), self._itinerary.way[:0]
            return
        stage = job.guide, job.guide.automaton_state, self._action.doing, job.performance and job.performance.attempt
        if stage != self._described[0] or time.monotonic() > self._described[1]:
            self._described = stage, time.monotonic() + _DESCRIBING
            self._status.activity = self._itinerary.describe(job, self.site, self._has_base and bool(self.site.floor))
        if self.settings.actions and (now := self._status.activity).split(", about")[0] != before.split(", about")[0]:
            self.log.info(f"{now[0].upper()}{now[1:]}.")

    def _report(self) -> None:
        mission, monitor, status = self._mission, self._mission.monitor, self._status
        state, cause, reason = mission.status
        changed = (state, reason) != (status.state, status.reason)
        status.state, status.code, status.reason = state, cause.value if cause else "", reason
        status.formula, status.refusal = mission.policy.formula if mission.policy else "", mission.refusal
        counts = (
            (monitor.automaton_state, monitor.steps, monitor.laps, monitor.violations) if monitor else (-1, 0, 0, 0)
        )
        status.automaton_state, status.steps, status.laps, status.violations = counts
        status.order, status.order_state, status.order_reason = mission.orders.report
        self._describe()
        status.stage = self._itinerary.stage if monitor else ""
        if mission.policy and mission.policy is not self._announced:
            status.task = " ".join(
                Words(mission.policy.world).task(status.formula, mission.policy.automaton.propositions)
            )
        self._statuses.publish(self.stamp(status))
        self._diagnose()
        if mission.policy and mission.policy is not self._announced:
            self._announce(mission.policy)
        if mission.refusal != self._refusal and mission.policy and mission.refusal:
            self.log.error(f"The new policy is refused, and the old task goes on: {mission.refusal}")
        self._refusal = mission.refusal
        if changed and state == HOLDING:
            self.log.info(f"Holding: {reason}.")
        elif changed and state != RUNNING:
            totals = f" Steps {monitor.steps}, {monitor.counts}." if monitor else ""
            self.log.info(f"{state.capitalize()}: {reason}.{totals}")
        if self.simulated and state in (DONE, VIOLATED, FAULT):
            self.exit_code = 0 if state == DONE else FALLS_SHORT if self._fell_short and not mission.policy else 1

    def _announce(self, policy: Policy) -> None:
        self._announced, data = policy, array.array("B", policy.to_bytes())
        self._policies.publish(PolicyMessage(formula=policy.formula, data=data, simulated=self.simulated))
        self.log.info(f"Following {policy.formula}")
        self._store_entry.close()
        entry = entry_for(self.options.store, policy.task_fingerprint, policy.settings_fingerprint)
        self._store_entry.enter_context(in_use(entry))

    def _diagnose(self) -> None:
        status = self._status
        self._diagnostics.publish(
            _LEVELS.get(status.state, DiagnosticStatus.ERROR),
            ": ".join(filter(None, [status.state, status.reason])),
            **{
                name: getattr(status, name)
                for name in ("code", "formula", "activity", "steps", "laps", "violations", "refusal")
            },
        )

    def close(self) -> None:
        self._action.name = Action.HALT
        self._actions.publish(self.stamp(self._action))
        if self._servers:
            self._servers.close()
        if self._brake:
            self._brake.close()
        if self._logbook:
            record = self._mission.restart_record(self.orderly)
            self._logbook.note(record if self.orderly or not (record and record.progress) else CRASHED)
            self._logbook.close()
