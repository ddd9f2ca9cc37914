"""What the labeller, or the gridworld, tells the planner after each move. See Labels.msg."""

from typing import NamedTuple

Place = tuple[int, int]  # A row and a column.


class Observation(NamedTuple):
    run: int  # It changes when the sender restarts.
    sequence: int  # How many moves of this run have ended.
    place: Place
    labels: frozenset[str]
    underway: bool = False  # A planner has already begun its task in this run.
    jumped: bool = False  # The pose jumped here, so nobody saw the robot come.
    site: str = ""  # The sender's Site.fingerprint, if it gives one.
