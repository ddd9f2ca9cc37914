"""What the tests and the benchmarks share: tasks, a ROS graph, and oracles that share no code with the planner."""
