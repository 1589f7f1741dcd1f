"""Says what a channel is: it translates and transports, and has no queue, busy flag or retry loop for sends.

A channel implements `Channel`, and hands what it receives to a `Receiver`. What else it may be able to do is in
`channel_abilities`.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from hashlib import sha256
from typing import Any, NamedTuple, Protocol

WEB = "web"  # the name of the channel whose chats the page shows
LOCAL_CHANNELS = (WEB, "api", "terminal", "acp")  # whoever writes on one of these runs the gateway


class Role(StrEnum):
    ADMIN = auto()
    GUEST = auto()


@dataclass(frozen=True)
class Address:
    """Where a conversation is on its platform."""

    channel: str
    account: str
    chat: str
    thread: str = ""
    person: str = ""  # set where each person in a chat has a conversation of their own


@dataclass(frozen=True)
class Attachment:
    ref: str  # what the channel needs to download it
    name: str
    media_type: str
    size: int = 0


@dataclass(frozen=True)
class OverheardPost:
    """Something said in a group, and not to us."""

    name: str
    text: str
    files: tuple[Attachment, ...] = ()
    sender: str = ""  # their id on the platform


@dataclass(frozen=True)
class Content:
    """What a message says and holds. The engine fills in `skill`, `zone`, `overheard`, `joins_thread` and `tag`."""

    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    quote: str = ""  # what it replies to
    quoted: str = ""  # who wrote that
    forwarded_from: str = ""
    unreadable: str = ""  # its kind in the plural, such as "voice messages", if we cannot read it
    advice: str = ""  # what its sender can do about that, if the usual advice does not fit
    deleted: bool = False  # this edit is a deletion
    skill: str = ""  # the instructions that its /name called for
    zone: str = ""  # its sender's time zone when it was sent; a channel may give their device's
    overheard: tuple[OverheardPost, ...] = ()  # what others said in the group before it
    joins_thread: bool = False  # it is the first for us in a thread whose earlier posts are to be read
    quoted_files: tuple[Attachment, ...] = ()  # the files of what it replies to
    quoted_sender: str = ""  # the platform's id of whoever wrote that
    tag: str = ""  # tells its sender from others in a group: see `speakers.tag`
    briefing: str = ""  # what the gateway tells a job's agent before its task
    outside: bool = False  # a model wrote it after reading outside text, or a program sent it
    belongs_to: str | None = None  # the only built-in agent that may be shown this result, this post or its skill
    about_request: int = 0  # the request for approval that it may be a question about
    subject: str = ""  # on a platform whose messages have one
    copy: str = ""  # of our post that it replies to, where a sender can write into that. It is never stored

    @property
    def gist(self) -> str:
        """Returns its text, and the names of its files."""
        return " ".join([self.text, *(f"[{file.name}]" for file in self.attachments)]).strip()

    @property
    def files_of_others(self) -> list[tuple[str, Attachment]]:
        """Returns the files that come along from other posts, each with its poster's id, or else their name."""
        quoted = [(self.quoted_sender or self.quoted, file) for file in self.quoted_files]
        return quoted + [(post.sender or post.name, file) for post in self.overheard for file in post.files]

    @property
    def brings_outside_text(self) -> bool:
        """Tells whether it holds more than its sender's own words."""
        others = self.forwarded_from or self.quote or self.overheard or self.joins_thread or self.outside
        return bool(others or self.attachments or self.quoted_files)

    @property
    def is_speech(self) -> bool:
        """Tells whether it is unreadable only for want of a transcriber."""
        return bool(self.unreadable) and any(file.media_type.startswith("audio/") for file in self.attachments)


@dataclass(frozen=True)
class Incoming:
    """A message, an edit or a deletion, as a channel hands it to the engine."""

    address: Address
    platform_id: str
    sender_id: str
    sender_name: str
    sent_at: float
    content: Content
    revision: str = ""  # set on an edit or a deletion. Of those, only the chat and the id need be known
    reply_to: str = ""
    part: bool = False  # more of the same message may follow
    private: bool = True
    role: Role | None = None  # where the channel itself knows who may talk
    addressed: bool = True  # a mention of the bot, a reply to it, a command or a button. The rest is overheard
    threaded: bool = False  # in a thread, where one mention stands for all of a person's later posts
    opens_thread: bool = False  # if it mentions us, it is answered in a thread whose id is its own
    anonymous: bool = False  # several people may be behind its sender's id, so it is a guest at most

    @property
    def key(self) -> str:
        """Returns the key under which it is stored, so that it is stored only once."""
        address = self.address
        kind = "edit" if self.revision else "message"
        return json.dumps([address.channel, address.account, address.chat, kind, self.platform_id, self.revision])


@dataclass(frozen=True)
class Untranslated:
    """An update that its channel failed to translate."""

    update: bytes
    cause: str
    outline: Incoming | None = None  # who sent it and where, without its content, if that much can be read


@dataclass(frozen=True)
class Missed:
    """What a history holds of one chat or thread since some time."""

    posts: Sequence[Incoming | Untranslated] = ()  # oldest first
    whole: bool = True  # False if there is more than the channel reads at once


class PlacesToRead(NamedTuple):
    """The chats and threads in which something may have been said while we were away."""

    soon: Sequence[Address]  # these are caught up with at once
    later: Sequence[Address]  # the rest, which would take too long


SHORTCUT = "shortcut"  # the kind of a button that only saves typing: nothing waits for a press


@dataclass(frozen=True)
class Button:
    label: str
    command: str  # pressing it is the same as sending this
    kind: str = SHORTCUT  # or else the kind of the option by which it answers a request


