"""The planner: it tracks the automaton through CheckRabin, and publishes the greedy action and its status."""

import array
import time
from argparse import Namespace
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from ltl_rl_msgs.msg import Action, Status
from ltl_rl_msgs.msg import Policy as PolicyMessage
from std_srvs.srv import Trigger

from ..driving.logbook import Logbook
from ..driving.mission import DONE, FAULT, RUNNING, VIOLATED, WAITING, Letter, Mission
from ..driving.vetting import require_safest, vet
from ..errors import InputError, blame
from ..files import require_folder
from ..options import FALLS_SHORT
from ..policy import Policy
from ..store import home
from ..task.reader import typed_formula
from ..task.site import Site
from ..world.world import fingerprint
from .health import Diagnostics
from .letters import LetterSubscriber
from .task_node import HEARTBEAT, LATCHED, TaskNode
from .velocity import VelocityOutput

SIMULATED_LAPS = 3
_LEVELS = {RUNNING: DiagnosticStatus.OK, DONE: DiagnosticStatus.OK, WAITING: DiagnosticStatus.WARN}


class Planner(TaskNode):
    def __init__(self, name: str, site: Site, options: Namespace) -> None:
        super().__init__(name, site, options)
        settings = self.settings
        laps = settings.laps if settings.laps is not None else SIMULATED_LAPS * self.simulated
        self._mission = Mission(site, laps, real=not self.simulated)
        self._action, self._status = Action(name=Action.HALT, simulated=self.simulated), Status()
        self._refusal, self._fell_short = "", False
        self._actions = self.create_publisher(Action, "action", 10)
        self._statuses = self.create_publisher(Status, "status", LATCHED)
        self._policies = self.create_publisher(PolicyMessage, "active_policy", LATCHED)
        self._announced: Policy | None = None
        self._diagnostics = Diagnostics(self)
        self._heard: dict[str, float | None] = {} if options.mode == "grid" else {"labeller": None, "driver": None}
        # A driver that is killed sends no stop, so the planner can send one too.
        self._brake = VelocityOutput(self) if self._heard and settings.robot.drive == "cmd_vel" else None
        self._letters = LetterSubscriber(self, self._on_letter)
        self._logbook = None if self.simulated else self._open_logbook()
        self._watch()
        if options.policy:
            self._mission.offer(self._saved_policy(options.policy))
        elif not self.simulated:
            with blame(site.source):
                require_safest(settings.objective, site)
        self.create_subscription(PolicyMessage, "policy", self._on_policy, LATCHED)
        self.create_subscription(DiagnosticStatus, "health", self._on_health, 50)
        for command in "start", "pause", "reset":
            self.create_service(Trigger, command, partial(self._on_command, command))
        self.every(HEARTBEAT, self._beat)
        self._update()

    def make_executor(self) -> Any:
        """The default executor rebuilds its wait set for each message, which doubles the time to answer a letter."""
        try:
            from rclpy.experimental import EventsExecutor
        except ImportError:  # Early releases of Jazzy lack it.
            return super().make_executor()
        return EventsExecutor()

    def _open_logbook(self) -> Logbook:
        """Each robot has its own, whatever its task: editing the task file must not clear a violation."""
        robot = fingerprint(self.context.get_domain_id(), self.get_namespace())
        with blame("store, where the planner must note a violation"):
            require_folder(folder := home(self.options.store))
            logbook = Logbook(folder / f"planner-{robot}.txt", self.log.error)
        if logbook.entry:
            self._mission.inherit(logbook.entry)
        return logbook

    def _saved_policy(self, path: str) -> Policy:
        policy = Policy.load(path)
        with blame(path):
            if policy.typed_formula != typed_formula(self.settings):
                raise InputError(f"the policy belongs to another task: its formula is {policy.formula}")
            vet(policy, self.site, real=not self.simulated)
        return policy

    def _on_policy(self, message: PolicyMessage) -> None:
        if self.is_ours(message):
            try:
                policy = Policy.from_bytes(message.data.tobytes())
            except InputError as error:
                self._mission.refusal = str(error)
            else:
                self._fell_short = bool(policy.shortfall)
                self._mission.offer(policy, message.replaces)
            self._update()

    def _on_letter(self, letter: Letter) -> None:
        mission, violations = self._mission, self._mission.violations
        mission.report("letters", self._letters.fault)
        mission.hear(letter)
        self._update()
        if mission.step and mission.letter is letter and self.exit_code is None:
            events = [*sorted(letter.labels), *["VIOLATION"] * (mission.violations > violations)]
            events += [f"lap {mission.laps}"] * mission.step.accepted
            self.log.info(f"step {mission.steps}: {list(letter.place)} {' '.join([*events, '->', self._action.name])}")

    def _on_health(self, health: DiagnosticStatus) -> None:
        if health.name in self._heard:
            self._heard[health.name], before = time.monotonic(), self._mission.status
            self._mission.report(health.name, health.message)
            if self._mission.status != before:
                self._update()

    def _on_command(self, command: str, request: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        reply.success = getattr(self._mission, command)() is not False
        reply.message = ": ".join(filter(None, self._mission.status))
        self._update()
        return reply

    def _watch(self) -> None:
        self._mission.report("letters", self._letters.fault)
        for role, heard in self._heard.items():
            if heard is None or time.monotonic() - heard > self.settings.robot.planner_timeout:
                self._mission.report(role, f"the {role} is silent")
                if role == "driver" and self._brake:
                    self._brake.stop()
            elif role == "driver" and self._brake and self._mission.move is not None:
                self._brake.arm()

    def _beat(self) -> None:
        before = self._mission.status
        self._watch()
        if self._mission.status != before:
            self._update()
        else:
            self._actions.publish(self.stamp(self._action))
            self._diagnose()

    def _update(self) -> None:
        """Publish what the mission now says. The action goes first, since a robot waits on it."""
        mission, action = self._mission, self._action
        if mission.letter:
            action.run, action.move = mission.letter.run, mission.letter.move
        action.name = Action.HALT if mission.move is None else self.site.world.actions[mission.move]
        action.begun = mission.step is not None
        action.guarded = array.array("I", mission.guarded())
        if route := mission.route():
            for point, place in zip(
                (action.origin, action.target, action.horizon), (*route[:2], route[-1]), strict=True
            ):
                point.x, point.y = self.grid.centre(*place)
        self._actions.publish(self.stamp(action))
        self._report()

    def _report(self) -> None:
        mission, status = self._mission, self._status
        state, reason = mission.status
        changed = (state, reason) != (status.state, status.reason)
        status.state, status.reason, status.refusal = state, reason, mission.refusal
        status.formula = mission.policy.formula if mission.policy else ""
        status.automaton_state = mission.step.memory if mission.step else -1
        status.steps, status.laps, status.violations = mission.steps, mission.laps, mission.violations
        self._statuses.publish(self.stamp(status))
        self._diagnose()
        if self._logbook:
            self._logbook.note(mission.bequest(orderly=False))
        if mission.policy and mission.policy is not self._announced:
            self._announced, data = mission.policy, array.array("B", mission.policy.to_bytes())
            self._policies.publish(PolicyMessage(formula=status.formula, data=data, simulated=self.simulated))
            self.log.info(f"Following {status.formula}")
        if mission.refusal != self._refusal and mission.policy and mission.refusal:
            self.log.error(f"The new policy is refused, and the old task goes on: {mission.refusal}")
        self._refusal = mission.refusal
        if changed and state != RUNNING:
            counts = f" Steps {status.steps}, laps {status.laps}, violations {status.violations}." * bool(mission.step)
            self.log.info(f"{state.capitalize()}: {reason}.{counts}")
        if self.simulated and state in (DONE, VIOLATED, FAULT):
            self.exit_code = 0 if state == DONE else FALLS_SHORT if self._fell_short and not mission.policy else 1

    def _diagnose(self) -> None:
        status = self._status
        self._diagnostics.publish(
            _LEVELS.get(status.state, DiagnosticStatus.ERROR),
            ": ".join(filter(None, [status.state, status.reason])),
            **{name: getattr(status, name) for name in ("formula", "steps", "laps", "violations", "refusal")},
        )

    def close(self) -> None:
        self._action.name = Action.HALT
        self._actions.publish(self.stamp(self._action))
        if self._brake:
            self._brake.close()
        if self._logbook:
            self._logbook.note(self._mission.bequest(self.orderly))
            self._logbook.close()
