"""Puts another program's agent or channel on the engine. Importing it loads nothing else."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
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
    chat: str
    id: str  # within the chat; one that comes again is ignored
    sender: str
    text: str
    admin: bool = False


Receive = Callable[[Message], Awaitable[None]]
Answer = Callable[[Turn], Awaitable[str] | AsyncIterator[str]]


class Channel(Protocol):
    @property
    def name(self) -> str: ...

    async def listen(self, receive: Receive) -> None:
        """Calls `receive` for each message from someone who may talk. Once that returns, the message is stored."""

    async def send(self, chat: str, text: str) -> None:
        """Raises `TryLater` or `Rejected` if it was not sent. After any other error it is resent with a label."""


async def run(agent: Answer | None = None, channels: Sequence[Channel] = ()) -> None:
    """Runs until it is cancelled, or until every channel has stopped listening and all is answered.

    Without an agent, the settings' agent answers. Without channels, it serves as `turnkeeper serve` does.
    """
    from turnkeeper.app.library import hosting

    await hosting.run(agent, channels)
