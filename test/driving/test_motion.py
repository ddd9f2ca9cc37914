import math

import numpy as np
import pytest

from ltl_rl_planner.driving.base import Base, Velocity
from ltl_rl_planner.driving.motion import JumpWatch, MotionWatch
from ltl_rl_planner.driving.steering import Pose
from ltl_rl_planner.task.schema import BaseSettings, RobotSettings


@pytest.mark.parametrize("speed", [0.01, 0.2, 2.0])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_frozen_pose_is_noticed_after_the_same_distance_at_any_speed(speed, noise):
    watch, random, now = MotionWatch(0.3), np.random.default_rng(0), 0.0
    watch.command(speed, 0.0, now)
    while not watch.fault:
        watch.observe(Pose(*random.normal(0, noise, 2), 1.0), now := now + 0.01)
        assert speed * now < 0.4
    assert speed * now > 0.28


@pytest.mark.parametrize(("max_speed", "pose_period"), [(0.2, 1), (0.8, 1), (0.8, 8)])
def test_ten_minutes_of_stops_turns_latency_noise_and_corrections_raise_no_fault(max_speed, pose_period):
    base, random = Base(BaseSettings(), Pose(0, 0, 0), seed=0), np.random.default_rng(1)
    motion, jumps = MotionWatch(0.3), JumpWatch(RobotSettings(max_speed=max_speed))
    velocity, wanted, correction = np.zeros(2), np.zeros(2), np.zeros(3)
    for tick in range(24_000):
        now = tick * 0.025
        if tick % 80 == 0:
            wanted = np.array([random.choice([0, max_speed]), random.choice([-1, 0, 0, 1])])
            correction[:2] = random.uniform(-0.025, 0.025, 2)
        velocity += (wanted - velocity).clip([-0.0125, -0.075], [0.0125, 0.075])
        base.command(Velocity(*velocity), now)
        motion.command(*velocity, now)
        base.advance(now, 0.025, charging=False)
        if tick % pose_period == 0:
            pose = Pose(*(base.measured_pose() + correction))
            motion.observe(pose, now + 0.025)
            assert not motion.fault
            assert not jumps.observe(pose[:2], now, driven=True)


@pytest.mark.parametrize(("seconds", "driven"), [(0.02, True), (0.2, True), (1.25, True), (0.02, False), (0.2, False)])
def test_a_jump_is_noticed_even_if_a_filter_spreads_it(seconds, driven):
    watch = JumpWatch(RobotSettings())
    places = [1.5 * min(1, max(0, (tick * 0.02 - 1) / seconds)) for tick in range(150)]
    noticed = next(x for tick, x in enumerate(places) if watch.observe((x, 0), tick * 0.02, driven))
    assert noticed <= 0.5 + 1.5 * 0.02 / seconds


def test_a_robot_that_is_pushed_has_not_jumped_unless_its_pose_was_away():
    watch = JumpWatch(RobotSettings())
    assert not any(watch.observe((1.2 * tick / 50, 0), tick / 50, driven=False) for tick in range(101))
    assert watch.observe((2.4, math.sqrt(0.5)), 10, driven=False)
