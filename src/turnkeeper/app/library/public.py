"""The types that a library user sees, as `turnkeeper.Turn` and so on. Importing them loads nothing else.

The engine has a `Turn`, a `Message` and a `Channel` of its own, so our code writes these as `public.Turn` and the like.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, kw_only=True)
class Turn:
    """What an agent is asked. A follow-up, a retry or a crash may cancel the call and make it again."""

    conversation: int
    text: str  # every message that is still unanswered
    messages: list[dict[str, str]]  # the context, with those last, each with "role" and "content"


@dataclass(frozen=True, kw_only=True)
class Message:
    """What a channel hands to `receive`."""

    chat: str
    id: str  # within the chat; one that comes again is ignored
    sender: str
    text: str
    admin: bool = False


Receive = Callable[[Message], Awaitable[None]]
Answer = Callable[[Turn], Awaitable[str] | AsyncIterator[str]]


class Channel(Protocol):
    """Carries messages from a platform, and replies back to it."""

    @property
    def name(self) -> str: ...

    async def listen(self, receive: Receive) -> None:
        """Calls `receive` for each message from someone who may talk. Once that returns, the message is stored."""

    async def send(self, chat: str, text: str) -> None:
        """Sends a reply, or raises `TryLater` or `Rejected`. After any other error it is resent with a label."""
