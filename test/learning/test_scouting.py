import numpy as np
import pytest

from ltl_rl_planner.learning.deep.exploration import Gatherer
from ltl_rl_planner.policy.features import choose_features
from ltl_rl_planner.task.schema import TrainingSettings
from ltl_rl_planner.training.scouting import scout, seldom_seen
from ltl_rl_planner.world.replay import Replay

gymnasium = pytest.importorskip("gymnasium")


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
