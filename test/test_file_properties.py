"""Seeded round trips of every saved format, and seeded damage."""

import random

import numpy as np
import pytest
from testkit.tasks import random_task

from ltl_rl_planner import Experience, InputError, Policy, load_task, train
from ltl_rl_planner.storage.archive import pack, unpack


@pytest.mark.parametrize("seed", range(8))
def test_saved_results_read_back_whole_and_act_alike(tmp_path, seed):
    keys = {"learner": "sgd", "training": {"hidden_units": [32, 24], "max_passes": 5}}
    task = random_task(tmp_path, seed, signals={"tür": {}} if seed % 2 else {}, **keys)
    result, world = train(task), task.world
    result.save(tmp_path)
    policy, experience = Policy.load(tmp_path / "policy.npz"), Experience.load(tmp_path / "experience.npz", world)
    assert policy.to_bytes() == result.policy.to_bytes()
    assert policy.world.fingerprint == world.fingerprint
    assert policy.shortfall == result.policy.shortfall
    for state, memory in np.ndindex(policy.actions.shape):
        letter = memory, state // world.valuations, world.labels(state)
        assert policy.observe(*letter) == result.policy.observe(*letter)
    np.testing.assert_equal(vars(experience), vars(result.experience))
    if result.weights:
        with unpack(tmp_path / "checkpoint.npz", "checkpoint", 1) as (_, weights):
            np.testing.assert_equal(weights, result.weights)


@pytest.fixture(scope="module")
def result():
    return train(load_task("case1", {"learner": "model_based"}))


@pytest.mark.parametrize("kind", ["policy", "experience"])
def test_a_damaged_file_is_refused_by_name_or_reads_whole(tmp_path, result, kind):
    result.save(tmp_path)
    path, draw = tmp_path / f"{kind}.npz", random.Random(0)
    clean = path.read_bytes()

    def read():
        return Policy.load(path).to_bytes() if kind == "policy" else vars(Experience.load(path, result.policy.world))

    whole, refusals = read(), []
    for length in range(0, len(clean), 37):
        path.write_bytes(clean[:length])
        with pytest.raises(InputError, match=f"{kind}.npz: not a saved {kind}"):
            read()
    for at in draw.sample(range(len(clean)), 500):
        path.write_bytes(clean[:at] + bytes([clean[at] ^ draw.randrange(1, 256)]) + clean[at + 1 :])
        try:
            np.testing.assert_equal(read(), whole)
        except InputError as error:
            refusals.append(str(error))
    assert len(refusals) > 300
    assert all(refusal.startswith(str(path)) for refusal in refusals)


def test_a_policy_whose_tables_do_not_fit_each_other_is_refused(result):
    with unpack(result.policy.to_bytes(), "policy", 2) as (header, arrays):
        pass
    header = {key: value for key, value in header.items() if key not in ("kind", "version")}
    for name, array in arrays.items():
        for changed in [{**arrays, name: array[..., :-1]}, {key: arrays[key] for key in arrays if key != name}]:
            with pytest.raises(InputError, match="not a saved policy"):
                Policy.from_bytes(pack("policy", 2, header, changed))
    for name in "actions", "edges", "aims":
        with pytest.raises(InputError, match="not a saved policy"):
            Policy.from_bytes(pack("policy", 2, header, {**arrays, name: arrays[name] + 99}))
