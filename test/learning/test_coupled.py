import numpy as np
import pytest
from counterexamples import squared_values, star, theta_to_two_theta

from ltl_rl_planner.learning.coupled import Coupled


@pytest.mark.parametrize("problem", [theta_to_two_theta, star])
@pytest.mark.parametrize("seed", range(3))
def test_q_learning_diverges_where_coupled_q_learning_converges(problem, seed):
    sums = squared_values(problem, seed, 5000)
    assert sums[-1, 0] > 100 * sums[0, 0]
    assert sums[-1, 1] < 1e-6


@pytest.mark.parametrize(("inverse_covariance", "discount"), [(None, 0.9 / 2), (2 * np.eye(2), 0.9)])
def test_only_the_published_form_is_biased(inverse_covariance, discount):
    # Two states that lead to each other, each for a reward of 1: the true value is 1 / (1 - 0.9).
    coupled = Coupled(np.zeros(2), np.zeros(2), 0.5, 0.1, inverse_covariance)
    for _ in range(3000):
        coupled.update(np.eye(2), 1 + 0.9 * coupled.slow[::-1])
    assert coupled.fast == pytest.approx(np.full(2, 1 / (1 - discount)))