@dataclass(frozen=True)
class RepliedTo:
    """The message that a post replies to."""

    platform_id: str
    first_id: str  # of the conversation's first message
    subject: str


@dataclass(frozen=True)
class Chunk:
    """As much of a reply as the platform takes in one message."""

    text: str
    markup: tuple[dict[str, Any], ...] = ()  # its formatting, in the channel's own form
    partial: bool = False  # it is a preview of a reply that is still being written
    progress: bool = False  # the line that tells of an agent's tools
    buttons: tuple[Button, ...] = ()
    file: str = ""  # send it as a file of this name
    blob: str = ""  # where that file's bytes are stored; without it, they are the text
    caption: str = ""
    key: str = ""  # given at the send: 24 characters, the same for every try of one delivery
    parts: tuple["Chunk", ...] = ()  # that were joined into this one, whose text is all of theirs
    replies_to: RepliedTo | None = None  # given at the send, to a channel that `NamesWhatItAnswers`
    plain: bool = False  # given at the send, after the channel has raised `TryPlain`

    @property
    def files(self) -> list["Chunk"]:
        """Returns those of its parts that are files, or itself if it is one."""
        return [part for part in self.parts or (self,) if part.file]

    @property
    def is_request(self) -> bool:
        """Whether something waits for one of its buttons to be pressed."""
        return any(button.kind != SHORTCUT for button in self.buttons)

    @property
    def spelt_out(self) -> str:
        """Returns its text and a line for each button, for a channel that has no buttons."""
        return self.text + "".join(f"\n  {button.command}  {button.label}" for button in self.buttons)


@dataclass(frozen=True)
class Rate:
    """At most `count` calls in any `seconds`."""

    count: int
    seconds: float
    each_thread: bool = False  # each thread of a chat has this rate to itself


class SendError(Exception):
    """A call to the platform failed."""

    after: float | None = None  # the seconds that the platform asks us to wait, which only `TryLater` gives


class TryLater(SendError):
    """The call certainly had no effect, and may work later."""

    def __init__(self, cause: str, after: float | None = None) -> None:
        super().__init__(cause)
        self.after = after


class TryAgain(SendError):
    """The call posted nothing, but the next one can. It is made as soon as the rate limits allow.

    A send has room for only one call under those limits, so a channel raises this where it would make a second.
    """


class TryPlain(TryAgain):
    """The platform refused the post's form, so the next try has `Chunk.plain`: plain text, or an ordinary file."""


class Rejected(SendError):
    """The call will never work."""


class Moved(SendError):
    """The call had no effect, since the chat has a new id."""

    def __init__(self, chat: str) -> None:
        super().__init__("the chat has a new id")
        self.chat = chat


class OutcomeUnknown(SendError):
    """The response was lost, so the call may or may not have had its effect."""


class ServerFault(OutcomeUnknown):
    """The platform answered with an error of its own, as it does to every call during an outage."""


class HistoryLine(NamedTuple):
    """One text of a conversation's history."""

    from_person: bool  # or else it is the agent's
    text: str


class Receiver(Protocol):
    """The engine, as a channel sees it."""

    commands: Mapping[str, str]  # each chat command's name and its line of help, for a platform's menu

    async def admit(self, messages: Sequence[Incoming], *, unordered: bool = False) -> None:
        """Returns once all are committed. Only then may the platform be told that we have them.

        Calls keep the order in which they began. Unordered ones wait a moment for others, and go by their ids.
        """

    async def save(self, changes: Mapping[str, bytes | None]) -> None:
        """Stores each value under its key, all in one commit. None deletes a key. See `ReadsSavedValues`.

        Save a cursor only after `admit` has returned for all that lies before it. As `admit` does, this raises once
        another node listens to the account, so there is never a second writer.
        """

    async def is_let_in(self, sender_id: str) -> bool:
        """Tells whether that person may talk to us, for what a channel does before any message, such as joining."""

    def connected(self) -> None:
        """Says that a connection has begun, which may not replay what we missed. Call it before admitting more."""

    def report(self, fault: str) -> None:
        """Says why nothing can be received just now. An empty text says that the fault has passed."""

    async def moved(self, chat: str, to: str) -> None:
        """Says that a chat has a new id."""

    async def bounced(self, post_id: str, cause: str) -> None:
        """Says that a post for which `send` returned that id did not arrive. Any other id is ignored."""

    async def set_aside(self, update: bytes, cause: str, outline: Incoming | None = None) -> None:
        """Keeps an update that the channel cannot translate. With an outline of it, its sender can be told."""

    async def quiet(self, address: Address) -> None:
        """Returns when the conversation has no turn open and nothing left to send."""

    async def history(self, address: Address) -> list[HistoryLine]:
        """Returns the latest texts of the session."""


class Channel(Protocol):
    name: str
    account: str

    async def listen(self, inbox: Receiver) -> None:
        """Admits messages until it is cancelled or no more can come. `SetupError` stops this channel for good."""

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        """Cuts a reply into chunks, each of which leaves room for the repeat label. It has no side effects."""

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        """Returns the platform's id for it, or raises a `SendError`. A repeat is labelled as one."""


class SavedValues(Protocol):
    """What a channel account has stored with `Receiver.save`. Backups hold it, and every node can read it."""

    async def get(self, key: str) -> bytes | None: ...

    async def starting_with(self, prefix: str) -> dict[str, bytes]:
        """Returns the value of each key that begins so."""


def person_mark(sender_id: str) -> str:
    """Returns a word for a saved value's key, by which the value is deleted when that person is forgotten."""
    return f"person-{sha256(sender_id.encode(errors='replace')).hexdigest()[:24]}"
