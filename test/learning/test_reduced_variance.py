import copy

import numpy as np
import pytest
import torch
from testkit.tasks import make_task

from ltl_rl_planner import InputError, load_task, train
from ltl_rl_planner.learning import network as architecture
from ltl_rl_planner.learning import reduced_variance
from ltl_rl_planner.learning.network import QNetwork
from ltl_rl_planner.learning.reduced_variance import PrimalDual, Saga

CPU = torch.device("cpu")


def objective_gradients(network, weights, dual, rows, target, mask):
    """Both gradients of f_i in equation (18), by autograd."""
    weights, dual = weights.clone().requires_grad_(), dual.clone().requires_grad_()
    embedding, hidden, output = network.split(weights)
    second = (embedding[rows].tanh() @ hidden / architecture.DENSE_STORAGE).tanh()
    values = architecture.OUTPUT_GAIN * second @ output / architecture.DENSE_STORAGE - network.first_output[rows]
    error = (target[rows] - values) * mask[rows]
    (weighted,) = torch.autograd.grad(values, weights, error, create_graph=True)
    return torch.autograd.grad(-dual @ dual / 2 + dual @ weighted, [weights, dual])


def problem(scale=1.0):
    network = QNetwork(12, (16, 12), 6, seed=0, device=CPU)
    return network, scale * torch.randn(12, 6), (torch.rand(12, 6) < 0.8).to(torch.get_default_dtype())


def test_the_hand_written_gradients_match_autograd_on_equation_18(doubles):
    network, target, mask = problem()
    network.layers.embedding.normal_()  # Far from the linear range, so that every term counts.
    dual, rows = torch.randn_like(network.weights), slice(3, 8)
    dual[12 * 16 :] *= architecture.DENSE_STORAGE
    by_weights, by_dual = objective_gradients(network, network.weights, dual, rows, target, mask)
    gradient = torch.zeros_like(dual)
    at = network.error_gradient(rows, target, mask, network.split(gradient))
    torch.testing.assert_close(gradient - dual, by_dual, rtol=1e-9, atol=1e-9)
    network.curvature(at, network.split(dual), network.split(gradient))
    torch.testing.assert_close(gradient, by_weights, rtol=1e-9, atol=1e-9)


def test_steps_follow_equations_20_to_22(doubles):
    network, target, mask = problem()
    optimiser = PrimalDual(network, mask, seed=0)
    variables = [network.weights.clone(), torch.zeros_like(network.weights)]
    tables = torch.zeros(2, 4, len(network.weights))
    for block in [2, 0, 2, 3, 1, 1, 0, 3]:
        for side, step in (1, optimiser.dual_step), (0, -optimiser.primal_step):
            fresh = objective_gradients(network, *variables, optimiser.blocks[block], target, mask)[side]
            variables[side] = variables[side] + step * (tables[side].mean(0) + fresh - tables[side, block])
            tables[side, block] = fresh
        optimiser.step(block, target)
    torch.testing.assert_close([network.weights, optimiser.dual], variables)


def estimates(optimiser, target, mask):
    """For each side, [blocks, weights]: the gradients, and what SAGA would estimate from each."""
    network = optimiser.network
    fresh = [
        objective_gradients(network, network.weights, optimiser.dual, rows, target, mask) for rows in optimiser.blocks
    ]
    for table, gradients in zip((optimiser.primal_table, optimiser.dual_table), zip(*fresh, strict=True), strict=True):
        guesses = [copy.deepcopy(table).estimate(block, gradient.clone()) for block, gradient in enumerate(gradients)]
        yield torch.stack(gradients), torch.stack(guesses)


def test_the_saga_estimate_is_unbiased_with_a_stale_table(doubles):
    network, target, mask = problem()
    optimiser = PrimalDual(network, mask, seed=0)
    for _ in range(2):
        optimiser.run_pass(target)
    for gradients, guesses in estimates(optimiser, target, mask):
        assert not torch.allclose(guesses, gradients)
        torch.testing.assert_close(guesses.mean(0), gradients.mean(0))


def test_the_learners_variance_vanishes(doubles):
    network, target, mask = problem()
    optimiser, variances = PrimalDual(network, mask, seed=0), []
    for passes in 2, 80:
        for _ in range(passes):
            optimiser.run_pass(target)
        variances.append(np.array([guesses.var(0).sum() for _, guesses in estimates(optimiser, target, mask)]))
    assert (variances[1] < 1e-12 * variances[0]).all()


