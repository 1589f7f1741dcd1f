"""Names the kinds of work that a conversation can need."""

from enum import StrEnum


class Duty(StrEnum):
    """A kind of work. A conversation has at most one worker for each. Nodes pass these values to each other."""

    DRIVE = "drive"  # run the turn loop
    SEND = "send"  # empty the outbox
    SUMMARISE = "summarise"
    START_SCHEDULES = "fire"  # store a message for each schedule that is due
    LIST_ACP_SESSIONS = "list"
    HALT_ACP_AGENT = "halt"
