"""The model-free learner. Each training is kept to a few thousand updates; benchmarks/deep.py has the real sizes."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from scipy.stats import binomtest
from testkit.tasks import make_task

from ltl_rl_planner import Experience, InputError, Policy, train, train_on_env
from ltl_rl_planner.analysis.rollouts import lower_bound, roll_out
from ltl_rl_planner.cli import main
from ltl_rl_planner.learning.deep.batches import FEW_OBSERVATIONS, Batches
from ltl_rl_planner.learning.deep.deep_q import DeepQ
from ltl_rl_planner.learning.deep.rewards import Heads
from ltl_rl_planner.logic.tracker import Tracker
from ltl_rl_planner.logic.translate import translate
from ltl_rl_planner.policy.features import choose_features
from ltl_rl_planner.training import checkpoint, pacing
from ltl_rl_planner.world.replay import Numbers, Replay, Seen, Transitions
from ltl_rl_planner.world.simulator import Simulator

gymnasium = pytest.importorskip("gymnasium")
spaces = gymnasium.spaces
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
QUICK = {"max_updates": 1000, "sample_budget": 12_000, "hidden_units": [32, 32]}


class Rail(gymnasium.Env):
    """A cart is pushed along a rail, and falls off past its ends. A lamp shows nothing of use."""

    observation_space = spaces.Dict({"x": spaces.Box(-1.2, 1.2, (1,)), "lamp": spaces.MultiDiscrete([2, 3])})
    action_space = spaces.Box(-0.15, 0.15, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.steps = self.np_random.uniform(-0.4, 0.4), 0
        return self._observation(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.x, self.steps = self.x + action[0] + self.np_random.normal(0, 0.01), self.steps + 1
        return self._observation(), 0.0, abs(self.x) > 1, self.steps >= 60, {}

    def _observation(self):
        return {"x": np.array([self.x], np.float32), "lamp": self.np_random.integers([2, 3])}


def ends(observation):
    x = observation["x"][0]
    return {"off"} if abs(x) > 1 else {"left"} if x < -0.6 else {"right"} if x > 0.6 else set()


def rails(mode="NextStep"):
    return gymnasium.vector.SyncVectorEnv([Rail] * 16, autoreset_mode=mode)


@pytest.fixture(scope="module")
def trained():
    return train_on_env(rails(), ends, "F(left & F right)", training=QUICK)


def test_a_saved_policy_runs_a_single_environment_as_its_verdict_says(trained, tmp_path):
    trained.save(tmp_path)
    policy, env, wins = Policy.load(tmp_path / "policy.npz"), Rail(), 0
    for seed in range(100):
        observation, memory, over, visits = env.reset(seed=seed)[0], policy.initial_memory, False, ""
        while not over and not (step := policy.observe(memory, observation, ends(observation))).finished:
            observation, _, terminated, truncated, _ = env.step(step.action.value)
            memory, over, visits = step.memory, terminated or truncated, visits + "".join(ends(observation))
        wins += "right" in visits.partition("left")[2]
    assert wins >= 97
    assert trained.verdict.lower_bounds["satisfaction_probability"] > 0.97
    assert trained.summary["samples"] <= QUICK["sample_budget"]
    assert not any("for ever" in note for note in trained.verdict.notes)

    program = (
        "import sys; sys.modules.update(torch=None, scipy=None, gymnasium=None, pydantic=None, numba=None);"
        f"from ltl_rl_planner import Policy; policy = Policy.load({str(tmp_path / 'policy.npz')!r});"
        "print(policy.observe(policy.initial_memory, {'x': [0.0], 'lamp': [0, 0]}, ()).action.value[0])"
    )
    assert float(subprocess.check_output([sys.executable, "-c", program])) < 0


def test_a_damaged_policy_and_a_wrong_observation_are_refused(trained, tmp_path):
    with np.load(_saved(trained.policy, tmp_path)) as archive:
        arrays = dict(archive)
    for name, value in ("layer0", arrays["layer0"][1:]), ("bias", np.array([print], object)):
        np.savez(tmp_path / "bad.npz", **arrays | {name: value})
        with pytest.raises(InputError, match="not a saved policy"):
            Policy.load(tmp_path / "bad.npz")
    for observation in [0.0], {"x": [np.nan], "lamp": [0, 0]}:
        with pytest.raises(InputError, match="the observation"):
            trained.policy.observe(trained.policy.initial_memory, observation, ())


def _saved(policy, folder):
    policy.save(folder / "policy.npz")
    return folder / "policy.npz"


@pytest.mark.parametrize("mode", ["SameStep", "Disabled"])
def test_a_new_formula_with_new_labels_needs_no_new_steps(trained, tmp_path, mode):
    trained.experience.save(tmp_path / "experience.npz")
    result = train_on_env(
        rails(mode),
        lambda observation: ends(observation) | ({"home"} if abs(observation["x"][0]) < 0.2 else set()),
        "GF home & GF right & G !off",
        experience=tmp_path / "experience.npz",
        training=QUICK | {"sample_budget": 1},
    )
    assert result.summary["samples"] == 0
    assert result.verdict.policy.satisfaction_probability > 0.95
    assert result.verdict.policy.laps > 5
    assert any("No finite run shows what happens for ever" in note for note in result.verdict.notes)


def test_the_verdict_parts_violations_from_getting_stuck(trained):
    verdict = train_on_env(
        rails(), ends, "F nowhere & G !off", experience=trained.experience, training=QUICK | {"max_updates": 500}
    ).verdict
    assert verdict.never_observed == ("nowhere",)
    assert verdict.policy.stuck_probability > 0.9
    assert verdict.shortfall == ("it did the task in no episode",)
    assert verdict.upper_bounds["satisfaction_probability"] == pytest.approx(1 - 0.05 ** (1 / verdict.episodes))


@pytest.mark.parametrize(("wins", "tries"), [(0, 9), (7, 20), (300, 300)])
def test_the_bounds_are_clopper_and_pearsons(wins, tries):
    assert lower_bound(wins, tries) == pytest.approx(binomtest(wins, tries, alternative="greater").proportion_ci().low)


def test_an_interrupted_training_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "PERIOD", 0)
    monkeypatch.setattr(pacing, "_CLEAN", 2)  # Or the first check would end it.
    settings, notes, calls = {"checkpoints": tmp_path, "training": QUICK | {"max_updates": 2250}}, [], iter(range(99))

    def die_after_the_first_check(stage, fraction):
        if next(calls) == 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_on_env(rails(), ends, "F left", progress=die_after_the_first_check, **settings)
    result = train_on_env(rails(), ends, "F left", tell=notes.append, **settings)
    assert "at 2,000 updates" in notes[0]
    assert [each.updates for each in result.curve] == [2000, 2250]
    assert result.verdict.policy.satisfaction_probability > 0.97
    result.save(tmp_path)
    assert not list(tmp_path.glob("checkpoint*"))


def test_numpy_and_torch_compute_the_same_network():
    random, automaton = np.random.default_rng(0), translate("FG a | GF b", ["a", "b"]).automaton
    numbers = Numbers(np.zeros(3), np.full(3, 4.0), np.array([0, 1, 1], bool), np.array([1, 1, 0], bool))
    rows = random.integers(5, size=(20, 3)).astype(np.float32)
    heads = Heads(automaton, None)
    agent = DeepQ(features := choose_features(numbers, rows, random), heads, 4, (16, 8), 0, torch.device("cpu"))
    torch.nn.init.normal_(agent.average.advantage.weight)
    expected = agent.average(torch.from_numpy(features.of(rows))).numpy()
    for head, state in enumerate(heads.states):
        assert agent.q_function().logits(rows, np.full(20, state)) == pytest.approx(
            expected[..., head].swapaxes(1, 2), abs=1e-4
        )


def test_a_return_looks_ahead_to_the_end_of_its_own_episode():
    """Two episodes run side by side. One reaches the goal in three steps, and the other is cut off after two."""
    replay, random = Replay("", 1), np.random.default_rng(0)
    replay.add_observations(random.uniform(size=(FEW_OBSERVATIONS + 1, 1)))
    labels = replay.label_numbers([frozenset()] * 4 + [frozenset("g")])
    replay.add(Transitions(np.arange(5), 0, np.arange(2, 7), labels, 0, 1))
    assert replay.following().tolist() == [2, 3, 4, 3, 4]

    heads, cpu = Heads(translate("F g", ["g"]).automaton, None), torch.device("cpu")
    numbers = Numbers(np.zeros(1), np.ones(1), np.zeros(1, bool), np.ones(1, bool))
    agent = DeepQ(choose_features(numbers, replay.observations, random), heads, 1, (8, 8), 0, cpu)
    (batches := Batches(replay, heads, 0, cpu)).refresh(discount=0.5)
    batch = batches.draw()
    for start, worth in enumerate([0.25, 0, 0.5, 0, 1]):  # An untrained network values every state at nearly 0.
        drawn = batch.observations[:, 0] == replay.observations[start, 0].item()
        assert agent.returns(batch)[drawn].mean().item() == pytest.approx(worth, abs=0.01)


class Script:
    """A stream whose episodes read given words, a letter to a step. `.` is no label, and `!` terminates as `a`."""

    time_limit, action_values = 8, np.arange(1)

    def __init__(self, words):
        self._words = words

    def reset(self, seed, anywhere):
        self._at = -1
        return self.step(None, None)

    def step(self, actions, running):
        self._at += 1
        letters = np.array([word[self._at] for word in self._words])
        labels = [frozenset(each.replace("!", "a").strip(".")) for each in letters.tolist()]
        return Seen(np.zeros((len(labels), 1), np.float32), labels, letters == "!", np.full(len(labels), self._at == 8))


def test_episodes_are_scored_by_their_own_letters_and_setbacks_lengthen_the_horizon():
    words = {
        "..aaaaaaa": "satisfied",
        "..!wwwwww": "satisfied",
        ".........": "stuck",
        "aaaaaaw.a": "violated",
        "aaaaaa.aa": "relapsed",
        "aaaaaaa.a": "relapsed",
    }
    automaton, random = translate("FG a & G !w", ["a", "w"]).automaton, np.random.default_rng(0)
    numbers = Numbers(np.zeros(1), np.ones(1), np.zeros(1, bool), np.ones(1, bool))
    features = choose_features(numbers, np.zeros((1, 1)), random)
    q = DeepQ(features, Heads(automaton, None), 1, (8, 8), 0, torch.device("cpu")).q_function()
    runs = roll_out(Script(list(words)), Tracker(automaton), q, 1, random)
    for outcome in "satisfied", "violated", "relapsed":
        assert getattr(runs, outcome).tolist() == [each == outcome for each in words.values()]
    assert runs.stuck.tolist() == [each in ("stuck", "relapsed") for each in words.values()]
    assert runs.steps.tolist() == [8, 2, 8, 6, 8, 8]

    paced = pacing.Pacing(4, last_discount=0.99)
    paced.adapt(runs)
    assert paced.discount == pytest.approx(0.97)


def on_a_grid(folder, formula, layout, start, world, updates=2000, **keys):
    training = {"max_updates": updates, "hidden_units": [64, 64]}
    return make_task(folder, formula, layout, start, world, learner="deep_q", training=training, **keys)


@pytest.mark.parametrize(
    ("formula", "pairs"), [("(GF a & FG !b & GF c) | (GF b & FG !a & GF d)", 1), ("(GF c & FG !b) | (GF d & FG !a)", 2)]
)
def test_it_commits_to_one_rabin_pair(tmp_path, formula, pairs):
    """Going to and fro between a and b visits both pairs' G at once, and satisfies neither."""
    result = train(on_a_grid(tmp_path, formula, ["c . . a b . . d"], (0, 3), {"execution_probability": 1}))
    assert result.policy.automaton.bad.any()
    assert len(result.policy.automaton.good) == pairs
    assert result.verdict.exact
    assert result.verdict.policy.satisfaction_probability == 1


