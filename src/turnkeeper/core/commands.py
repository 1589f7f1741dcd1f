"""The chat commands, who may use each, and how one is told from a message."""

import re
from dataclasses import dataclass
from enum import StrEnum, auto


class Right(StrEnum):
    """What it takes to use a command. An admin has every right."""

    ANYONE = auto()  # it changes nothing, or only what is its sender's own
    WHOLE_CHAT = auto()  # it affects everyone in the conversation, so a guest has it only in one of their own
    ADMIN = auto()
    # A guest has these where the settings grant them.
    MODEL = auto()
    AGENT = auto()
    FOLDER = auto()


@dataclass(frozen=True)
class Declaration:
    help: str
    right: Right
    right_with_argument: Right | None = None  # set where an argument makes it change what it would only show


COMMANDS = {
    "new": Declaration("Start a new session", Right.WHOLE_CHAT),
    "resume": Declaration("List earlier sessions, or reopen one", Right.ANYONE, Right.WHOLE_CHAT),
    "stop": Declaration("Stop the turn and all that waits", Right.ANYONE),
    "retry": Declaration("Try parked messages again", Right.ANYONE),
    "undo": Declaration("Restore the files that the last turn changed", Right.ANYONE),
    "diff": Declaration("Show what the last turn changed in files", Right.ANYONE),
    "steer": Declaration("Add TEXT to the running turn", Right.ANYONE),
    "queue": Declaration("Give TEXT a turn of its own", Right.ANYONE),
    "mode": Declaration("Show or set what a follow-up does", Right.ANYONE, Right.WHOLE_CHAT),
    "model": Declaration("Show or switch the model", Right.MODEL),
    "think": Declaration("Show or set how long the model thinks", Right.MODEL),
    "agent": Declaration("Show or switch the agent", Right.AGENT),
    "cwd": Declaration("Show or switch the agent's folder", Right.FOLDER),
    "approve": Declaration("Allow what the agent asks to do", Right.ANYONE),  # each request says who may answer it
    "deny": Declaration("Refuse what the agent asks to do", Right.ANYONE),
    "allowed": Declaration("List or revoke what is always allowed", Right.ANYONE),
    "memory": Declaration("Show or erase what is noted about you", Right.ANYONE, Right.WHOLE_CHAT),
    "link": Declaration("Link your accounts on several channels", Right.ANYONE),
    "skills": Declaration("List the skills", Right.ANYONE),
    "schedules": Declaration("List, add or change schedules", Right.ANYONE),
    "timezone": Declaration("Show or set your time zone", Right.ANYONE),
    "usage": Declaration("Show the tokens used", Right.ANYONE),
    "compact": Declaration("Summarise the session so far", Right.WHOLE_CHAT),
    "status": Declaration("Show what is going on", Right.ANYONE),
    "why": Declaration("Tell what became of a message", Right.ANYONE),
    "aside": Declaration("List or replay messages that met a fault", Right.ADMIN),
    "help": Declaration("List the commands", Right.ANYONE),
    "start": Declaration("Say hello", Right.ANYONE),
}
MENU = {name: declaration.help for name, declaration in COMMANDS.items()}


@dataclass(frozen=True)
class Command:
    name: str
    argument: str

    @property
    def right(self) -> Right:
        declaration = COMMANDS.get(self.name)
        if declaration is None:
            return Right.ANYONE  # it is only answered with a pointer to /help
        if self.argument and declaration.right_with_argument:
            return declaration.right_with_argument
        return declaration.right

    @property
    def is_for_files(self) -> bool:
        """Whether the agent carries it out, on the files that it has changed."""
        return self.name in ("undo", "diff")

    @property
    def keeps_place(self) -> bool:
        """Whether it waits for the messages before it. The other commands act at once."""
        switches = self.name in ("resume", "agent", "cwd") and bool(self.argument)
        return self.name == "new" or switches or self.is_for_files


def parse(text: str) -> Command | None:
    """An unknown word with more after it, such as "/tmp is full", is a message."""
    found = re.fullmatch(r"/([0-9A-Za-z_]+)(?:\s+(.*))?", text.strip(), re.DOTALL)
    if not found:
        return None
    command = Command(found[1].lower(), found[2] or "")
    return command if command.name in MENU or not command.argument else None


def reply_topic(person_id: int | None) -> str:
    """Returns the topic of the replies to that person's commands, by which they are counted and erased."""
    return f"reply to {person_id}"
