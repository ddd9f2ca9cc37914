"""The states of a mission, and every transition between them."""

from enum import Enum, auto


class State(Enum):
    NEW = auto()  # Never started or reset, so it cannot vouch for a run that is under way.
    AUTOSTART = auto()  # The same, in a simulation: it starts by itself, once, as soon as it can.
    DISARMED = auto()
    ARMED = auto()  # The only state in which the robot moves.
    DONE = auto()
    LOST = auto()  # A violation may have gone unseen.
    VIOLATED = auto()


class Event(Enum):
    START = auto()
    STOP = auto()
    FINISH = auto()
    NEW_TASK = auto()
    LOSE_TRACK = auto()
    VIOLATE = auto()
    RESET = auto()


UNSTARTED = State.NEW, State.AUTOSTART
LATCHED = State.LOST, State.VIOLATED  # Only a reset clears these.
_STARTABLE = *UNSTARTED, State.DISARMED, State.ARMED

# For each event, where it leads from each state. In a state that it does not list, an event does nothing.
TRANSITIONS: dict[Event, dict[State, State]] = {
    Event.START: dict.fromkeys(_STARTABLE, State.ARMED),
    Event.STOP: dict.fromkeys(UNSTARTED, State.NEW) | dict.fromkeys([State.ARMED, State.DISARMED], State.DISARMED),
    Event.FINISH: dict.fromkeys([State.ARMED, State.DISARMED], State.DONE),
    Event.NEW_TASK: {State.DONE: State.DISARMED},
    Event.LOSE_TRACK: dict.fromkeys([*_STARTABLE, State.DONE], State.LOST),
    Event.VIOLATE: dict.fromkeys([*_STARTABLE, State.DONE, State.LOST], State.VIOLATED),
    Event.RESET: dict.fromkeys(State, State.DISARMED),
}