def test_it_arrives_from_cells_that_the_experience_lacks(tmp_path):
    layout = [". " * 11 + "."] * 5 + [". " * 8 + "g . . ."] + [". " * 11 + "."] * 6
    task = on_a_grid(tmp_path, "F g", layout, (0, 0), {"execution_probability": 0.9, "can_stay": False})
    missing = np.random.default_rng(0).choice(144, 29, replace=False)
    whole = Simulator(task.world, task.dynamics, 0).sample(np.full(144 * 4, 30))
    kept = ~np.isin(whole.state_action // 4, missing)
    policy = train(task, Experience(whole.state_action[kept], whole.next_cell[kept], whole.count[kept])).policy
    for cell in missing:
        for _ in range(30):
            if (step := policy.observe(policy.initial_memory, int(cell), task.world.labels(cell))).finished:
                break
            cell = task.world.aims[cell, step.action.value]
        assert step.finished


CAR = """/**:
  ros__parameters:
    formula: "F left"
    environment:
      id: MountainCar-v0
      max_episode_steps: 150
      labels:
        left: "{}"
    training: {{max_updates: 1000, hidden_units: [32, 32]}}
"""


def test_a_task_file_names_an_environment(tmp_path, capsys):
    (task := tmp_path / "car.yaml").write_text(CAR.format("x[0] < -0.7 and not abs(x[1]) > 2 ** 3"))
    assert main(["check", str(task)]) == 0
    assert "2 numbers, 3 actions, episodes of up to 150 steps" in capsys.readouterr().out
    assert main(["train", str(task), "--out", str(tmp_path)]) == 0
    assert main(["evaluate", str(task), str(tmp_path / "policy.npz"), "--seed=1"]) == 0
    assert main(["evaluate", "case1", str(tmp_path / "policy.npz")]) == 2
    assert main(["run", str(task)]) == 2
    assert "only `ltl-rl check`, `train` and `evaluate`" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("label", "option", "words"),
    [
        ("open('made', 'w')", "--seed=0", "cannot be part of a label"),
        ("x[2] > 0", "--seed=0", "not true or false of an observation"),
        ("x[0]", "--seed=0", "not true or false of an observation"),
        ("x[0] >", "--seed=0", "cannot be read"),
        ("x[0] > 0", "--formula=F lfet", "Did you mean 'left'"),
        ("x[0] > 0", "--set=environment.id=MountainKar-v0", "Did you mean 'MountainCar-v0'"),
    ],
)
def test_a_bad_environment_is_refused(tmp_path, capsys, label, option, words):
    (task := tmp_path / "car.yaml").write_text(CAR.format(label))
    assert main(["check", str(task), option]) == 2
    assert words in capsys.readouterr().err


