"""The trainer's `formula` parameter. Setting it asks for a new task, and reading it gives the one in force."""

from collections.abc import Callable

from ltl_rl_msgs.msg import Status
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter

from ...errors import InputError
from ...task.site import Site
from ...task.task import Task, task_at
from ...task.under_way import with_formula
from ..task_node import TaskNode
from .robot_view import RobotView

BUSY = "a training is in progress. Try again when it ends"


class FormulaParameter:
    def __init__(
        self, node: TaskNode, robot: RobotView, first: Task, busy: Callable[[], bool], on_task: Callable[[Task], None]
    ) -> None:
        self._node, self._robot, self._first, self._busy, self._on_task = node, robot, first, busy, on_task
        self._in_force = first.settings.formula
        self._typed = {first.formula: self._in_force}  # By the formula as understood.
        self._settling, robot.on_status = False, self._on_status
        node.add_on_set_parameters_callback(self._on_parameters)

    def in_force_at(self, site: Site) -> Site:
        return with_formula(site, self._in_force) if self._in_force != self._first.settings.formula else site

    def task_for(self, formula: str) -> Task:
        """The task with another formula, begun where the robot stands. An empty one means that in force."""
        node, observation = self._node, self._robot.observation
        if not formula.strip() and self.in_force_at(node.site) is node.file_site:
            return self._first
        site = self._robot.site_here()
        task = task_at(with_formula(site, formula) if formula.strip() else self.in_force_at(site))
        state = task.space.world.state(site.world.start, observation.labels if observation else ())
        if task.space.enter(state, task.automaton.initial).violated and not site.settings.soft:
            raise InputError("where the robot stands, the signals already violate it")
        return task

    def dropped_rules(self, task: Task) -> str:
        """A warning, if the task allows a region or a signal that the task file always forbids."""
        names = task.world.names
        dropped = sorted({*self._first.automaton.forbidden(names)} - {*task.automaton.forbidden(names)})
        return f"Unlike the task file's, this formula does not forbid {', '.join(dropped)}." if dropped else ""

    def adopt(self, task: Task) -> None:
        """Take a task to be in force, until a planner says otherwise."""
        self._in_force = self._typed[task.formula] = task.settings.formula
        self.settle()

    def settle(self) -> None:
        if not self._busy() and self._node.get_parameter("formula").value != self._in_force:
            self._settling = True
            self._node.set_parameters([Parameter("formula", value=self._in_force)])
            self._settling = False

    def _on_status(self, status: Status) -> None:
        """The planner may refuse a new formula, since the robot moves on, or follow one from before a restart."""
        if status.formula:
            policy = None if status.formula in self._typed else self._robot.policy
            if policy and (policy.formula, policy.typed_formula) == (status.formula, self._first.typed_formula):
                self._typed[status.formula] = self._first.settings.formula  # With the rules of live edits.
            elif policy and policy.formula == status.formula:
                self._typed[status.formula] = status.formula
            self._in_force = self._typed.get(status.formula, status.formula)
            self.settle()

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        formula = next((each.value for each in parameters if each.name == "formula"), None)
        if formula is not None and not self._settling:
            try:
                if self._busy():
                    raise InputError(BUSY)
                if not formula.strip():
                    raise InputError("the formula is empty")
                self._on_task(task := self.task_for(formula))
                return SetParametersResult(successful=True, reason=self.dropped_rules(task))
            except InputError as error:
                return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)
