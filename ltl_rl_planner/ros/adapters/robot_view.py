"""What the trainer knows of the robot: where it is, its status, and the policy in force."""

from collections.abc import Callable
from dataclasses import replace

from ltl_rl_msgs.msg import Policy as PolicyMessage
from ltl_rl_msgs.msg import Status

from ...driving.observation import Observation
from ...policy.table import Policy
from ...task.site import Site
from ..task_node import LATCHED, TaskNode
from .observations import ObservationSubscriber


class RobotView:
    def __init__(self, node: TaskNode) -> None:
        self._node, self._active, self.status = node, PolicyMessage(), Status()
        self.observation: Observation | None = None
        self.on_status: Callable[[Status], None] = lambda status: None
        ObservationSubscriber(node, lambda observation: setattr(self, "observation", observation))
        node.create_subscription(Status, "status", self._on_status, LATCHED)
        node.create_subscription(PolicyMessage, "active_policy", self._on_policy, LATCHED)

    @property
    def policy(self) -> Policy | None:
        return Policy.from_bytes(self._active.data.tobytes()) if self._active.data else None

    def site_here(self) -> Site:
        """The site, begun where the robot stands."""
        site, observation = self._node.site, self.observation
        world = replace(site.world, start=site.world.cell_at(observation.place)) if observation else site.world
        return replace(site, source="where the robot stands", world=world)

    def _on_status(self, status: Status) -> None:
        self.status = status
        self.on_status(status)

    def _on_policy(self, message: PolicyMessage) -> None:
        if message.simulated == self._node.simulated:
            self._active = message
