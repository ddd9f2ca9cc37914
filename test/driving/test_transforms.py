import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ltl_rl_planner.driving.transforms import InvalidPose, Link, TransformTree

STRAIGHT = 0, 0, 0, 1


def test_a_pose_is_that_of_scipys_rotations_wherever_the_map_hangs_in_the_tree():
    random = np.random.default_rng(0)
    for _ in range(20):
        tree, placed = TransformTree("/", "map", "base_link"), {"earth": (np.zeros(3), Rotation.identity())}
        for frame in random.permutation(["map", "odom", "base_footprint", "base_link"]):
            parent, shift = random.choice(list(placed)), random.normal(size=3)
            turn = Rotation.from_quat(random.normal(size=4))
            tree.own[frame] = Link(parent, tuple(shift), tuple(turn.as_quat()))
            placed[frame] = placed[parent][0] + placed[parent][1].apply(shift), placed[parent][1] * turn
        (origin, axes), (position, heading) = placed["map"], placed["base_link"]
        expected = *axes.inv().apply(position - origin)[:2], (axes.inv() * heading).as_euler("ZYX")[0]
        assert tree.chain().pose() == pytest.approx(expected)


def test_another_robots_frames_on_the_global_topic_are_never_taken():
    tree = TransformTree("/tb1", "map", "base_link")
    for prefix in "", "tb2/":
        tree.shared[f"{prefix}odom"] = Link("map", (1, 0, 0), STRAIGHT)
        tree.shared[f"{prefix}base_link"] = Link(f"{prefix}odom", (1, 0, 0), STRAIGHT)
    tree.own["base_link"] = Link("odom", (5, 0, 0), STRAIGHT)
    assert tree.chain() is None
    tree.shared["tb1/base_link"], tree.own["tb1/odom"] = Link("tb1/odom", (3, 0, 0), STRAIGHT), tree.shared["odom"]
    assert tree.chain().pose() == (4, 0, 0)


@pytest.mark.parametrize("rotation", [(0, 0, 0, 0), (0, 0, 1, 1), (0, 0, np.nan, 1)])
def test_a_link_that_is_no_transform_gives_no_pose(rotation):
    tree = TransformTree("/", "map", "base_link")
    tree.own["base_link"] = Link("map", (0, 0, 0), rotation)
    with pytest.raises(InvalidPose):
        tree.chain().pose()


@pytest.mark.parametrize("namespace", ["/a", "/base", "/link"])
def test_a_namespace_is_not_found_inside_a_usual_frames_name(namespace):
    tree = TransformTree(namespace, "map", "base_link")
    tree.shared["base_link"] = Link("map", (0, 0, 0), STRAIGHT)
    assert tree.chain() is None
