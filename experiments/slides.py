"""The experiments of Santos's slides on two-time-scale methods."""

import itertools

import gymnasium
import numpy as np
from counterexamples import spiral, squared_values, star, theta_to_two_theta
from plotting import SEEDS, TUNING_SEED, band, each, panels

from ltl_rl_planner import ProductEnv, load_task
from ltl_rl_planner.analysis.metrics import measure
from ltl_rl_planner.learning.coupled import Coupled
from ltl_rl_planner.report.pictures import save


def counterexamples(path):
    sums = {"yscale": "log", "xlabel": "transitions", "ylabel": "sum of Q²"}
    figure, axes = panels({"title": "θ → 2θ", **sums}, {"title": "The star", **sums}, {"title": "The spiral, under TD"})
    for panel, problem in zip(axes, (theta_to_two_theta, star), strict=False):
        runs = np.array(each(squared_values, [(problem, seed, 1000) for seed in range(30)]))
        for column, name in enumerate(["Q-learning", "coupled"]):
            band(panel, range(1000), runs[:, :, column], name)
            print(
                f"{problem.__name__}, {name}: the sum of Q² goes from {runs[0, 0, 0]:.3g} "
                f"to {np.median(runs[:, -1, column]):.2g}"
            )
    values = spiral()
    axes[2].plot(*(values @ np.array([[1, -1, 0] / np.sqrt(2), [1, 1, -2] / np.sqrt(6)]).T).T)
    print(f"The spiral: the values' norm goes from {np.linalg.norm(values[0]):.3g} to {np.linalg.norm(values[-1]):.3g}")
    save(figure, path)


