# The move to make next. The planner repeats it as a heartbeat; a repeat asks for no second move.

std_msgs/Header header
uint64 run                  # With `move`: the labels that this answers.
uint64 move
string name                 # UP, RIGHT, DOWN, LEFT, STAY, or HALT when the robot must stand.
geometry_msgs/Point origin  # The centre of the robot's cell.
geometry_msgs/Point target  # The centre of the cell aimed at: the origin, for a move into a wall.
geometry_msgs/Point horizon # How far the policy goes straight on from there, if nothing slips.
uint32[] guarded            # The neighbouring cells, by number, that it would be a violation to enter.
uint32[] guarded_signals    # The signals' values, as bits in the task file's order, that must end the move at once.
uint64 route                # On a map: the number of the route that the driver follows in place of the move.
string doing                # One of the task's own actions, which is to be done here. `name` is then STAY.
bool yields                 # Its server is at work, and may drive the base, so the driver sends nothing.
uint8[16] goal              # The id of its goal, which the driver cancels if the planner falls silent.
uint64 planner              # A random number for each planner's process, so that a second one is noticed.
bool begun                  # The automaton has begun, so it reads every letter from now on.
bool simulated              # Real and simulated nodes ignore each other's messages.

string HALT=HALT
