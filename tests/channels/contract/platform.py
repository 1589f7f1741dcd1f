"""What the contract's tests ask of each platform's stand-in.

To add a platform, write a module here with a class `StandIn(Platform)`, and add the module's name to `PLATFORMS` in
conftest.py. For a channel from another package, give pytest `--stand-in MODULE` instead.

A stand-in lists in `lacks` each `Trait` that its platform does not have. A test that is marked `@needs(...)` is left
out for a platform that lacks one of those. A test that asks `stage.has(...)` expects another outcome there, or leaves
out one part. No test asks for a platform's name. Leave out the methods that only a lacking trait needs.
"""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

import pytest
from aiohttp import web

from tests.support.telegram import ME

GROUP = 9001  # any number names a group, and any a person; each stand-in turns them into ids of its own form


class Trait(Enum):
    """Something that a platform, together with its channel, may have or lack."""

    # Who can talk, and where
    OTHER_PEOPLE = auto()  # someone besides ME can write: a guest, a stranger or a bot
    PAIRING = auto()  # a stranger is sent a pairing code. Without it, a stranger is sent nothing
    TRUSTED_SENDERS = auto()  # a sender cannot be forged. Without it, an approval needs the code in the request
    GROUPS = auto()  # chats of several people, with mentions. A platform that has them has OTHER_PEOPLE too
    THREADS = auto()  # a post in a group can begin a thread, and the channel meets `ReadsThreads`
    ALLOWED_CHANNELS = auto()  # the setting NAME_ALLOWED_CHANNELS lists the groups that are served

    # What people send
    EDITS = auto()  # the bot is told when a person edits a message
    DELETIONS = auto()  # and when they delete one
    FILES = auto()  # files and pictures go both ways
    VOICE = auto()  # voice messages come in, and audio goes out
    VIDEO = auto()
    QUOTED_FILES = auto()  # a reply brings the files of the post that it replies to
    NOVEL_KINDS = auto()  # the platform may add a kind of message that the channel does not know

    # What the bot shows
    PREVIEWS = auto()  # the bot edits its posts, so an answer grows and a request that is answered is closed
    BUTTONS = auto()  # without them, a request lists a command for each choice
    LONG_BUTTONS = auto()  # a button can stand for a command of 100 bytes
    REACTIONS = auto()  # the bot marks a message that waits
    LENGTH_LIMIT = auto()  # 20,000 characters take several posts. Without it, they take one
    SEPARATE_FILES = auto()  # a file is a post of its own. Without it, it may come with the answer's text

    # Receiving
    ACKNOWLEDGEMENTS = auto()  # the platform knows which events the bot has taken, and lists the rest in `unconfirmed`
    FRESH_START = auto()  # a first start answers nothing that was said ten minutes before it
    HISTORY = auto()  # the channel meets `HasHistory`, so the engine catches up, within its limits
    REPLAY = auto()  # the channel meets `CanReplay`, and sets aside what it fails to translate
    OUTAGE_REPORTS = auto()  # a server that cannot be reached for minutes is reported as the channel's fault

    # Sending
    SAFE_RESENDS = auto()  # sends are idempotent, or the channel finds a lost one, so nothing is labelled a repeat
    RETRY_AFTER = auto()  # a refusal for too many posts says how long to wait
    BLOCKING = auto()  # posts to one person can be refused for good


needs = pytest.mark.needs  # takes the traits without which a test means nothing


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


class Platform:
    """A stand-in. It runs in the test's own loop, on virtual time, and names each person User1001 and so on."""

    name: str  # the channel's
    lacks: frozenset[Trait] = frozenset()
    command_prefix = "/"  # what people type before a command's name
    credential = "_TOKEN"  # part of the name of the setting that the fault must name after `revoke`
    retries_events_s = 0  # how long the platform goes on retrying an event that nobody took
    translator: tuple  # for REPLAY: a class or module of the channel, and the name of its function that reads a post

    app: web.Application | None = None  # its HTTP API and its WebSocket, which aiohttp reaches at the given port
    listening: bool  # whether an event would reach the bot now
    unconfirmed: list  # events that the platform still waits to have acknowledged
    limited: int  # how many 429s its real limits have caused
    receipts: dict  # by a said post's id: the bot's reactions on it now

    def environment(self, port: int, users: list, admins: list) -> dict:
        """The settings that point the gateway at it."""

    def attach(self, world, monkeypatch) -> None:
        """Is called before `environment`. A platform that aiohttp does not reach patches the connection here."""

    def chat_id(self, group: int) -> str:
        """As the settings write it."""

    def user_id(self, user: int) -> str:
        """As the settings write it."""
        return str(user)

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

    def choices(self, post: Post) -> list[str]:
        """The labels of its buttons, or without BUTTONS of the commands that it lists."""
        return [label for _, label in _listed_commands(post)] if Trait.BUTTONS in self.lacks else post.buttons

    def press(self, post: Post, index: int, user=ME) -> None:
        """Takes one of its choices. As it is written here, for a platform without BUTTONS, it sends the command."""
        self.say(_listed_commands(post)[index][0], user)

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

    def keep_history_of(self, group: int) -> None:
        """For HISTORY: makes it a group whose talk is read again after a reconnect, if not every group is."""

    def shorten_catching_up(self, monkeypatch) -> None:
        """For HISTORY: has the channel read at most six posts of a thread, and no chat that the engine did not name."""


def _listed_commands(post):
    """Returns the command and the label of each line that `Chunk.spelt_out` added."""
    return re.findall(r"^\s*([/!]\S.*?)  (\S.*)$", post.text, re.MULTILINE)
