"""Whether the samples themselves support a policy, whatever the true world is."""

import numpy as np

from ..planning.solvers.policy_iteration import evaluate
from ..sampling.exploration import Evidence
from ..sampling.regret import runs
from ..task.task import Task
from ..world.experience import Experience
from ..world.world import World

THIN = 30  # Tries. With fewer, a slip of one in ten goes unseen one time in twenty.
# In the objective's tolerances: past these a policy falls short. An estimate is noisier than a learner's error.
_LEARNING_LOSS, _SAMPLING_LOSS = 10, 100
_THIN_STEPS = 0.5  # In two laps, on moves covered too thinly.


def thin_cells(world: World, experience: Experience) -> list[str]:
    tries = experience.tries(world).reshape(world.cells, -1)
    return [world.describe(cell) for cell in np.flatnonzero(tries.min(axis=1) < THIN).tolist()]


def unsupported(task: Task, evidence: Evidence, actions: np.ndarray, exact: bool) -> tuple[str, ...]:
    """Why the samples themselves do not support the policy, if they do not."""
    objective, optimum = evidence.plan
    starts, visits, tolerance = runs(objective, optimum)
    if starts.any():
        loss = starts @ (optimum.values - evaluate(objective.mdp, actions).values)
        if loss > _LEARNING_LOSS * tolerance:
            return ("training ended before it converged. Raise training.max_passes",)
    if not exact and objective.stuck[task.space.start] and not task.settings.soft:
        return ("the experience shows no way to complete the task. Record more",)
    cells = task.space.cell[objective.mdp.product_state]
    thin = evidence.experience.tries(task.world)[cells * task.space.actions + actions.clip(0)] < THIN
    if not exact and (evidence.regret.ratio > _SAMPLING_LOSS or visits[thin].sum() > _THIN_STEPS):
        return ("the experience is too thin to tell good moves from bad ones. Record more",)
    return ()
