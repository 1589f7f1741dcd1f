"""What a tool asks of the gateway itself. Each is done in the commit that records its result, so exactly once."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Remember:
    text: str
    forget: tuple[int, ...]


@dataclass(frozen=True)
class SearchHistory:
    query: str


@dataclass(frozen=True)
class SendFile:
    name: str
    path: str
    data: bytes
    caption: str


@dataclass(frozen=True)
class CreateSchedule:
    when: str
    text: str
    reminder: bool  # its text is sent as it is, with no model


@dataclass(frozen=True)
class RemoveSchedule:
    number: int


@dataclass(frozen=True)
class ListSchedules:
    pass


ToolEffect = Remember | SearchHistory | SendFile | CreateSchedule | RemoveSchedule | ListSchedules
