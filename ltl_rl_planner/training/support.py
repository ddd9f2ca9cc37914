"""Whether the samples themselves support a policy, whatever the true world is."""

import numpy as np

from ..learning.greedy import TIE_TOLERANCE
from ..planning.objectives.base import Objective
from ..planning.solvers.policy_iteration import Solution, evaluate
from ..sampling.exploration import Evidence
from ..task.task import Task
from ..world.world import World

THIN = 30  # Tries. With fewer, a slip of one in ten goes unseen one time in twenty.
# In the objective's tolerances: past these a policy falls short. An estimate is noisier than a learner's error.
_LEARNING_LOSS, _SAMPLING_LOSS = 10, 100
_THIN_STEPS = 0.5  # In two laps, on moves covered too thinly.


def thin_cells(world: World, evidence: Evidence) -> list[str]:
    thin = (evidence.estimate.tries.reshape(world.cells, -1) < THIN).any(axis=1)
    thin &= ~world.pockets(evidence.experience.state_action, evidence.experience.next_cell)
    return [world.describe(cell) for cell in np.flatnonzero(thin).tolist()]


def unsupported(task: Task, evidence: Evidence, actions: np.ndarray, exact: bool) -> tuple[str, ...]:
    """Why the samples themselves do not support the policy, if they do not."""
    objective, optimum = evidence.plan
    starts, visits, tolerance = evidence.regret.runs
    if starts.any() and not _as_good(objective, optimum, actions):
        loss = starts @ (optimum.values - evaluate(objective.mdp, actions).values)
        if loss > _LEARNING_LOSS * tolerance:
            return ("training ended before it converged. Raise training.max_passes",)
    if not exact and objective.stuck[task.space.start] and not task.settings.soft:
        return ("the experience shows no way to complete the task. Record more",)
    thin = evidence.estimate.tries[task.space.sampled_move(objective.mdp.product_state, actions.clip(0))] < THIN
    if not exact and (
        max(evidence.regret.ratio, evidence.regret.pool_ratio) > _SAMPLING_LOSS or visits[thin].sum() > _THIN_STEPS
    ):
        return ("the experience is too thin to tell good moves from bad ones. Record more",)
    return ()


def _as_good(objective: Objective, optimum: Solution, actions: np.ndarray) -> bool:
    """Whether these actions differ from the optimum's only in ties, which spares a linear solve."""
    costs = objective.costs(objective.mdp.backup(optimum.values))
    differ = np.flatnonzero(actions != optimum.actions)
    with np.errstate(invalid="ignore"):
        loss = costs[actions[differ], differ] - costs[:, differ].min(axis=0)
    return not objective.uses_rewards and bool((loss <= TIE_TOLERANCE).all())
