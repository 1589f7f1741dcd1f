"""What the contract's tests ask of each platform's stand-in."""

from dataclasses import dataclass, field
from typing import Protocol

from aiohttp import web

from tests.support.telegram import ME

GROUP = 9001  # any number names a group, and any a person; each stand-in turns them into ids of its own form


@dataclass
class Post:
    """One of the bot's, as it reads now."""

    id: str
    text: str  # what a person reads, with any escaping undone
    buttons: list = field(default_factory=list)  # their labels
    code: list = field(default_factory=list)  # the text of each block that is shown as code
    file: bytes | None = None
    is_picture: bool = False  # whether its file is shown in the chat
    pings: bool = False  # whether the platform would notify a person, a role or a channel that the text names


class Platform(Protocol):
    name: str
    app: web.Application  # its HTTP API, and its WebSocket
    listening: bool  # whether an event would reach the bot now
    unconfirmed: list  # events that the platform still waits to have acknowledged
    limited: int  # how many 429s its real limits have caused
    receipts: dict  # by a said post's id: the bot's reactions on it now

    def environment(self, port: int, users: list, admins: list) -> dict:
        """The settings that point the gateway at it."""

    def chat_id(self, group: int) -> str:
        """As the settings write it."""

    def say(self, text, user=ME, *, group=None, thread=None, mention=False, reply_to=None, bot=False, **media):
        """In private unless a group is named; `thread` is a said post that began one. Returns a dict with its "id".

        `reply_to` is a Post of the bot's, and `quoting` a said post that it replies to or shares. `file` is a name and
        bytes; `voice`, `picture` and `video` are bytes. With `novel` it holds something that no platform has yet.
        While nobody listens, the platform does what the real one does: it keeps the post in its history, or retries
        the event.
        """

    def again(self, said) -> None:
        """Delivers its event once more."""

    def edit(self, said, text) -> None: ...

    def delete(self, said) -> None: ...

    def press(self, post: Post, index: int, user=ME) -> None: ...

    def posts(self, user=ME, *, group=None, thread=None) -> list[Post]:
        """The bot's, in order. For a group without a thread: in it and in all of its threads."""

    def lose_response(self) -> None:
        """The next post is made, and then its connection drops."""

    def lose_request(self) -> None:
        """The next post is not made, and its connection drops."""

    def fail_after_posting(self) -> None:
        """The next post is made, and answered with the platform's own internal error."""

    def limit(self, seconds: int) -> None:
        """Posts get the platform's 429 for that long from the next one. Those do not count as `limited`."""

    def block(self, user) -> None:
        """Posts to them are refused for good."""

    def revoke(self) -> None:
        """The token stops working, and any connection is closed."""

    def disconnect(self, seconds: float) -> None:
        """Drops any connection, forgets its session, and takes no new one for that long."""

    def least_seconds(self, conversations: int) -> float:
        """How long its limits make it take to post once in each of that many private chats."""
