"""The trainer's `formula` parameter. Setting it asks for a new task, and reading it gives the one in force."""

from collections.abc import Callable
from dataclasses import replace

from ltl_rl_msgs.msg import Status
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from ...driving.observation import Observation
from ...errors import InputError
from ...task.task import Task, task_at
from ..task_node import LATCHED, TaskNode
from .observations import ObservationSubscriber


class FormulaParameter:
    def __init__(self, node: TaskNode, first: Task, busy: Callable[[], bool], on_task: Callable[[Task], None]) -> None:
        self._node, self._first, self._busy, self._on_task = node, first, busy, on_task
        self._in_force = first.settings.formula
        self._typed = {first.formula: self._in_force}  # By the formula as understood.
        self._observation: Observation | None = None
        self._settling = False
        ObservationSubscriber(node, self._on_observation)
        node.create_subscription(Status, "status", self._on_status, LATCHED)
        node.add_on_set_parameters_callback(self._on_parameters)

    def task_for(self, formula: str) -> Task:
        """The task with another formula, begun where the robot stands. An empty one means that in force."""
        if not formula.strip() and self._in_force == self._first.settings.formula:
            return self._first
        site, observation = self._node.site, self._observation
        world = replace(site.world, start=self._node.grid.number(*observation.place)) if observation else site.world
        settings = site.settings.model_copy(update={"formula": formula.strip() or self._in_force, "automaton": ""})
        task = task_at(replace(site, source="where the robot stands", settings=settings, world=world))
        state = task.space.world.state(world.start, observation.labels if observation else ())
        if task.space.enter(state, task.automaton.initial).violated and not settings.soft:
            raise InputError("where the robot stands, the signals already violate it")
        return task

    def adopt(self, task: Task) -> None:
        """Take a task to be in force, until a planner says otherwise."""
        self._in_force = self._typed[task.formula] = task.settings.formula
        self.settle()

    def settle(self) -> None:
        if not self._busy() and self._node.get_parameter("formula").value != self._in_force:
            self._settling = True
            self._node.set_parameters([Parameter("formula", value=self._in_force)])
            self._settling = False

    def _on_observation(self, observation: Observation) -> None:
        self._observation = observation

    def _on_status(self, status: Status) -> None:
        """The planner may refuse a new formula, since the robot moves on, or follow one from before a restart."""
        if status.formula:
            self._in_force = self._typed.get(status.formula, status.formula)
            self.settle()

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        formula = next((each.value for each in parameters if each.name == "formula"), None)
        if formula is not None and not self._settling:
            try:
                if self._busy():
                    raise InputError("a training is in progress. Try again when it ends")
                if not formula.strip():
                    raise InputError("the formula is empty")
                self._on_task(self.task_for(formula))
            except InputError as error:
                return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)
