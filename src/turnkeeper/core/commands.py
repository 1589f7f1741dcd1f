"""The chat commands, and how one is told from a message."""

import re
from dataclasses import dataclass

MENU = {
    "new": "Start a new session",
    "resume": "List earlier sessions, or reopen one",
    "stop": "Stop the turn and all that waits",
    "retry": "Try parked messages again",
    "steer": "Add TEXT to the running turn",
    "queue": "Give TEXT a turn of its own",
    "mode": "Show or set what a follow-up does",
    "model": "Show or switch the model",
    "think": "Show or set how long the model thinks",
    "agent": "Show or switch the agent",
    "cwd": "Show or switch an ACP agent's folder",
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
    "help": "List the commands",
    "start": "Say hello",
}


@dataclass(frozen=True)
class Command:
    name: str
    argument: str

    @property
    def changes_session(self) -> bool:
        """Such a command keeps its place in the inbox; the others act at once."""
        return self.name == "new" or (self.name in ("resume", "agent", "cwd") and bool(self.argument))


def parse(text: str) -> Command | None:
    """An unknown word with more after it, such as "/tmp is full", is a message."""
    found = re.fullmatch(r"/([0-9A-Za-z_]+)(?:\s+(.*))?", text.strip(), re.DOTALL)
    if not found:
        return None
    command = Command(found[1].lower(), found[2] or "")
    return command if command.name in MENU or not command.argument else None
