"""The trainer: it learns from the gridworld node or from a file, and publishes the policy."""

import array
import json
import os
import re
from argparse import Namespace
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import rclpy.task
from ltl_rl_msgs.action import Train
from ltl_rl_msgs.msg import Edits
from ltl_rl_msgs.msg import Policy as PolicyMessage
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from std_msgs.msg import String

from ...errors import InputError
from ...logic.history import History, Letter
from ...policy.table import Policy
from ...progress import Progress
from ...storage.store import MAX_MEGABYTES, entry_for, in_use, prune
from ...storage.validation import validate
from ...task.task import Task, task_at
from ...task.under_way import edited_task
from ...task.values import Positive, Section
from ...training.pipeline import train
from ...training.progress import progress_bars
from ...training.result import Result, find_saved
from ...world.experience import Experience
from ..adapters.formula import BUSY, FormulaParameter
from ..adapters.orders import OrderServer
from ..adapters.robot_view import RobotView
from ..adapters.sampling import GridworldSampler
from ..adapters.worker import WhenDone, Worker
from ..launch.lifetime import Lifetime
from ..task_node import HEARTBEAT, LATCHED, TaskNode


class _Room(Section):
    store_megabytes: Positive


class Trainer(TaskNode):
    WATCHES_THE_ROBOT = False
    WRITABLE = re.compile("formula")

    def __init__(self, name: str, options: Namespace, lifetime: Lifetime) -> None:
        super().__init__(name, options, lifetime)
        site = self.site
        task = task_at(site)
        self._megabytes = validate(_Room, {"store_megabytes": options.store_megabytes or MAX_MEGABYTES}).store_megabytes
        self._store_entry = ExitStack()  # It holds that of the newest policy.
        self._experience = Experience.load(options.experience, site.world) if options.experience else None
        self._worker, self._goal_taken, self._has_published = Worker(self), False, False
        self._robot = RobotView(self)
        self._edit: History | None = None  # The progress at an edit that still needs its policy.
        self._gives_way = False  # Whether the training in hand is cancelled for a newer edit.
        self._orders = OrderServer(self, self._robot, self._plan_order, self._worker.cancel)
        self.every(HEARTBEAT, self._train_for_edit)
        self._formula = FormulaParameter(self, self._robot, task, lambda: self._busy, self._retrain)
        self._policies = self.create_publisher(PolicyMessage, "policy", LATCHED)
        self._verdicts = self.create_publisher(String, "verdict", LATCHED)
        self._gridworld = None if options.experience else GridworldSampler(self, self._worker.check_cancelled)
        self._server = ActionServer(
            self,
            Train,
            "train",
            self._execute,
            goal_callback=self._on_goal,
            cancel_callback=self._on_cancel,
            callback_group=ReentrantCallbackGroup(),
        )
        if not self._reuse(task):
            self._begin(task, partial(self._on_first_result, task))

    def close(self) -> None:
        self._worker.close()
        self._server.destroy()
        self._orders.close()

    def on_edits(self, message: Edits) -> None:
        """The speed matters to a policy only where something else takes time too."""
        before = self.site
        super().on_edits(message)
        world, policy = self.site.world, self._robot.policy
        timed = (
            world.acts
            or world.pace is not None
            or before.world.pace is not None
            or not policy
            or policy.automaton.timed
        )
        if timed or before.fingerprint != self.site.fingerprint:
            self._edit = [Letter(tuple(labels), seconds) for labels, seconds in json.loads(message.history)]
            if self._gives_way:
                self._worker.cancel()

    def _train_for_edit(self) -> None:
        if self._edit is None or self._busy:
            return
        history, self._edit = self._edit, None
        sites = (self._formula.in_force_at(each) for each in (self._robot.site_here(), self.site))
        try:
            task = edited_task(next(sites), next(sites), self._robot.policy, history)
        except InputError as error:
            self.log.error(reason := f"The edit leaves no policy: {error}")
            return self._verdicts.publish(String(data=reason))
        self._begin(task, partial(self._on_later_result, task, continues=True))
        self._gives_way = True

    def _plan_order(self, task: Task, when_done: WhenDone) -> None:
        if self._busy or self._edit is not None:
            raise InputError(BUSY)
        self._worker.begin(partial(self._learn, task, lambda *_: self._worker.check_cancelled()), when_done)
        self._gives_way = True

    @property
    def _busy(self) -> bool:
        return self._worker.busy or self._goal_taken

    def _entry(self, task: Task) -> Path:
        return entry_for(self.options.store, task.fingerprint, task.settings_fingerprint)

    def _reuse(self, task: Task) -> bool:
        folder = self._entry(task)
        try:
            saved = None if self.options.experience else find_saved(task, folder)
        except InputError as error:
            self.log.warning(f"Training again, because {error}")
            return False
        if saved:
            self._experience = saved.experience
            policy = replace(saved.policy, typed_formula=task.typed_formula)  # The same formula may be typed otherwise.
            self._publish(task, policy, f"Reusing the saved policy in {folder}\n{saved.verdict}")
        return saved is not None

    def _publish(self, task: Task, policy: Policy, verdict: str, continues: bool = False) -> None:
        verdict = "\n".join(filter(None, [verdict, self._formula.dropped_rules(task)]))
        self.log.info(verdict)
        self._verdicts.publish(String(data=verdict))
        data = array.array("B", policy.to_bytes())
        message = PolicyMessage(formula=policy.formula, data=data, simulated=self.simulated)
        message.replaces, message.formula_overridden = self._has_published, "formula" in self.overrides
        message.continues = continues
        self._policies.publish(message)
        self._has_published = True
        self._formula.adopt(task)
        self._store_entry.close()
        self._store_entry.enter_context(in_use(self._entry(task)))

    def _begin(self, task: Task, when_done: WhenDone, goal: Any = None) -> None:
        self._gives_way = False
        self.log.info(f"Training for {task.formula}")
        self._worker.begin(partial(self._train, task, goal), when_done)

    def _train(self, task: Task, goal: Any) -> Result:
        entry = self._entry(task)
        with suppress(OSError):  # Saving reports it.
            entry.mkdir(parents=True, exist_ok=True)
        with in_use(entry):
            prune(self.options.store, self._megabytes)  # Before too, in case trainings keep being cut short.
            result = self._train_and_save(task, goal, entry)
            prune(self.options.store, self._megabytes)
        return result

    def _train_and_save(self, task: Task, goal: Any, entry: Path) -> Result:
        # What the experience of earlier formulas gave would not repeat for the same seed, so it is kept apart.
        folder, told = entry / ("retrained" if self._experience else ""), ("", -1)
        with progress_bars() as show:

            def progress(stage: str, fraction: float) -> None:
                nonlocal told
                self._worker.check_cancelled()
                show(stage, fraction)
                if stage != told[0] or int(4 * fraction) > told[1]:
                    told = stage, int(4 * fraction)
                    if not os.isatty(2):
                        self.log.info(f"{stage} [{'#####' * told[1]:.<20}]")
                    if goal:
                        goal.publish_feedback(Train.Feedback(stage=stage, fraction=float(fraction)))

            result = self._learn(task, progress, folder)
        try:
            result.save(folder)
            self.log.info(f"Saved {folder / 'policy.npz'}")
        except InputError as error:
            self.log.warning(f"The policy is not saved: {error}")
        self._experience = result.experience
        return result

    def _learn(self, task: Task, progress: Progress, folder: Path | None = None) -> Result:
        if self._gridworld:
            self._gridworld.connect()
        return train(task, self._experience, self._gridworld, progress, folder, self.log.info)

    def _on_first_result(self, task: Task, job: Future[Result]) -> None:
        result = job.result()  # With no policy there is nothing to go on with, so an error ends the node.
        self._publish(task, result.policy, result.describe())

    def _retrain(self, task: Task) -> None:
        self._begin(task, partial(self._on_later_result, task))

    def _on_later_result(self, task: Task, job: Future[Result], continues: bool = False) -> str:
        """Publish the policy, or else say why the old task goes on."""
        if error := job.exception():
            reason = str(error) or "the training was cancelled"
        elif (result := job.result()).verdict.shortfall and not self.settings.drive_short_policy:
            reason = f"its policy falls short: {result.verdict.shortfall[0]}"
        else:
            self._publish(task, result.policy, result.describe(), continues)
            return ""
        self.log.error(reason := f"The task is unchanged: {reason}")
        self._formula.settle()
        return reason

    def _on_goal(self, goal: Train.Goal) -> GoalResponse:
        if self._busy:
            self.log.warning("Refusing to train: a training is in progress")
            return GoalResponse.REJECT
        self._goal_taken = True
        return GoalResponse.ACCEPT

    def _on_cancel(self, goal: Any) -> CancelResponse:
        self._worker.cancel()
        return CancelResponse.ACCEPT

    async def _execute(self, goal: Any) -> Train.Result:
        try:
            task = self._formula.task_for(goal.request.formula)
        except InputError as error:
            goal.abort()
            return Train.Result(verdict=str(error))
        finally:
            self._goal_taken = False
        done = rclpy.task.Future(executor=self.executor)
        self._begin(task, lambda job: done.set_result((job, self._on_later_result(task, job))), goal)
        if goal.is_cancel_requested:
            self._worker.cancel()
        job, failure = await done
        if failure:
            (goal.canceled if goal.is_cancel_requested else goal.abort)()
            return Train.Result(verdict=failure)
        goal.succeed()
        return Train.Result(verdict=job.result().describe(), summary=json.dumps(job.result().summary))