def test_sagas_variance_vanishes_where_plain_gradients_keep_theirs(doubles):
    points, position = torch.randn(8, 3), torch.zeros(3)
    saga = Saga(8, position)
    for point in torch.randint(8, (1500,)).tolist():
        position -= 0.1 * saga.estimate(point, position - points[point])
    guesses = torch.stack([copy.deepcopy(saga).estimate(point, position - points[point]) for point in range(8)])
    torch.testing.assert_close(position, points.mean(0))
    assert guesses.var(0).sum() < 1e-20
    assert (position - points).var(0).sum() > 1


@pytest.mark.parametrize(("name", "optimum"), [("case1", -99.98), ("case2", -124.37)])
def test_one_step_targets_learn_the_papers_cases_to_one_percent(name, optimum):
    result = train(name)
    assert result.summary["target_backups"] == 1
    assert result.summary["converged"]
    assert result.verdict.policy.paper_return > 1.01 * optimum
    assert result.verdict.policy.first_pass_probability >= 0.54
    assert result.verdict.policy.steps_per_lap <= 60


@pytest.mark.parametrize(("name", "first_pass", "violations"), [("case1", 0.545, 1), ("case2", 0.945, 0.045)])
def test_the_safest_objective_makes_the_cases_as_safe_as_can_be(name, first_pass, violations):
    result = train(load_task(name, {"objective": "safest"}))
    figures = result.verdict.policy
    assert result.summary["converged"]
    assert figures.first_pass_probability >= first_pass
    assert figures.violations_per_lap <= violations
    assert figures.steps_per_lap <= 100


def test_a_seed_repeats_and_another_does_not():
    first, again, other = (train(load_task("case1", {"training.seed": seed})).weights for seed in (5, 5, 6))
    assert np.array_equal(first["embedding"], again["embedding"])
    assert not np.array_equal(first["embedding"], other["embedding"])


def test_it_backs_off_from_steps_that_diverge(monkeypatch):
    monkeypatch.setattr(reduced_variance, "PRIMAL_STEP", 30.0)
    result = train("case1")
    assert result.summary["back_offs"] >= 2
    assert result.verdict.policy.paper_return > 1.01 * -99.98


@pytest.mark.parametrize("execution_probability", [1.0, 0.8])
def test_an_untrained_network_fails_where_a_trained_one_is_optimal(tmp_path, monkeypatch, execution_probability):
    layout = [". . . . .", ". h h . .", ". . . . .", "h . # # .", "g . . . ."]
    world = {"execution_probability": execution_probability}
    task = make_task(
        tmp_path, "F g & G !h", layout, world=world, learner="reduced_variance", training={"max_passes": 300}
    )
    trained = train(task)
    assert trained.verdict.policy.satisfaction_probability > trained.verdict.best.satisfaction_probability - 0.002
    assert trained.summary["tie_breaking_share"] < 0.2
    monkeypatch.setattr(PrimalDual, "step", lambda *arguments: None)
    untrained = train(task)
    assert untrained.verdict.policy.satisfaction_probability < 0.1
    assert untrained.policy.shortfall


def test_more_automaton_states_than_units_are_spread_over_rows(tmp_path):
    layout = ["a . b . c", ". . . . .", "d . h . e"]
    keys = {"learner": "reduced_variance", "training": {"hidden_units": [64, 48]}}
    result = train(make_task(tmp_path, "F a & F b & F c & F d & F e & G !h", layout, (1, 2), **keys))
    assert len(result.weights["embedding"]) > 15
    assert result.verdict.policy.satisfaction_probability > result.verdict.best.satisfaction_probability - 0.01


def test_a_step_never_reads_a_value_back_so_a_cuda_graph_can_hold_it(monkeypatch):
    # Tensors on the meta device have no values: a step that waited for one would raise.
    monkeypatch.setattr(PrimalDual, "top_curvature", lambda optimiser: 1.0)
    meta = torch.device("meta")
    optimiser = PrimalDual(QNetwork(12, (16, 12), 6, seed=0, device=meta), torch.ones(12, 6, device=meta), seed=0)
    held = [optimiser.dual, optimiser.network.weights, optimiser.dual_table.table, optimiser.primal_table.mean]
    optimiser.run_pass(torch.ones(12, 6, device=meta))
    after = [optimiser.dual, optimiser.network.weights, optimiser.dual_table.table, optimiser.primal_table.mean]
    assert all(old is new and new.is_meta for old, new in zip(held, after, strict=True))


def test_a_device_that_is_not_here_is_refused():
    with pytest.raises(InputError, match="no 'cuda:99'"):
        train(load_task("case1", {"training.device": "cuda:99"}))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize("objective", ["paper", "safest"])
def test_cuda_is_the_default_and_learns_as_well_as_the_cpu(objective):
    result = train(load_task("case1", {"objective": objective}))
    assert result.summary["device"] == "cuda"
    assert result.summary["converged"]
    assert result.verdict.policy.first_pass_probability >= 0.54
