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
    result = ltl.train_on_env(OnlyResetAndStep(env), lake_labels, "!hole U goal", training={"sample_budget": 300_000})
    policy, chance = result.policy, np.eye(16)[15]
    moves = [policy.observe(policy.initial_memory, state, lake_labels(state)).action.value for state in range(16)]
    for _ in range(3000):  # Scored on Gymnasium's own table, with no step limit.
        chance = [sum(p * chance[to] for p, to, *_ in env.unwrapped.P[state][moves[state]]) for state in range(16)]
    assert 0.81 <= chance[0] <= 14 / 17 + 1e-9
    assert not result.verdict.exact
    assert not policy.shortfall
    assert 0.7 < result.verdict.lower_bounds["satisfaction_probability"] < chance[0]


def test_a_learner_that_lists_states_refuses_continuous_ones():
    with pytest.raises(ltl.InputError, match=r"needs spaces that are Discrete.*Use `deep_q`"):
        ltl.train_on_env(gymnasium.make("CartPole-v1"), lambda state: (), "true", learner="model_based")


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


class TwoStarts(gymnasium.Env):
    """From state 0 it always wins, and from state 1 one time in ten."""

    observation_space, action_space = gymnasium.spaces.Discrete(4), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(2))
        return self.state, {}

    def step(self, action):
        return 2 if self.np_random.random() < [1, 0.1][self.state] else 3, 0.0, True, False, {}


def test_the_verdict_is_over_the_starts_that_reset_gives():
    result = ltl.train_on_env(TwoStarts(), lambda state: {"won"} if state == 2 else (), "F won", learner="model_based")
    assert result.verdict.policy.satisfaction_probability == pytest.approx(0.55, abs=0.02)
    assert 0.45 < result.verdict.lower_bounds["satisfaction_probability"] < 0.55
    assert result.verdict.policy.first_lap_steps == pytest.approx(1)


def cliff_labels(state):
    return {"cliff"} if 36 < state < 47 else {"goal"} if state == 47 else ()


def test_a_label_that_is_never_observed_is_named_and_can_come_from_a_transition():
    env, formula = gymnasium.make("CliffWalking-v1", is_slippery=True), "F goal & G !cliff"
    settings = {"learner": "model_based", "training": {"sample_budget": 60_000}}
    assert "But 'cliff' was never observed" in ltl.train_on_env(env, cliff_labels, formula, **settings).describe()
    falls = {"cliff": lambda transition: transition.reward == -100}
    result = ltl.train_on_env(env, cliff_labels, formula, transition_labels=falls, **settings)
    assert not result.verdict.never_observed
    policy = result.policy
    assert policy.observe(policy.initial_memory, 36, {"cliff"}).violated
    for _ in range(30):
        step = policy.observe(policy.initial_memory, env.reset()[0], ())
        while not step.finished:
            state, reward, *_ = env.step(step.action.value)
            assert reward != -100
            step = policy.observe(step.memory, state, cliff_labels(state))


def test_the_verdict_says_what_the_time_limit_costs():
    env = gymnasium.make("FrozenLake8x8-v1")
    names = [{"hole"} if tile == b"H" else {"goal"} if tile == b"G" else () for tile in env.unwrapped.desc.ravel()]
    settings = {"learner": "model_based", "training": {"sample_budget": 150_000}}
    result = ltl.train_on_env(env, names.__getitem__, "!hole U goal", **settings)
    policy, chance = result.policy, np.eye(64)[63]
    steps = [policy.observe(policy.initial_memory, state, names[state]) for state in range(64)]
    moves = [step.action.value if step.action else 0 for step in steps]
    for _ in range(200):
        chance = [sum(p * chance[to] for p, to, *_ in env.unwrapped.P[state][moves[state]]) for state in range(64)]
    assert result.verdict.timely_probability == pytest.approx(chance[0], abs=0.04)
    assert "An episode ends after 200 steps" in result.describe()
