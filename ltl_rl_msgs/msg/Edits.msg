# The live edits that are in force, from the planner to the other nodes. It is latched.
string changes  # JSON: for `regions.NAME`, its keys, or null if it is gone; for `robot.max_speed`, a number.
string history  # JSON: the task's progress at the last edit, as a list of [labels, seconds].
bool simulated
