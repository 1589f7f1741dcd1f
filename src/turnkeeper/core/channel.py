"""What a channel is: it translates and transports. It has no queue, no busy flag and no retry loop for sends."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, Protocol, runtime_checkable

from turnkeeper.core.states import State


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
class Content:
    text: str = ""
    attachments: tuple[Attachment, ...] = ()
    quote: str = ""  # what it replies to
    quoted: str = ""  # who wrote that
    forwarded_from: str = ""
    unreadable: str = ""  # its kind, in the plural, if we cannot read it
    deleted: bool = False  # of an edit
    skill: str = ""  # the instructions that its /name called for
    zone: str = ""  # its sender's time zone then

    @property
    def is_speech(self) -> bool:
        """It is unreadable only for want of a transcriber."""
        return bool(self.unreadable) and any(file.media_type.startswith("audio/") for file in self.attachments)


@dataclass(frozen=True)
class Incoming:
    address: Address
    platform_id: str
    sender_id: str
    sender_name: str
    sent_at: float
    content: Content
    revision: str = ""  # set on an edit
    reply_to: str = ""
    part: bool = False  # more of the same message may follow
    private: bool = True
    role: Role | None = None  # where the channel itself knows who may talk


@dataclass(frozen=True)
class Button:
    label: str
    command: str  # pressing it is the same as sending this
    kind: str


@dataclass(frozen=True)
class Chunk:
    """As much of a reply as the platform takes in one message."""

    text: str
    markup: tuple[dict[str, Any], ...] = ()  # the channel's own
    partial: bool = False  # a preview
    progress: bool = False  # the line that tells of an agent's tools
    buttons: tuple[Button, ...] = ()
    file: str = ""  # send it as a file of this name
    blob: str = ""  # where that file's bytes are stored; without it, they are the text
    caption: str = ""

    @property
    def spelt_out(self) -> str:
        """For a channel without buttons."""
        return self.text + "".join(f"\n  {button.command}  {button.label}" for button in self.buttons)


@dataclass(frozen=True)
class Rate:
    count: int
    seconds: float


class SendError(Exception):
    """A call to the platform failed."""


class TryLater(SendError):
    """It certainly had no effect, and may work later."""

    def __init__(self, cause: str, after: float | None = None) -> None:
        super().__init__(cause)
        self.after = after


class Rejected(SendError):
    """It will never work."""


class OutcomeUnknown(SendError):
    """The response was lost."""


class Inbox(Protocol):
    async def admit(self, messages: Sequence[Incoming]) -> None:
        """Returns once all are committed, in order. Only then may the platform be told that we have them."""

    async def set_aside(self, update: bytes, cause: str) -> None:
        """Keeps an update that the channel cannot translate."""

    async def quiet(self, address: Address) -> None:
        """Returns when the conversation has no turn open and nothing left to send."""

    async def history(self, address: Address) -> list[tuple[bool, str]]:
        """The latest of the session's talk, each piece with whether a person said it."""


class Channel(Protocol):
    name: str
    account: str

    async def listen(self, inbox: Inbox) -> None:
        """Admits messages until it is cancelled or no more can come."""

    def render(self, text: str, *, markdown: bool) -> list[Chunk]:
        """Pure. Every chunk leaves room for the repeat label."""

    async def send(self, address: Address, chunk: Chunk, *, repeat: bool) -> str:
        """Returns the platform's id for it, or raises a `SendError`. A repeat is labelled as one."""


@runtime_checkable
class Edits(Protocol):
    """Both calls can be repeated safely. A channel that has them gets previews."""

    async def edit(self, address: Address, platform_id: str, chunk: Chunk) -> None: ...

    async def delete(self, address: Address, platform_id: str) -> None: ...


@runtime_checkable
class Types(Protocol):
    async def typing(self, address: Address) -> None:
        """Shows for about five seconds."""


@runtime_checkable
class Receipts(Protocol):
    async def receipt(self, address: Address, platform_id: str, state: State | None) -> None: ...


@runtime_checkable
class Shared(Protocol):
    """Several processes serve this account at once, each its own conversations."""

    def drives(self, address: Address) -> bool: ...


@runtime_checkable
class Watches(Protocol):
    def changed(self, address: Address) -> None:
        """The conversation's rows may have."""


@runtime_checkable
class Uploads(Protocol):
    async def upload(self, address: Address, chunk: Chunk, data: bytes, *, repeat: bool) -> str:
        """As `send`, for a file. A channel without it is sent the chunk's text."""


@runtime_checkable
class OnRequest(Protocol):
    only_replies: bool  # nobody is there to see what a schedule sends


@runtime_checkable
class Downloads(Protocol):
    async def download(self, attachment: Attachment) -> bytes: ...


@runtime_checkable
class RateLimited(Protocol):
    account_rate: Rate

    def chat_rate(self, address: Address) -> Rate: ...
