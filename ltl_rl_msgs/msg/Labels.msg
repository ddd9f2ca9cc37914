# One letter for the automaton: what holds after a move. There is one for each move, not for each pose.

std_msgs/Header header  # The stamp is that of the pose that these labels belong to.
uint64 run              # Changes when the sender restarts.
uint64 move             # How many moves of this run have ended. The start is 0.
string[] names          # The regions and signals that hold.
bool underway           # A planner has already begun its task in this run.
bool jumped             # The pose jumped here, so this cell counts as progress only after a `start`.
string site             # A fingerprint of the sender's map, regions and signals. It may be empty.
bool simulated
