"""How nodes are started and ended, by `ros2 launch` or by `ltl-rl run`."""
