"""What an MCP server gives back: its tools, the answer to a call, or an error."""

from dataclasses import dataclass
from typing import Any

# A server's resources are offered to the model as two more of its tools. MCP allows no slash in a real tool's name.
LIST_RESOURCES = "resources/list"
READ_RESOURCE = "resources/read"


class ServerError(Exception):
    """The server cannot be used, or a call to it was cut off. The text says why."""


class SessionForgotten(ServerError):
    """The server refused the session, so it did nothing."""


class SignInNeeded(ServerError):
    """The server did nothing, since nobody is signed in to it or the sign-in has expired."""

    def __init__(self, server: str, need: str) -> None:
        super().__init__(
            f"The MCP server {server} {need}. Only an admin can sign in. The gateway sends the admins one link in "
            f"their private chats, and /signin {server} there gives a new one"
        )
        self.need = need  # such as "needs a sign-in"


@dataclass(frozen=True)
class ListedTool:
    name: str  # server.tool
    description: str
    schema: dict[str, Any]
    read_only: bool = False  # by the server's own word


@dataclass(frozen=True)
class Answer:
    text: str
    failed: bool
    pictures: tuple[bytes, ...] = ()
