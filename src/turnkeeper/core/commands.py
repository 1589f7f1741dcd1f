"""What the engine and the store both need to know of chat commands. The commands are in `engine.commands`."""

from enum import StrEnum, auto
from typing import Literal

Pickable = Literal["agent", "model", "effort"]  # what the page can choose for a chat without sending a command

REPLY_TOPIC = "reply to "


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


def reply_topic(person_id: int | None) -> str:
    """Returns the topic of the replies to that person's commands, by which they are counted and erased."""
    return f"{REPLY_TOPIC}{person_id}"
