"""What a tool asks of the gateway itself. Each is done in the commit that records its result, so exactly once."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Remember:
    text: str
    forget: tuple[int, ...]


@dataclass(frozen=True)
class Recall:
    query: str


@dataclass(frozen=True)
class SendFile:
    name: str
    path: str
    data: bytes
    caption: str


@dataclass(frozen=True)
class Plan:
    when: str
    text: str
    reminder: bool  # its text is sent as it is, with no model


@dataclass(frozen=True)
class Unplan:
    number: int | None  # None only lists them


Act = Remember | Recall | SendFile | Plan | Unplan
