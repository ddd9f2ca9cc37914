"""An order from its arrival to its end, as the planner reports it."""

from collections.abc import Sequence
from typing import NamedTuple

from ..errors import InputError
from ..policy.table import Policy
from ..task.site import Site
from ..world.world import fingerprint
from .acting import Servers
from .job import Job, acts_of
from .monitor import look_ahead
from .validation import validate_policy

# As in Status.msg.
QUEUED, ACTIVE, MET, REFUSED, DROPPED = "queued", "active", "met", "refused", "dropped"


class Order(NamedTuple):
    number: int
    policy: Policy
    entries: Sequence[int]  # See Rules.entries.
    task: str  # The fingerprint of the automaton that those are for.


class OrderReport(NamedTuple):
    number: int = 0
    state: str = ""
    text: str = ""  # Why it was refused or dropped.

    @property
    def open(self) -> bool:
        return self.state in (QUEUED, ACTIVE)


class OrderDesk:
    """It takes one order at a time. An order is met when its formula is, or after one lap of an endless one."""

    def __init__(self) -> None:
        self.report = OrderReport()
        self._queued: Order | None = None

    def refuse(self, number: int, text: str) -> None:
        self.report = OrderReport(number, REFUSED, text)

    def take(self, order: Order, job: Job, site: Site, real: bool, servers: Servers | None) -> bool:
        """A trainer sends one at a time, so an order that is still open has lost its sender, and gives way."""
        self.end(job, DROPPED, "another order came")
        try:
            validate_policy(order.policy, site, real)
            if missing := servers and servers.missing(acts_of(order.policy)):
                raise InputError(missing.text)
            _entry(order, job)
        except InputError as error:
            self.refuse(order.number, str(error))
            return False
        self._queued, self.report = order, OrderReport(order.number, QUEUED)
        return True

    def advance(self, job: Job) -> bool:
        """Begin the order once no server is at work, or end it if it is met. Whether either happened."""
        if (order := self._queued) and not (job.performance and job.performance.settings.calls):
            try:
                job.begin_order(order.policy, _entry(order, job))
                self._queued, self.report = None, OrderReport(order.number, ACTIVE)
            except InputError as error:
                self.end(job, REFUSED, str(error))
            return True
        if met := bool(job.order and (job.order.laps or job.order.step.finished)):
            self.end(job, MET, "")
        return met

    def end(self, job: Job, state: str, text: str) -> None:
        if self.report.open:
            self._queued, self.report = None, OrderReport(self.report.number, state, text)
            job.end_order()


def _entry(order: Order, job: Job) -> int:
    if order.task != fingerprint(*job.monitor.policy.automaton.tables()):
        raise InputError("the task changed while the order was planned. Send it again")
    entry = order.entries[job.monitor.automaton_state]
    first = look_ahead(order.policy, entry, job.here)
    if first.violated or not (first.finished or (first.action and not first.stuck)):
        raise InputError(f"it cannot be done from {list(job.here.place)}, where the robot now is, within the rules")
    return entry
