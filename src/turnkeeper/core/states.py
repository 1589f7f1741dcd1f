"""The states of a message, a turn, a delivery and a job, and the moves that are allowed between them.

Each has one table. Every change of state goes through `check_move`, so a move that is not listed fails its transaction.
"""

from collections.abc import Mapping
from enum import StrEnum, auto
from typing import TypeVar

S = TypeVar("S", bound=StrEnum)


class State(StrEnum):
    """How far a message has come."""

    STORED = auto()  # the turn loop has not yet looked at it
    WAITING = auto()
    OFFERED = auto()  # to an ACP agent, as a steer
    TAKEN = auto()  # it opened a turn
    JOINED = auto()  # it entered a turn that was open
    PARKED = auto()  # it could not be answered, and is kept for another try
    ANSWERED = auto()
    STOPPED = auto()
    WITHDRAWN = auto()
    REFUSED = auto()
    UNDELIVERABLE = auto()
    APPLIED = auto()  # the fate of a command or an edit


_FROM_INBOX = {State.TAKEN, State.JOINED, State.PARKED, State.STOPPED, State.WITHDRAWN, State.REFUSED, State.APPLIED}
_FROM_TURN = {State.TAKEN, State.ANSWERED, State.PARKED, State.STOPPED, State.REFUSED}
MESSAGE_MOVES: dict[State, set[State]] = {
    State.STORED: _FROM_INBOX | {State.WAITING, State.ANSWERED},  # a post needs no turn
    State.WAITING: _FROM_INBOX | {State.OFFERED},
    State.OFFERED: {State.JOINED, State.WAITING, State.PARKED, State.REFUSED},
    State.TAKEN: _FROM_TURN,  # it is taken again when its turn is interrupted
    State.JOINED: _FROM_TURN,
    State.PARKED: {State.TAKEN, State.WAITING, State.STOPPED, State.WITHDRAWN, State.REFUSED},
    State.ANSWERED: {State.UNDELIVERABLE},
    # A retry sends the answer again. Forgetting the sender erases it, so that nothing is left to send.
    State.UNDELIVERABLE: {State.ANSWERED, State.WITHDRAWN},
}
UNSETTLED = {State.STORED, State.WAITING, State.OFFERED, State.TAKEN, State.JOINED, State.PARKED}


class Mode(StrEnum):
    """What a message should do if it finds a turn open."""

    STEER = auto()
    QUEUE = auto()
    INTERRUPT = auto()


class Phase(StrEnum):
    """What an open turn is doing."""

    BETWEEN = auto()  # no step is under way
    STARTING = auto()  # getting ready to ask: a download, a fix of the context, or a cold ACP agent
    ASKING = auto()
    SHOWING = auto()  # never stored: it is ASKING, once some of the text has been sent to the chat
    TOOL = auto()
    APPROVAL = auto()  # the next call waits for a person, and no step is under way
    PROMPTING = auto()  # an ACP agent is at work
    BACKING_OFF = auto()
    AWAITING = auto()  # the answer waits for the turn's jobs, since nothing can be said here later


AT_REST = (Phase.BETWEEN, Phase.BACKING_OFF, Phase.APPROVAL, Phase.AWAITING)  # no step runs in these

# A turn can end in any phase.
TURN_MOVES: dict[Phase, set[Phase]] = {
    Phase.BETWEEN: {Phase.STARTING, Phase.ASKING, Phase.TOOL, Phase.BACKING_OFF},
    Phase.STARTING: {Phase.BETWEEN, Phase.PROMPTING},
    Phase.ASKING: {Phase.BETWEEN, Phase.TOOL, Phase.AWAITING},
    Phase.TOOL: {Phase.BETWEEN, Phase.APPROVAL},
    Phase.APPROVAL: {Phase.BETWEEN},
    Phase.PROMPTING: {Phase.BETWEEN},
    Phase.BACKING_OFF: {Phase.BETWEEN},
    Phase.AWAITING: {Phase.BETWEEN},
}


class Ending(StrEnum):
    """How a turn ended."""

    ANSWERED = auto()
    STOPPED = auto()
    INTERRUPTED = auto()
    PARKED = auto()


class DeliveryState(StrEnum):
    """How far something that we send has come."""

    PENDING = auto()
    IN_FLIGHT = auto()  # committed before a new post is sent, so that a crash is known to have cut it
    SENT = auto()
    UNCONFIRMED = auto()  # nobody can tell whether it arrived
    UNDELIVERABLE = auto()
    DROPPED = auto()  # overtaken, stopped or erased before it left


DELIVERY_MOVES: dict[DeliveryState, set[DeliveryState]] = {
    # An edit can be repeated safely, so it stays PENDING while it is sent.
    DeliveryState.PENDING: {
        DeliveryState.IN_FLIGHT,
        DeliveryState.SENT,
        DeliveryState.UNDELIVERABLE,
        DeliveryState.DROPPED,
    },
    DeliveryState.IN_FLIGHT: {
        DeliveryState.PENDING,
        DeliveryState.SENT,
        DeliveryState.UNCONFIRMED,
        DeliveryState.UNDELIVERABLE,
        DeliveryState.DROPPED,
    },
    # A mail can bounce after its server has taken it.
    DeliveryState.SENT: {DeliveryState.UNDELIVERABLE},
    DeliveryState.UNCONFIRMED: {DeliveryState.UNDELIVERABLE},
    DeliveryState.UNDELIVERABLE: {DeliveryState.PENDING, DeliveryState.DROPPED},
    # It was on its way when it was dropped, and arrived all the same.
    DeliveryState.DROPPED: {DeliveryState.SENT, DeliveryState.UNCONFIRMED},
}
IN_OUTBOX = {DeliveryState.PENDING, DeliveryState.IN_FLIGHT}


class JobState(StrEnum):
    """How far a job has come."""

    DUE = auto()  # its schedule's check has yet to be started
    COMMAND = auto()  # its command may have been started, so it is never started again
    AGENT = auto()  # an agent is at work in its conversation
    DONE = auto()
    FAILED = auto()
    STOPPED = auto()
    CUT_OFF = auto()  # its command died with the gateway


JOB_MOVES: dict[JobState, set[JobState]] = {
    JobState.DUE: {JobState.COMMAND, JobState.FAILED, JobState.STOPPED},
    JobState.COMMAND: {JobState.AGENT, JobState.DONE, JobState.FAILED, JobState.STOPPED, JobState.CUT_OFF},
    JobState.AGENT: {JobState.DONE, JobState.FAILED, JobState.STOPPED},
}


def check_move(moves: Mapping[S, set[S]], old: S, new: S, what: str) -> None:
    """Raises `AssertionError` unless the table allows that move."""
    if new not in moves.get(old, ()):
        raise AssertionError(f"{what} cannot go from {old} to {new}")
