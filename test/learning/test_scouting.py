import numpy as np
import pytest

from ltl_rl_planner.learning.deep.exploration import Gatherer
from ltl_rl_planner.policy.features import choose_features
from ltl_rl_planner.task.schema import TrainingSettings
from ltl_rl_planner.training.scouting import labelled_by_rarity, scout, seldom_seen
from ltl_rl_planner.world.replay import Numbers, Replay, Transitions

gymnasium = pytest.importorskip("gymnasium")


@pytest.mark.parametrize("seed", range(5))
def test_the_rare_places_are_at_the_frontier_and_end_no_episode(seed):
    """A square is well trodden. Few steps go far to its right, and fewer fall off to its left."""
    random, replay = np.random.default_rng(seed), Replay("", 2)
    areas = (0, 4, 20_000), (6, 8, 100), (-3, -2, 10)
    rows = np.vstack([random.uniform((left, 0), (right, 4), (count, 2)) for left, right, count in areas])
    steps = replay.add_observations(rows)
    replay.add(Transitions(steps, 0, steps, replay.label_numbers([frozenset()]), rows[:, 0] < 0, 1))
    features = choose_features(
        Numbers(*np.array([[-8, -8], [8, 8]]), np.zeros(2, bool), np.ones(2, bool)), rows, random
    )
    labelled = labelled_by_rarity(replay, features, random)
    rare = rows[labelled.transitions.labels == labelled.label_sets[frozenset(["rare"])]]
    assert len(rare) > 10
    assert rare[:, 0].min() > 6


def test_scouting_finds_a_goal_that_as_many_random_steps_do_not():
    from testkit.worlds import Maze, maze_labels

    from ltl_rl_planner.environments.stream import EnvStream

    stream = EnvStream(gymnasium.vector.SyncVectorEnv([Maze] * 16), maze_labels, {})
    scouted, wandered = (Gatherer(stream, Replay("", 2), 10**6, np.random.default_rng(0)) for _ in range(2))
    scouted.gather(10_000)
    features = choose_features(stream.numbers, scouted.replay.observations, random := np.random.default_rng(1))
    scout(scouted, {"goal"}, features, TrainingSettings(), random, beat=lambda: None)
    wandered.gather(scouted.steps)
    assert not seldom_seen(scouted.replay, {"goal"})
    assert seldom_seen(wandered.replay, {"goal"}) == {"goal"}
