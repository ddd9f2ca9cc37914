# On a map: where the policy is going, and what to keep out of on the way. It is latched.

uint8 GOAL=1
uint8 KEEP_OUT=2

std_msgs/Header header
uint64 number               # The actions that belong to it name this.
uint8[] cells               # For each cell of the grid in reading order: GOAL, KEEP_OUT, or 0.
geometry_msgs/Point target  # Where the policy goes on to, a little past the goal.
string[] forbidden          # The regions that it is now a violation to enter,
float64[] margins           # or to come within so many metres of.
string[] required           # If there are any, it is a violation to be in none of these.
bool one_move               # The goal is the next cell, since the formula counts moves.
string station              # A region with a heading, on whose point the robot is to stop.
bool simulated
