"""The trainer: it learns from the gridworld node or from a file, and publishes the policy."""

import array
import json
import os
import threading
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import rclpy.task
from ltl_rl_msgs.action import Train
from ltl_rl_msgs.msg import Policy as PolicyMessage
from ltl_rl_msgs.msg import Status
from rcl_interfaces.msg import SetParametersResult
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.parameter import Parameter
from std_msgs.msg import String

from ..driving.mission import Letter
from ..errors import InputError
from ..policy import Policy
from ..progress import progress_bars
from ..store import find_saved, folder_for
from ..task.site import Site
from ..task.task import Task, task_at
from ..training import Result, train
from ..world.experience import Experience
from .letters import LetterSubscriber
from .sampling import GridworldSampler
from .task_node import HEARTBEAT, LATCHED, TaskNode


class Cancelled(Exception):
    pass


class Trainer(TaskNode):
    """One training runs at a time, in a thread of its own, while the node goes on answering."""

    WRITABLE = ("formula",)

    def __init__(self, name: str, site: Site, options: Namespace) -> None:
        super().__init__(name, site, options)
        self._task = task_at(site)
        self._experience = Experience.load(options.experience, site.world) if options.experience else None
        self._published: dict[str, Task] = {}
        self._letter: Letter | None = None
        self._worker, self._cancelled = ThreadPoolExecutor(1), threading.Event()
        self._job: Future[Result] | None = None
        self._when_done: Callable[[Future[Result]], object] = self._on_first_policy
        self._refusal = ""
        self._goal_taken = self._settling_parameter = False
        self._policies = self.create_publisher(PolicyMessage, "policy", LATCHED)
        self._verdicts = self.create_publisher(String, "verdict", LATCHED)
        self._gridworld = None if options.experience else GridworldSampler(self, self._check_cancelled)
        self.create_subscription(Status, "status", self._on_status, LATCHED)
        LetterSubscriber(self, self._on_letter)
        self.add_on_set_parameters_callback(self._on_parameters)
        self._server = ActionServer(
            self,
            Train,
            "train",
            self._execute,
            goal_callback=self._on_goal,
            cancel_callback=self._on_cancel,
            callback_group=ReentrantCallbackGroup(),
        )
        self.every(HEARTBEAT / 2, self._collect)
        if not self._reuse():
            self._begin(self._task, self._on_first_policy)

    def close(self) -> None:
        self._cancelled.set()
        self._worker.shutdown()
        self._server.destroy()

    def _reuse(self) -> bool:
        folder = folder_for(self._task, self.options.store)
        try:
            saved = None if self.options.experience else find_saved(self._task, folder)
        except InputError as error:
            self.log.warning(f"Training again, because {error}")
            return False
        if saved:
            self._experience = saved.experience
            self._publish(saved.policy, f"Reusing the saved policy in {folder}\n{saved.verdict}")
        return saved is not None

    def _publish(self, policy: Policy, verdict: str) -> None:
        self.log.info(verdict)
        self._verdicts.publish(String(data=verdict))
        data = array.array("B", policy.to_bytes())
        self._policies.publish(
            PolicyMessage(formula=policy.formula, data=data, replaces=bool(self._published), simulated=self.simulated)
        )
        self._published[policy.formula] = self._task

    # Training

    def _begin(self, task: Task, when_done: Callable[[Future[Result]], object], goal: Any = None) -> None:
        self.log.info(f"Training for {task.formula}")
        self._cancelled.clear()
        self._job, self._when_done = self._worker.submit(self._train, task, goal), when_done

    def _train(self, task: Task, goal: Any) -> Result:
        told = ("", -1)
        with progress_bars() as show:

            def progress(stage: str, fraction: float) -> None:
                nonlocal told
                self._check_cancelled()
                show(stage, fraction)
                if stage != told[0] or int(4 * fraction) > told[1]:
                    told = stage, int(4 * fraction)
                    if not os.isatty(2):
                        self.log.info(f"{stage} [{'#####' * told[1]:.<20}]")
                    if goal:
                        goal.publish_feedback(Train.Feedback(stage=stage, fraction=float(fraction)))

            if self._gridworld:
                self._gridworld.connect()
            result = train(task, self._experience, self._gridworld, progress)
        # What the experience of earlier formulas gave would not repeat for the same seed, so it is kept apart.
        folder = folder_for(task, self.options.store) / ("retrained" if self._experience else "")
        try:
            result.save(folder)
            self.log.info(f"Saved {folder / 'policy.npz'}")
        except InputError as error:
            self.log.warning(f"The policy is not saved: {error}")
        self._experience = result.experience
        if not result.verdict.shortfall or self.settings.drive_short_policy or task is self._task:
            self._task = task
            self._publish(result.policy, result.describe())
            return result
        raise InputError(f"its policy falls short: {result.verdict.shortfall[0]}")

    def _check_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def _collect(self) -> None:
        if self._job and self._job.done():
            job, self._job = self._job, None
            self._when_done(job)
            self._settle_parameter()

    def _on_first_policy(self, job: Future[Result]) -> None:
        job.result()  # With no policy there is nothing to go on with, so an error ends the node.

    # Changing the formula

    def _on_letter(self, letter: Letter) -> None:
        self._letter = letter

    def _on_status(self, status: Status) -> None:
        """The robot moves on during a training, so the planner may still refuse a formula. The old one then stands."""
        kept = self._published.get(status.formula)
        if status.refusal and status.refusal != self._refusal and kept and not self._job:
            self._task = kept
            self._settle_parameter()
        self._refusal = status.refusal

    def _task_for(self, formula: str) -> Task:
        """The task with another formula, begun where the robot stands."""
        world = self.site.world
        if self._letter:
            world = replace(world, start=self.grid.number(*self._letter.place))
        settings = self.settings.model_copy(update={"formula": formula, "automaton": ""})
        task = task_at(replace(self.site, source="where the robot stands", settings=settings, world=world))
        state = world.state(world.start, self._letter.labels if self._letter else ())
        if task.space.enter(state, task.automaton.initial).violated and not settings.soft:
            raise InputError("where the robot stands, the signals already violate it")
        return task

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        formula = next((each.value for each in parameters if each.name == "formula"), None)
        if formula is not None and not self._settling_parameter:
            try:
                if self._job or self._goal_taken:
                    raise InputError("a training is in progress. Try again when it ends")
                if not formula.strip():
                    raise InputError("the formula is empty")
                self._begin(self._task_for(formula), self._failure)
            except InputError as error:
                return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _settle_parameter(self) -> None:
        """`formula` is that of the policy in force."""
        self._settling_parameter = True
        self.set_parameters([Parameter("formula", value=self._task.settings.formula)])
        self._settling_parameter = False

    def _failure(self, job: Future[Result]) -> str:
        """Why a later training gave no policy, if it did not. The old task goes on."""
        if error := job.exception():
            self.log.error(reason := f"The task is unchanged: {str(error) or 'the training was cancelled'}")
            return reason
        return ""

    def _on_goal(self, goal: Train.Goal) -> GoalResponse:
        if self._job or self._goal_taken:
            self.log.warning("Refusing to train: a training is in progress")
            return GoalResponse.REJECT
        self._goal_taken = True
        return GoalResponse.ACCEPT

    def _on_cancel(self, goal: Any) -> CancelResponse:
        self._cancelled.set()
        return CancelResponse.ACCEPT

    async def _execute(self, goal: Any) -> Train.Result:
        try:
            task = self._task_for(goal.request.formula) if goal.request.formula.strip() else self._task
        except InputError as error:
            goal.abort()
            return Train.Result(verdict=str(error))
        finally:
            self._goal_taken = False
        done = rclpy.task.Future(executor=self.executor)
        self._begin(task, done.set_result, goal)
        if goal.is_cancel_requested:
            self._cancelled.set()
        job = await done
        if failure := self._failure(job):
            (goal.canceled if goal.is_cancel_requested else goal.abort)()
            return Train.Result(verdict=failure)
        goal.succeed()
        return Train.Result(verdict=job.result().describe(), summary=json.dumps(job.result().summary))
