"""Every state, and the rules for moving between them."""

from enum import Enum, StrEnum, auto


class State(StrEnum):
    """Of a message."""

    STORED = auto()  # the driver has not yet decided on it
    WAITING = auto()
    OFFERED = auto()  # to a hosted agent, as a steer
    TAKEN = auto()  # it opened a turn
    JOINED = auto()  # it entered a turn that was open
    PARKED = auto()
    ANSWERED = auto()
    STOPPED = auto()
    WITHDRAWN = auto()
    REFUSED = auto()
    UNDELIVERABLE = auto()
    APPLIED = auto()  # the fate of a command or an edit


_UNTAKEN = {State.TAKEN, State.JOINED, State.PARKED, State.STOPPED, State.WITHDRAWN, State.REFUSED, State.APPLIED}
_IN_TURN = {State.TAKEN, State.ANSWERED, State.PARKED, State.STOPPED, State.REFUSED}
TRANSITIONS: dict[State, set[State]] = {
    State.STORED: _UNTAKEN | {State.WAITING},
    State.WAITING: _UNTAKEN | {State.OFFERED},
    State.OFFERED: {State.JOINED, State.WAITING, State.PARKED, State.REFUSED},
    State.TAKEN: _IN_TURN,  # taken again when its turn is interrupted
    State.JOINED: _IN_TURN,
    State.PARKED: {State.TAKEN, State.WAITING, State.STOPPED, State.WITHDRAWN, State.REFUSED},
    State.ANSWERED: {State.UNDELIVERABLE},
    State.UNDELIVERABLE: {State.ANSWERED},  # when a retry sends it again
}
UNSETTLED = {State.STORED, State.WAITING, State.OFFERED, State.TAKEN, State.JOINED, State.PARKED}


class Mode(StrEnum):
    STEER = auto()
    QUEUE = auto()
    INTERRUPT = auto()


class Phase(StrEnum):
    """Of an open turn."""

    BETWEEN = auto()  # no step is under way
    STARTING = auto()  # getting ready to ask: a download, a compaction, a cold agent
    ASKING = auto()
    SHOWING = auto()  # asking, and some of the text has been sent to the chat
    TOOL = auto()
    APPROVAL = auto()  # the next call waits for an admin, and no step is under way
    PROMPTING = auto()  # a hosted agent is at work, and is offered each steer that waits
    BACKING_OFF = auto()


class Ending(StrEnum):
    """Of a turn."""

    ANSWERED = auto()
    STOPPED = auto()
    INTERRUPTED = auto()
    PARKED = auto()


class Action(Enum):
    """What becomes of a message that finds a turn open."""

    JOIN = auto()
    RESTART = auto()  # drop the request and ask again with it
    SKIP_CALLS = auto()  # let the running tool finish, then join
    INTERRUPT = auto()
    WAIT = auto()


MID_TURN: dict[tuple[Mode, Phase], Action] = {
    (Mode.STEER, Phase.BETWEEN): Action.JOIN,
    (Mode.STEER, Phase.ASKING): Action.RESTART,
    (Mode.STEER, Phase.TOOL): Action.SKIP_CALLS,
    (Mode.STEER, Phase.APPROVAL): Action.SKIP_CALLS,
    (Mode.INTERRUPT, Phase.APPROVAL): Action.INTERRUPT,
    (Mode.INTERRUPT, Phase.BETWEEN): Action.INTERRUPT,
    (Mode.INTERRUPT, Phase.ASKING): Action.INTERRUPT,
    (Mode.INTERRUPT, Phase.SHOWING): Action.INTERRUPT,
    (Mode.INTERRUPT, Phase.TOOL): Action.INTERRUPT,
    (Mode.INTERRUPT, Phase.PROMPTING): Action.INTERRUPT,
}


def mid_turn(mode: Mode, phase: Phase, *, begun: bool, may_restart: bool) -> Action:
    """A message that waits is asked about again at the next boundary, in phase BETWEEN."""
    action = MID_TURN.get((mode, phase), Action.WAIT)
    if action is Action.RESTART and not may_restart:
        return Action.WAIT
    if action is Action.INTERRUPT and not begun:
        return Action.JOIN
    return action


class DeliveryState(StrEnum):
    """Of a delivery."""

    PENDING = auto()
    IN_FLIGHT = auto()  # committed before the send, so that a crash is known to have cut it
    SENT = auto()
    UNCONFIRMED = auto()
    UNDELIVERABLE = auto()
    DROPPED = auto()  # overtaken or stopped before it left
