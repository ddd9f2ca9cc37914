# Where the task stands, and why the robot stands if it does.

string WAITING=waiting    # For a policy, a pose or a start.
string RUNNING=running
string HOLDING=holding    # It stands, and goes on by itself when the cause has gone.
string DONE=done          # The task is met, or its laps are driven.
string VIOLATED=violated  # Latched until a reset.
string FAULT=fault

std_msgs/Header header
string state
string code               # Why it stands, for programs: see "When it stops" in docs/robot.md. Empty while it runs.
string reason             # The same, in words.
string formula
string refusal            # Why the last policy on offer was not taken, if it was not.
int32 automaton_state     # -1 before the first letter.
uint64 steps
uint64 laps
uint64 violations
string task               # The formula in words.
string stage              # How far it had got when the robot last moved, in words.
string activity           # What it is doing, in words. Empty while it is disarmed.
uint64 planner            # A random number for each planner's process.

# The newest order.
uint64 order
string order_state        # queued, active, met, refused or dropped.
string order_reason       # Why it was refused or dropped.
