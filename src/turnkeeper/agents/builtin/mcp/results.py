"""What an MCP server gives back: its tools, the answer to a call, or an error."""

from dataclasses import dataclass
from typing import Any


class ServerError(Exception):
    """The server cannot be used, or a call to it was cut off. The text says why."""


class SessionForgotten(ServerError):
    """The server refused the session, so it did nothing."""


@dataclass(frozen=True)
class ListedTool:
    name: str  # server.tool
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class Answer:
    text: str
    failed: bool
    pictures: tuple[bytes, ...] = ()
