"""Where Q-learning with features diverges: θ → 2θ, Baird's star and the spiral. Every true value is 0."""

import numpy as np
from scipy.linalg import expm

from ltl_rl_planner.learning.coupled import Coupled

DISCOUNT = 0.99


def theta_to_two_theta():
    """Features [states, actions, weights], first weights, and a draw of (state, action, next state)."""
    return np.array([[[0.5]], [[1.0]]]), np.ones(1), lambda random: (random.integers(2), 0, 1)


def star():
    """Each action has weights of its own. Action 0 is solid, and leads to the last state."""
    baird = np.hstack([2 * np.eye(7), np.ones((7, 1))])
    baird[6, 6:] = 1, 2
    features = np.zeros((7, 2, 16))
    features[:, 0, :8] = features[:, 1, 8:] = baird / np.sqrt(5)
    weights = np.ones(16)
    weights[6] = 10

    def draw(random):
        dotted = int(random.random() < 5 / 6)
        return random.integers(7), dotted, random.integers(6) if dotted else 6

    return features, weights, draw


def squared_values(problem, seed, transitions):
    """[transitions, 2]: the sum of Q², for Q-learning and for coupled Q-learning as published."""
    (features, first, draw), random, rows = problem(), np.random.default_rng(seed), []
    plain, coupled = first.copy(), Coupled(first, first, fast_step=0.25, slow_step=0.05)
    for _ in range(transitions):
        rows.append([np.square(features @ weights).sum() for weights in (plain, coupled.fast)])
        state, action, reached = draw(random)
        here = features[state, action]
        plain += 0.1 * (DISCOUNT * (features[reached] @ plain).max() - here @ plain) * here
        coupled.update(here[None], np.array([DISCOUNT * (features[reached] @ coupled.slow).max()]))
    return np.array(rows)


def spiral(steps=400):
    """[steps, 3]: the values under TD's expected update, on Tsitsiklis and Van Roy's nonlinear architecture."""
    moves = (np.eye(3) + np.roll(np.eye(3), -1, axis=1)) / 2
    turning = np.array([np.roll([1, 0.5, 1.5], row) for row in range(3)]) + 0.05 * np.eye(3)
    # The values stay in the plane where they sum to 0. Projecting keeps rounding from growing out of it.
    plane = np.eye(3) - 1 / 3
    values, rows = np.array([-10.0, -10, 20]), []
    for _ in range(steps):
        rows.append(values)
        pull = (turning @ values) @ (0.9 * moves @ values - values) / (values @ values)
        values = plane @ expm(0.5 * pull * turning) @ values
    return np.array(rows)
