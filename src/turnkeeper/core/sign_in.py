"""Signing in to MCP servers: what the engine asks of it, and how its two addresses are known in a text.

One is the link that an admin opens. Whoever opens it chooses the account that the agent will use. The other is where
the browser ends, and holds the code that is exchanged for tokens. No model may see either.
"""

import json
import re
from typing import NamedTuple, Protocol

from turnkeeper.core.text import in_every_string

RETURN_PATH = "/mcp-sign-in/"  # a digest of the authorization server's name follows
LINK_S = 1800  # for which a link works; the SDK decides that
REMOVED = "[sign-in address removed]"

_EITHER = re.compile(r"mcp-sign-in(\\?/|%2F)[0-9a-f]{32}", re.IGNORECASE)  # the link holds the other, encoded
_RETURN = re.compile(rf"{RETURN_PATH}[0-9a-f]{{32}}/?\?[\w.~%&=+/:*,;@!$-]{{0,8000}}")


class SignInError(Exception):
    """A step of a sign-in has failed. The text says why, in words for a person."""


class Finished(NamedTuple):
    server: str
    is_new: bool  # false if the same address had been given before


class McpSignIns(Protocol):
    """The sign-ins of one process's MCP servers. Each method may raise `SignInError`."""

    async def report(self) -> str:
        """Returns a line for each server, which says whether it is signed in."""

    async def invitation(self, server: str) -> str:
        """Returns a new link, with the words that tell an admin what to do."""

    async def finish(self, address: str) -> Finished:
        """Ends the sign-in whose browser came to that address."""

    async def sign_out(self, server: str) -> str:
        """Erases the server's tokens, and returns what to say."""


def returned_address(text: str) -> str:
    """Returns the path and query of the address that a browser ended on, or nothing if the text has none."""
    return max(_RETURN.findall(text), key=len, default="")  # a platform may put a shortened copy beside it


def without_addresses(text: str) -> str:
    """Returns the text with `REMOVED` in the place of each word that holds one of the two addresses."""
    if not _EITHER.search(text):
        return text
    return re.sub(r"\S+", lambda word: REMOVED if _EITHER.search(word[0]) else word[0], text)


def update_without_addresses(update: bytes) -> bytes:
    """Does the same to a platform's update. One in JSON stays JSON, so that it can still be replayed."""
    text = update.decode(errors="replace")
    if not _EITHER.search(text):
        return update
    try:
        return json.dumps(in_every_string(json.loads(text), without_addresses)).encode()
    except (ValueError, RecursionError):
        return without_addresses(text).encode()
