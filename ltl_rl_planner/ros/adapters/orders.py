"""The trainer's `order` action. It plans an order within the task's rules, and follows it in the planner's status."""

import array
import secrets
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import rclpy.task
from ltl_rl_msgs.action import Order
from ltl_rl_msgs.msg import OrderPolicy
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup

from ...driving.orders import DROPPED, MET, REFUSED, OrderReport
from ...errors import InputError
from ...task.task import Task
from ...task.under_way import order_task
from ...training.result import Result
from ...world.world import fingerprint
from ..task_node import HEARTBEAT, TaskNode
from .robot_view import RobotView

_PATIENCE = 5.0  # Seconds for the planner to answer.
Plan = Callable[[Task, Callable[[Future[Result]], object]], None]  # It trains in the background, or raises if busy.


class OrderServer:
    def __init__(self, node: TaskNode, robot: RobotView, plan: Plan, stop_planning: Callable[[], None]) -> None:
        self._node, self._robot, self._plan, self._stop_planning = node, robot, plan, stop_planning
        self._publisher, self._taken = node.create_publisher(OrderPolicy, "order_policy", 10), False
        self._server = ActionServer(
            node,
            Order,
            "order",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )
        self._beat: Any = None
        node.every(HEARTBEAT, self._wake)

    def close(self) -> None:
        self._server.destroy()

    async def _execute(self, goal: Any) -> Order.Result:
        result = Order.Result(outcome=REFUSED, reason="another order is under way. Wait for it, or cancel it")
        if not self._taken:
            self._taken = True
            try:
                _, result.outcome, result.reason = await self._see_through(goal, result)
            except InputError as error:
                result.reason = str(error)
            finally:
                self._taken = False
        self._node.log.info(f"The order {goal.request.formula} is {result.outcome}. {result.reason}".strip())
        (goal.succeed if result.outcome == MET else goal.canceled if goal.is_cancel_requested else goal.abort)()
        return result

    async def _see_through(self, goal: Any, result: Order.Result) -> OrderReport:
        robot, jobs = self._robot, list[Future[Result]]()
        if not (policy := robot.policy) or robot.status.state not in ("running", "holding", "done"):
            raise InputError(f"the robot takes no order now: {robot.status.reason or 'no planner is running'}")
        task = order_task(robot.site_here(), goal.request.formula, policy, robot.status.automaton_state)
        message = OrderPolicy(order=secrets.randbits(63) + 1, planner=robot.status.planner)
        self._plan(task, jobs.append)
        goal.publish_feedback(Order.Feedback(activity="planning"))
        while not jobs:
            await self._next_beat()
            if goal.is_cancel_requested:
                self._stop_planning()
        if goal.is_cancel_requested or (error := jobs[0].exception()):
            return OrderReport(
                0, DROPPED, "it was cancelled" if goal.is_cancel_requested else str(error) or "an edit came first"
            )

        assert task.rules
        planned, message.task = jobs[0].result().policy, fingerprint(*policy.automaton.tables())
        message.entries = array.array("i", task.rules.entries(planned.automaton).tolist())
        message.data, result.verdict = array.array("B", planned.to_bytes()), jobs[0].result().describe()
        self._publisher.publish(message)
        return await self._follow(goal, OrderPolicy(order=message.order, planner=message.planner))

    async def _follow(self, goal: Any, cancellation: OrderPolicy) -> OrderReport:
        heard_at, told = time.monotonic(), ""
        while time.monotonic() - heard_at < _PATIENCE:
            await self._next_beat()
            status = self._robot.status
            if status.planner != cancellation.planner:
                return OrderReport(0, DROPPED, "the planner restarted")
            if goal.is_cancel_requested:
                self._publisher.publish(cancellation)
            if status.order == cancellation.order:
                if not (report := OrderReport(status.order, status.order_state, status.order_reason)).open:
                    return report
                heard_at = time.monotonic() if self._node.count_publishers("status") else heard_at
                if (activity := status.reason or status.activity) != told:
                    goal.publish_feedback(Order.Feedback(activity=(told := activity)))
        self._publisher.publish(cancellation)
        return OrderReport(0, DROPPED, "the planner does not answer")

    def _wake(self) -> None:
        if self._beat and not self._beat.done():
            self._beat.set_result(None)

    async def _next_beat(self) -> None:
        self._beat = rclpy.task.Future(executor=self._node.executor)
        await self._beat
