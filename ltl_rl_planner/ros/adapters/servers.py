"""What a real robot's acts call: `Trigger` services, action servers, and buttons."""

import time
import uuid
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from ltl_rl_msgs.msg import Action
from rclpy.action import ActionClient
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from unique_identifier_msgs.msg import UUID

from ...driving.reasons import Cause, Reason
from ...errors import blame
from ..task_node import TaskNode
from .goals import action_type, filled

NO_GOAL = [0] * 16
_LAST_WORD = 0.2  # Seconds for a cancellation to leave a process that is ending.


class _Call:
    """A service or a button cannot be cancelled."""

    def __init__(self, on_end: Callable[[], None]) -> None:
        self.succeeded: bool | None = None
        self.message, self.goal, self._on_end = "", NO_GOAL, on_end

    def end(self, succeeded: bool, message: str = "") -> None:
        self.succeeded, self.message = succeeded, message[:200] or "it gave no reason"
        self._on_end()

    def cancel(self) -> None:
        pass


class _Goal(_Call):
    def __init__(self, on_end: Callable[[], None], client: Any, goal: Any) -> None:
        super().__init__(on_end)
        self.goal, self._cancelled = list(uuid.uuid4().bytes), False
        self._handle: Any = None
        client.send_goal_async(goal, goal_uuid=UUID(uuid=self.goal)).add_done_callback(self._on_accepted)

    def cancel(self) -> None:
        self._cancelled = True
        if self._handle and self.succeeded is None:
            self._handle.cancel_goal_async()

    def _on_accepted(self, future: Any) -> None:
        if not future.result().accepted:
            return self.end(False, "the server rejected the goal")
        self._handle = future.result()
        self._handle.get_result_async().add_done_callback(self._on_result)
        if self._cancelled:
            self.cancel()

    def _on_result(self, future: Any) -> None:
        """Nav2's docking server also has a field `success`, and an error's code and message."""
        status, result = future.result().status, future.result().result
        details = (getattr(result, name, "") for name in ("error_msg", "message", "error_code"))
        said = next((f": {each}" for each in details if each), "")
        ended = "was cancelled" if status == GoalStatus.STATUS_CANCELED else "failed"
        self.end(status == GoalStatus.STATUS_SUCCEEDED and getattr(result, "success", True), f"the goal {ended}{said}")


class RosServers:
    def __init__(self, node: TaskNode, on_end: Callable[[], None]) -> None:
        self._node, self._on_end, self._actions = node, on_end, node.settings.actions
        self._clients: dict[str, Any] = {}
        self._goals: dict[str, Any] = {}
        self._newest: tuple[str, _Call] | None = None
        for name, action in self._actions.items():
            with blame(f"{node.site.source}: actions.{name}"):
                if action.service:
                    self._clients[name] = node.create_client(Trigger, action.service)
                elif action.action:
                    kind = action_type(action.type)
                    with blame("goal"):
                        self._goals[name] = filled(kind.Goal(), action.goal)
                    self._clients[name] = ActionClient(node, kind, action.action)
                elif action.until not in ("", *node.settings.signals):
                    for quality in 10, qos_profile_sensor_data:  # A press comes once, and must not be lost.
                        node.create_subscription(Bool, action.until, partial(self._on_button, name), quality)

    def missing(self, names: Collection[str]) -> Reason | None:
        for name in (name for name in names if name in self._clients):
            action, client = self._actions[name], self._clients[name]
            if not (client.service_is_ready() if action.service else client.server_is_ready()):
                server = self._node.resolve_service_name(action.service or action.action)
                kind = action.type or "std_srvs/srv/Trigger"
                return Reason(Cause.SERVER_MISSING, f"the action '{name}' has no server: no {kind} at {server}")
        return None

    def call(self, name: str) -> _Call:
        action, call = self._actions[name], _Call(self._on_end)
        if action.service:
            reply = self._clients[name].call_async(Trigger.Request())
            reply.add_done_callback(lambda done: call.end(done.result().success, done.result().message))
        elif action.action:
            call = _Goal(self._on_end, self._clients[name], self._goals[name])
        self._newest = name, call
        return call

    def close(self) -> None:
        if self._newest and isinstance(goal := self._newest[1], _Goal) and goal.succeeded is None:
            goal.cancel()
            time.sleep(_LAST_WORD)
        for name in self._goals:
            self._clients[name].destroy()

    def _on_button(self, name: str, message: Bool) -> None:
        if message.data and self._newest and self._newest[0] == name and self._newest[1].succeeded is None:
            self._newest[1].end(True)


class GoalBrake:
    """A planner that is killed cancels nothing, and a docking server would drive on. So the driver cancels too."""

    def __init__(self, node: TaskNode) -> None:
        self._cancelled = NO_GOAL
        self._clients = {
            name: node.create_client(CancelGoal, f"{action.action}/_action/cancel_goal")
            for name, action in node.settings.actions.items()
            if action.action and not node.simulated
        }

    def cancel(self, action: Action) -> None:
        if action.doing in self._clients and (goal := action.goal.tolist()) not in (NO_GOAL, self._cancelled):
            self._cancelled, request = goal, CancelGoal.Request()
            request.goal_info.goal_id.uuid = goal
            self._clients[action.doing].call_async(request)
