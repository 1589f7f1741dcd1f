"""A session's append-only entries. They keep everything; `context` decides what a model sees of them."""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, Literal


@dataclass(frozen=True)
class File:
    path: str  # within the agent's folder
    media_type: str

    @property
    def is_picture(self) -> bool:
        """Goes by the name too, since some platforms give a photo that is sent as a file no type of its own."""
        if self.path.lower().endswith((".heic", ".heif", ".jpg", ".jpeg", ".png", ".webp")):
            return True
        return self.media_type.startswith("image/") and "svg" not in self.media_type


@dataclass(frozen=True)
class Audience:
    """What a turn can reach, and so who else in a group may be sent what its tools returned."""

    guest: int | None = None  # as in `Rights`; None for a turn of admins
    person: int | None = None  # whose own notes and history it has, in a group that is marked as personal

    def may_see(self, made_for: "Audience") -> bool:
        """Returns whether this audience may see what was made for that one."""
        return self.guest in (None, made_for.guest) and made_for.person in (None, self.person)


@dataclass(frozen=True)
class UserEntry:
    """A person's message, with all of its parts."""

    sender: str
    at: float
    text: str
    files: tuple[File, ...] = ()
    zone: str = ""  # the sender's
    role: str = ""  # the sender's
    tag: str = ""  # in a group, it tells the sender from others of that name
    as_typed: str = ""  # the text without `speakers.escaped`, where that changed it
    kind: Literal["said"] = "said"


@dataclass(frozen=True)
class Call:
    """A tool call that a model has made."""

    id: str  # unique within its response
    name: str
    arguments: str  # JSON, unless the model wrote something that could not be mended
    fault: str = ""  # why it must not be run, which is then its result


@dataclass(frozen=True)
class Usage:
    """The tokens of one request or more."""

    read: int = 0  # the cached ones and those that were written to the cache included
    cached: int = 0
    written: int = 0
    cache_written: int = 0


@dataclass(frozen=True)
class Response:
    """What a model or an ACP agent said. A response without calls is the answer."""

    text: str
    calls: tuple[Call, ...] = ()
    model: str = ""
    reasoning: dict[str, Any] = field(default_factory=dict)  # opaque, and given back to that model alone
    usage: Usage = Usage()
    cost: float | None = None  # in US dollars, if an ACP agent reported it
    cut_short: bool = False  # by the length limit
    adjustments: tuple[str, ...] = ()  # the changes to its request that the server had asked for
    audience: Audience = Audience()  # of its reasoning, its calls and their results
    unshown: bool = False  # some of its text never reached the group, so that is for its audience too
    kind: Literal["response"] = "response"


class Outcome(StrEnum):
    DONE = auto()
    SKIPPED = auto()
    DENIED = auto()
    CANCELLED = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Result:
    """What came of a tool call."""

    call_id: str
    outcome: Outcome
    text: str
    error: bool = False
    files: tuple[File, ...] = ()  # pictures that the model is shown with the text
    kind: Literal["result"] = "result"


def failed(call: Call, cause: object) -> Result:
    """Returns the result that tells a model why its call did not work."""
    return Result(call.id, Outcome.DONE, f"Error: {cause}", error=True)


@dataclass(frozen=True)
class SystemNote:
    """A note from the gateway to the model. Its first line is the gateway's own, and the rest quotes someone."""

    text: str
    audience: Audience | None = None  # of what it quotes, if the chat was not shown that
    person_id: int | None = None  # whose words or work it tells of, so that it is erased when they are forgotten
    posted: bool = False  # what it quotes was sent to the chat, as a reminder is
    kind: Literal["note"] = "note"


Body = UserEntry | Response | Result | SystemNote


@dataclass(frozen=True)
class Entry:
    number: int
    body: Body

    @property
    def size(self) -> int:
        """The entry's length in characters. Every budget is a ratio or an estimate, so no tokens are counted."""
        body = self.body
        if isinstance(body, Response) and body.calls:
            return len(body.text) + sum(len(call.name) + len(call.arguments) for call in body.calls)
        return len(body.text)
