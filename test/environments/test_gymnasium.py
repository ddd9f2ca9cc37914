import numpy as np
import pytest
from scipy.sparse import csr_array

import ltl_rl_planner as ltl

gymnasium = pytest.importorskip("gymnasium")


class OnlyResetAndStep:
    def __init__(self, env):
        self.reset, self.step = env.reset, env.step
        self.observation_space, self.action_space = env.observation_space, env.action_space


def lake_labels(state):
    return {"hole"} if state in (5, 7, 11, 12) else {"goal"} if state == 15 else set()


def test_the_slippery_frozen_lake_is_learned_through_reset_and_step():
    env = gymnasium.make("FrozenLake-v1", is_slippery=True)
    result = ltl.train_on_env(OnlyResetAndStep(env), lake_labels, "!hole U goal")
    policy, chance = result.policy, np.eye(16)[15]
    moves = [policy.observe(policy.initial_memory, state, lake_labels(state)).action.value for state in range(16)]
    for _ in range(3000):  # Scored on Gymnasium's own table, with no step limit.
        chance = [sum(p * chance[to] for p, to, *_ in env.unwrapped.P[state][moves[state]]) for state in range(16)]
    assert 0.81 <= chance[0] <= 14 / 17 + 1e-9
    assert not result.verdict.exact
    assert not policy.shortfall
    assert 0.7 < result.verdict.lower_bounds["satisfaction_probability"] < chance[0]


def test_an_environment_with_continuous_states_is_refused():
    with pytest.raises(ltl.InputError, match="must be Discrete"):
        ltl.train_on_env(gymnasium.make("CartPole-v1"), lambda state: (), "true")


@pytest.mark.parametrize("name", ["case1", "warehouse"])
def test_the_product_passes_gymnasiums_own_check(name):
    from gymnasium.utils.env_checker import check_env

    env = ltl.ProductEnv(ltl.load_task(name))
    check_env(env, skip_render_check=True)
    assert env.observation_space.contains(env.reset(seed=0)[0])


def test_the_product_pays_the_papers_rewards():
    env = ltl.ProductEnv(ltl.load_task("case1", {"world.execution_probability": 1}))
    env.reset(seed=0)
    up, right, down, left = range(4)
    steps = [env.step(action) for action in [left, down, down, down, down, up, right, right, right, right, down]]
    assert [step[1] for step in steps] == [-100, *[-2] * 9, -1]
    assert [step[2] for step in steps] == [False] * 10 + [True]


@pytest.mark.parametrize("learner", ["model_based", "reduced_variance"])
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_any_finite_mdp_can_be_learned(tmp_path, learner, form):
    # From 0, `bold` wins 60% at once. `careful` goes by 1, where only `bold` is available, and wins 0.9 * 0.8.
    bold = [[0, 0, 0.6, 0.4], [0, 0, 0.8, 0.2], [0, 0, 1, 0], [0, 0, 0, 1]]
    careful = [[0, 0.9, 0, 0.1], [0] * 4, [0] * 4, [0] * 4]
    matrices = [form(np.array(matrix)) for matrix in (bold, careful)]
    task = ltl.mdp_task(matrices, [(), (), {"won"}, ()], "F won", action_names=["bold", "careful"], learner=learner)
    ltl.train(task).save(tmp_path)
    policy = ltl.Policy.load(tmp_path / "policy.npz")
    assert policy.observe(policy.initial_memory, 0, ()).action.name == "careful"
    assert ltl.evaluate(task, policy).policy.satisfaction_probability == pytest.approx(0.72)


def test_rows_that_are_no_distribution_are_refused():
    with pytest.raises(ltl.InputError, match="state 1 and action 0"):
        ltl.mdp_task([np.array([[1, 0], [0.5, 0.4]])], [{"a"}, ()], "F a")
