import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from ltl_rl_planner import InputError, load_task, train
from ltl_rl_planner.learning.printed import Algorithm1, PrintedNetwork, Transition

STEPS = 5e-4, 1e-2


class PlainLoop:
    """The equations, with torch's own layers and a list for a table."""

    def __init__(self, weights, inputs, buffer):
        hidden = [nn.Linear(3, 10), nn.Tanh(), nn.BatchNorm1d(10), nn.Linear(10, 8), nn.Tanh(), nn.BatchNorm1d(8)]
        self.net, self.inputs, self.buffer = nn.Sequential(*hidden, nn.Linear(8, 4, bias=False)).eval(), inputs, buffer
        vector_to_parameters(weights.clone(), self.net.parameters())
        self.dual = torch.zeros_like(weights)
        self.refresh()
        self.table = [self.gradients(each) for each in buffer]

    @torch.no_grad()
    def refresh(self):
        for at in 2, 5:
            seen = self.net[:at](self.inputs[[each.state for each in self.buffer]])
            self.net[at].running_mean, self.net[at].running_var = seen.mean(0), seen.var(0, unbiased=False)
        self.target = self.net(self.inputs)

    def gradients(self, each):
        parameters = list(self.net.parameters())
        value = self.net(self.inputs[[each.state]])[0, each.action]
        error = each.reward + each.discount * self.target[each.next_state].max() - value
        pull = error * parameters_to_vector(torch.autograd.grad(value, parameters, create_graph=True))
        return torch.stack(
            [parameters_to_vector(torch.autograd.grad(self.dual @ pull, parameters)), pull.detach() - self.dual]
        )

    def step(self, point, factor):
        fresh = self.gradients(self.buffer[point])
        estimate = sum(self.table) / len(self.table) + factor * (fresh - self.table[point])
        self.table[point] = fresh
        vector_to_parameters(self.weights - STEPS[0] * estimate[0], self.net.parameters())
        self.dual = self.dual + STEPS[1] * estimate[1]

    @property
    def weights(self):
        return parameters_to_vector(self.net.parameters()).detach()


@pytest.mark.parametrize("growing", [False, True])
def test_it_matches_a_plain_loop_step_for_step(doubles, growing):
    random, network = np.random.default_rng(0), PrintedNetwork(3, (10, 8), 4)
    inputs, first, chances = 4 * torch.rand(9, 3), network.first_weights(0), random.dirichlet(np.full(6, 5))

    def transition():
        state, action, reached = random.integers([9, 4, 9]).tolist()
        return Transition(state, action, float(random.choice([-1, -2, -100])), float(random.choice([0, 0.99])), reached)

    buffer = [transition() for _ in range(6)]
    algorithm, plain = Algorithm1(network, first.clone(), inputs, [*buffer], STEPS), PlainLoop(first, inputs, buffer)
    for step in range(20):
        if growing:
            algorithm.replace_oldest(new := transition())
            plain.buffer[step % 6] = new
            plain.step(step % 6, 1 / 6)  # (28) and (29)
        else:
            algorithm.step(point := random.choice(6, p=chances), chances[point])
            plain.step(point, 1 / (6 * chances[point]))  # (20) and (21)
        if step % 7 == 6:
            algorithm.refresh_target()
            plain.refresh()
        torch.testing.assert_close([algorithm.weights, algorithm.dual], [plain.weights, plain.dual])
    assert (algorithm.weights - first).abs().max() > 1e-3


def test_the_network_starts_as_section_5_says():
    network = PrintedNetwork(3, (400, 300), 4)
    parts = network.split(network.first_weights(0))
    assert [round(float(parts[at].mean() / highest), 1) for at, highest in [(0, 0.1), (4, 0.1), (8, 0.01)]] == [0.5] * 3
    assert not parts[1].any()
    assert not parts[5].any()


def printed(**keys):
    return load_task("case1", {f"training.printed.{key}": value for key, value in {"enabled": True, **keys}.items()})


@pytest.mark.parametrize("keys", [{}, {"growing_batch": True}, {"probabilities": list(range(1, 51))}])
def test_it_is_a_setting_of_the_one_learner(keys):
    summary = train(printed(transitions=50, steps=100, target_period=20, **keys)).summary
    assert summary["learner"] == "reduced_variance"
    assert summary["steps"] == 100
    assert summary["stationarity_gap"] > 0


def test_a_table_that_will_not_fit_is_refused_with_its_size():
    with pytest.raises(InputError, match=r"takes 9,9\d\d\.\d GB"):
        train(printed(transitions=10**7))
