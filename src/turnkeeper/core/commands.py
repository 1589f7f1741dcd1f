"""What the engine and the store both need to know of chat commands. The commands are in `engine.commands`."""

from enum import StrEnum, auto


class Right(StrEnum):
    """What it takes to use a command. An admin has every right."""

    ANYONE = auto()  # it changes nothing, or only what is its sender's own
    WHOLE_CHAT = auto()  # it affects everyone in the conversation, so a guest has it only in one of their own
    ADMIN = auto()
    # A guest has these where the settings grant them.
    MODEL = auto()
    MODE = auto()  # an ACP agent's own
    AGENT = auto()
    FOLDER = auto()


MENU = {
    "new": "Start a new session",
    "resume": "List earlier sessions, or reopen one",
    "stop": "Stop the turn and all that waits",
    "retry": "Try parked messages again",
    "undo": "Restore the files that the last turn changed",
    "diff": "Show what the last turn changed in files",
    "steer": "Add TEXT to the running turn",
    "queue": "Give TEXT a turn of its own",
    "mode": "Show or set what a follow-up does",
    "model": "Show or switch the model",
    "think": "Show or set how long the model thinks",
    "agent": "Show or switch the agent",
    "cwd": "Show or switch the agent's folder",
    "approve": "Allow what the agent asks to do",
    "deny": "Refuse what the agent asks to do",
    "allowed": "List or revoke what is always allowed",
    "memory": "Show or erase what is noted about you",
    "link": "Link your accounts on several channels",
    "skills": "List the skills",
    "schedules": "List, add or change schedules",
    "timezone": "Show or set your time zone",
    "usage": "Show the tokens used",
    "compact": "Summarise the session so far",
    "status": "Show what is going on",
    "why": "Tell what became of a message",
    "aside": "List or replay messages that met a fault",
    "help": "List the commands",
    "start": "Say hello",
}


def reply_topic(person_id: int | None) -> str:
    """Returns the topic of the replies to that person's commands, by which they are counted and erased."""
    return f"reply to {person_id}"