@needs_cuda
def test_it_learns_on_a_gpu_and_a_seed_gives_one_policy():
    """The second runs in a thread, as the trainer node's does."""
    learn = partial(train_on_env, labelling=ends, formula="F(left & F right)", training=QUICK)
    result = learn(rails())
    assert result.summary["device"] == "cuda"
    assert result.verdict.policy.satisfaction_probability > 0.97
    with ThreadPoolExecutor() as pool:
        assert np.array_equal(pool.submit(learn, rails()).result().policy.q.weight, result.policy.q.weight)


@pytest.mark.parametrize("numbers", [1, 300])
def test_a_buffer_that_stops_merging_asks_for_a_new_cuda_graph(numbers):
    replay, heads = Replay("", numbers), Heads(translate("F g", ["g"]).automaton, None)
    batches, layouts = Batches(replay, heads, 0, torch.device("cpu")), []
    for rows in FEW_OBSERVATIONS, 2, 2:
        walk = replay.add_observations(len(replay.observations) + np.arange(rows)[:, None])
        replay.add(Transitions(walk[:-1], 0, walk[1:], replay.label_numbers([frozenset()]), 0, 1))
        batches.refresh(discount=0.9)
        layouts.append(batches.layout)
    assert layouts[0] != layouts[1] == layouts[2]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_batches_keep_up_with_a_buffer_that_stops_merging_and_grows(device):
    replay, heads = Replay("", 1), Heads(translate("F g", ["g"]).automaton, None)
    batches, seen = Batches(replay, heads, 0, torch.device(device)), set()
    for rows in 100, 300, 400, 50, 5_000, 50:
        values = len(replay.observations) + len(seen) + np.arange(rows + 1.0)
        walk = replay.add_observations(values[:, None])
        replay.add(Transitions(walk[:-1], 0, walk[1:], replay.label_numbers([frozenset()]), 0, 1))
        seen |= {*values[:-1]}
        batches.refresh(discount=0.9)
        batch = batches.draw()
        before, after = batch.observations[batch.source, 0], batch.next_observations[batch.target, 0]
        assert {*before.tolist()} <= seen
        assert (after[0] == before + 1).all()
        assert (after[1:] == after[:-1] + batch.follows).all()
    assert batch.follows.float().mean() > 0.9
