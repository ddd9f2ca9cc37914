# An order, as the trainer has planned it.
uint64 order
uint64 planner   # The one that it is for.
uint8[] data     # The bytes of its policy. Empty to cancel the order.
int32[] entries  # For each state of the task's automaton, the state in which the order's begins.
string task      # The fingerprint of the task's automaton.
