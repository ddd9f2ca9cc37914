"""Measurements through the ROS nodes. Run by itself, it is the soak test:

python benchmarks/over_ros.py [--steps 100000]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from ltl_rl_msgs.msg import Action, Labels, Status
from rclpy.executors import SingleThreadedExecutor

from ltl_rl_planner import load_task, train
from ltl_rl_planner.ros.task_node import OBSERVATIONS
from ltl_rl_planner.world.simulator import Simulator

NODES = sys.executable, "-m", "ltl_rl_planner.ros"


@contextmanager
def running(*command):
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="92")
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def drive(answerer, steps, pause=0.002):
    """Play case 2's robot against the `planner` or the `echo` node.

    It gives the seconds from each pose to its action, the node's megabytes along the way, and how many of
    the planner's automaton states differ from an offline replay.
    """
    task = load_task("case2", {"learner": "model_based"})
    world, policy, simulator = task.world, train(task).policy, Simulator(task.world, task.dynamics, 1)
    with tempfile.TemporaryDirectory() as folder:
        policy.save(file := Path(folder, "policy.npz"))
        planner = *NODES, "planner", "--task=case2", f"--policy={file}", "--laps=0"
        echo = sys.executable, Path(__file__).parent / "peers" / "echo.py"
        with running(*(planner if answerer == "planner" else echo)) as process:
            rclpy.init()
            node, executor, heard, told = rclpy.create_node("robot"), SingleThreadedExecutor(), {}, {}
            executor.add_node(node)
            poses, labels = (
                node.create_publisher(PoseStamped, "pose", OBSERVATIONS),
                node.create_publisher(Labels, "labels", OBSERVATIONS),
            )
            node.create_subscription(
                Action, "action", lambda each: heard.setdefault(each.move, time.perf_counter()), 10
            )
            node.create_subscription(
                Status, "status", lambda each: told.update({each.steps: each.automaton_state}), 100
            )
            while not (poses.get_subscription_count() and node.count_publishers("action")):
                executor.spin_once(0.1)
            time.sleep(1.5)
            cell, memory, seconds, megabytes, replay = world.start, policy.initial_memory, [], [], []
            for move in range(1, steps + 1):
                pose = PoseStamped()
                pose.header.stamp.sec, pose.pose.position.z = move, float(move)
                pose.pose.position.x, pose.pose.position.y = world.grid.centre(*world.grid.places[cell].tolist())
                letter = Labels(header=pose.header, run=1, move=move, names=sorted(world.labels(cell)), simulated=True)
                sent = time.perf_counter()
                poses.publish(pose)
                if answerer == "planner":
                    labels.publish(letter)
                while move not in heard:
                    executor.spin_once(1)
                seconds.append(heard[move] - sent)
                while time.perf_counter() < heard[move] + pause:
                    executor.spin_once(pause)
                step = policy.observe(memory, cell, letter.names)
                cell, memory = simulator.step(cell, step.action.value), step.memory
                replay.append(memory)
                if move % 1000 == 0:
                    megabytes.append(int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) / 256)
            for _ in range(20):
                executor.spin_once(0.01)
            rclpy.shutdown()
    return np.array(seconds), megabytes, sum(told.get(move) != memory for move, memory in enumerate(replay))


def training_seconds(name, seed):
    """What the trainer node reports, sampling from a gridworld node that is already up."""
    options = f"--task={name}", f"--seed={seed}"
    with tempfile.TemporaryDirectory() as store, running(*NODES, "gridworld", *options):
        time.sleep(1)
        with running(*NODES, "trainer", *options, f"--store={store}"):
            while not (saved := list(Path(store).glob("*/summary.json"))):
                time.sleep(0.2)
        return json.loads(saved[0].read_text())["train_seconds"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    seconds, megabytes, wrong = drive("planner", parser.parse_args().steps, pause=0)
    for name, part, size in (
        ("first", np.array_split(seconds, 10)[0], megabytes[0]),
        ("last", np.array_split(seconds, 10)[-1], megabytes[-1]),
    ):
        middle, worst = 1000 * np.percentile(part, [50, 99])
        print(f"In the {name} tenth: median {middle:.2f} ms, 99th percentile {worst:.2f} ms, {size:.1f} MB")
    print(f"{wrong} of {len(seconds):,} automaton states differ from an offline replay.")
    sys.exit(wrong > 0)
