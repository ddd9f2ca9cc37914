"""Why a job's last step ends the run, if it does."""

from ..policy.table import Policy, Step
from ..task.site import Site
from .job import Job
from .observation import Observation
from .reasons import Cause, Reason


def violation(job: Job, here: Observation) -> Reason:
    what = "missed a deadline" if job.monitor.late else "violated the task"
    return Reason(Cause.VIOLATION, f"it {what} at {list(here.place)}")


def is_fenced(site: Site, here: Observation) -> bool:
    """Whether the robot is in a forbidden region, which an edit may have added since the policy was trained."""
    grown, cell = site.grown(site.settings.forbidden).regions, site.world.cell_at(here.place)
    return any(grown[name][cell] for name in site.settings.forbidden)


def already_violated(policy: Policy, here: Observation) -> Reason:
    text = f"{policy.formula} is already violated at {list(here.place)}, where the robot stands"
    return Reason(Cause.ALREADY_VIOLATED, text)


def dead_end(step: Step, here: Observation) -> Reason | None:
    if step.finished:
        return None
    if step.action is None:
        return Reason(Cause.DEAD_END, f"no action was learned for {list(here.place)} at this stage of the task")
    return Reason(Cause.DEAD_END, f"the task cannot be completed from {list(here.place)}") if step.stuck else None


def end_of(job: Job, lap_limit: int) -> Reason | None:
    """A limit of 0 is none. An order or an act is seen through first."""
    if job.performance:
        return None
    if not job.order and job.step.finished:
        if job.monitor.violations:
            return Reason(Cause.ENDED_WITH_VIOLATIONS, "it reached the end, but violated the task")
        return Reason(Cause.TASK_MET, "the task is met")
    if not job.order and job.monitor.laps >= lap_limit > 0:
        return Reason(Cause.LAPS_DRIVEN, "its laps are driven")
    return dead_end(job.step, job.here)
