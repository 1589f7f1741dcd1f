"""Names the kinds of worker that a conversation can need."""

from enum import StrEnum


class Duty(StrEnum):
    """What a worker does. A conversation has at most one worker for each. Nodes pass these values to each other."""

    DRIVE = "drive"  # run the turn loop
    SEND = "send"  # empty the outbox
    SUMMARISE = "summarise"
    SPEAK = "speak"  # turn answers into voice messages
    START_SCHEDULES = "fire"  # send the reminders that are due, and start the runs
    WATCH_COMMAND = "watch"  # follow a job's command to its end
    ERASE = "erase"  # a chat that has been deleted
    LIST_ACP_SESSIONS = "list"
    HALT_ACP_AGENT = "halt"
