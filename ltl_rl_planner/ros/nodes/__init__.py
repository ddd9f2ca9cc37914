"""One file for each node. The logic is in `driving` and `training`."""