def error_bound(seed, discount=0.9):
    """The error of the published form's limit, and the slides' bound, on a random MDP with pairs of tied features."""
    random, states, actions = np.random.default_rng(seed), 6, 2
    moves, rewards = random.dirichlet(np.ones(states), states * actions), random.uniform(-1, 1, states * actions)
    features = np.eye(states)[random.permutation(states * actions) // 2]  # Orthogonal, with covariance I / 6.

    def targets(values):
        return rewards + discount * moves @ values.reshape(states, actions).max(axis=1)

    optimal, coupled = np.zeros(states * actions), Coupled(np.zeros(states), np.zeros(states), 1.0, 0.1)
    for _ in range(1000):
        optimal = targets(optimal)
        coupled.update(features, targets(features @ coupled.slow))
    unexplained, sigma = np.abs(optimal - features @ features.T @ optimal / 2).max(), 1 / states
    bound = unexplained / (1 - discount) + (1 - sigma) / sigma * discount * np.abs(rewards).max() / (1 - discount) ** 2
    return np.abs(optimal - features @ coupled.fast).max(), bound


def mountain_car_run(method, side, width, rate, seed):
    """The greedy policy's mean return, after 1,000 episodes of 200 steps with ε = 0.3 and γ = 0.99."""
    env, random = gymnasium.make("MountainCar-v0").unwrapped, np.random.default_rng(seed)
    low, span = env.low.astype(float), (env.high - env.low).astype(float)
    centres, plain = (np.arange(side) + 0.5) / side, np.zeros((3, side**2))
    coupled = Coupled(plain.ravel().copy(), plain.ravel().copy(), fast_step=rate, slow_step=rate)

    def features(observation):
        position, speed = np.exp(-(((((observation - low) / span)[:, None] - centres) / width) ** 2) / 2)
        bumps = (position[:, None] * speed).ravel()
        return bumps / np.sqrt(bumps @ bumps)

    def episode(learning):
        here = features(env.reset(seed=int(random.integers(2**31)))[0])
        for step, (roll, any_action) in enumerate(zip(random.random(200), random.integers(3, size=200), strict=True)):
            values = (plain if method == "Q-learning" else coupled.fast.reshape(3, -1)) @ here
            observation, reward, done, *_ = env.step(
                action := any_action if learning and roll < 0.3 else values.argmax()
            )
            after = features(observation)
            if learning and method == "Q-learning":
                plain[action] += rate * (reward + 0.99 * (not done) * (plain @ after).max() - values[action]) * here
            elif learning:
                row = np.zeros_like(plain)
                row[action] = here
                target = reward + 0.99 * (not done) * (coupled.slow.reshape(3, -1) @ after).max()
                coupled.update(row.reshape(1, -1), np.array([target]))
            if done:
                return -step - 1
            here = after
        return -200

    for _ in range(1000):
        episode(learning=True)
    return np.mean([episode(learning=False) for _ in range(30)])


def mountain_car(path):
    figure, (axes,) = panels({"ylabel": "the greedy policy's return", "title": "Mountain car"})
    # The published step of 1e-4 on the published features, and a larger one on the narrow ones.
    sides, results = [2, 4, 8], {}
    grid = [*itertools.product(sides, [0.125, 0.25, 0.5, 1], [1e-4]), *itertools.product(sides, [0.125, 0.25], [0.03])]
    for method in "Q-learning", "coupled":
        trials = each(mountain_car_run, [(method, *choice, TUNING_SEED) for choice in grid])
        side, width, rate = grid[np.argmax(trials)]
        returns = each(mountain_car_run, [(method, side, width, rate, seed) for seed in SEEDS])
        results[name := f"{method}\n{side} × {side}, width {width},\nstep {rate}"] = returns
        print(f"Mountain car, {' '.join(name.split())}: {np.mean(returns):.0f} ± {np.std(returns):.0f}")
        print(f"  With the published step, the best on the tuning seed is {max(trials[:12]):.0f}")
    axes.boxplot(list(results.values()), tick_labels=list(results))
    save(figure, path)


def two_time_scales(method, fast, seed, transitions=100_000):
    """Case 1's exact return along the way, with a feature for each state. The slow step is a tenth of the fast."""
    task, random = load_task("case1"), np.random.default_rng(seed)
    env, space, discount, returns = ProductEnv(task), task.space, task.rewards.discount, []
    values, policy, preferences = np.zeros((space.size, 4)), np.full((space.size, 4), 0.25), np.zeros((space.size, 4))
    critic, average = np.zeros(space.size), 0.0

    def choose(state):
        return min(3, int(np.searchsorted(policy[state].cumsum(), random.random())))

    action = choose(state := space.index[tuple(env.reset(seed=seed)[0])])
    for step in range(1, transitions + 1):
        observation, reward, done, *_ = env.step(action)
        following = choose(reached := space.index[tuple(env.reset()[0] if done else observation)])
        if method == "double-tap":
            values[state, action] += fast * (
                reward + discount * (not done) * values[reached, following] - values[state, action]
            )
            soft = np.exp(values[state] - values[state].max())  # Lipschitz and ε-soft, as the slides ask of Γ.
            policy[state] += fast / 10 * (0.9 * soft / soft.sum() + 0.025 - policy[state])
        else:
            average += fast / 10 * (reward - average)
            error = reward - average + discount * critic[reached] - critic[state]
            critic[state] += fast * error
            preferences[state] += fast / 10 * error * policy[state, action] * (np.eye(4)[action] - policy[state])
            soft = np.exp(preferences[state] - preferences[state].max())
            policy[state] = soft / soft.sum()
        state, action = reached, following
        if step % (transitions // 20) == 0:
            returns.append(measure(task.true_product, policy.argmax(axis=1), task.prices).paper_return)
    return returns


def other_methods(path):
    figure, (axes,) = panels({"xlabel": "transitions", "ylabel": "the greedy policy's return", "ylim": (-600, -50)})
    axes.axhline(-99.98, color="grey", linestyle=":", label="optimum")
    for method in "double-tap", "actor-critic":
        steps = [0.01, 0.03, 0.1]
        fast = steps[
            np.argmax([run[-1] for run in each(two_time_scales, [(method, each, TUNING_SEED) for each in steps])])
        ]
        runs = np.array(each(two_time_scales, [(method, fast, seed) for seed in SEEDS]))
        band(axes, np.linspace(5000, 100_000, 20), runs, method)
        print(
            f"Case 1, {method} (fast step {fast}): "
            f"a median return of {np.median(runs[:, -1]):.1f} after 100,000 transitions"
        )
    save(figure, path)


def reproduce(folder):
    counterexamples(folder / "counterexamples.png")
    errors, bounds = np.array(each(error_bound, [(seed,) for seed in range(100)])).T
    print(
        f"The error bound holds on {np.sum(errors <= bounds)} of 100 MDPs: "
        f"median error {np.median(errors):.2f}, bound {np.median(bounds):.0f}"
    )
    other_methods(folder / "two_time_scales.png")
    mountain_car(folder / "mountain_car.png")
