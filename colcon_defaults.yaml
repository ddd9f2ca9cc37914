# colcon does not look inside a package, so the messages are named here.
build:
  base-paths: [., ltl_rl_msgs]
test:
  base-paths: [., ltl_rl_msgs]
