"""Tells what became of one message."""

from dataclasses import dataclass

from turnkeeper.core import record
from turnkeeper.core.context import View
from turnkeeper.core.rows import Message
from turnkeeper.core.states import State
from turnkeeper.engine.features import why
from turnkeeper.store.queries import browse, records
from turnkeeper.store.queries.conversations import ConversationRows


@dataclass(frozen=True)
class Fate:
    """A message's state, and its answer once it has one."""

    id: str
    number: int
    state: State
    answer: str | None
    account: str


@dataclass(frozen=True)
class Happening:
    at: float
    kind: str
    detail: str
    turn: int | None


@dataclass(frozen=True)
class Account:
    """A message's history, in words and as events. The field names are public."""

    conversation: int
    number: int
    text: str
    state: State
    account: str
    events: list[Happening]


@dataclass(frozen=True)
class Tokens:
    read: int
    written: int


def fate(rows: ConversationRows, message: Message) -> Fate:
    answer = None
    if message.state is State.ANSWERED and message.turn_id:
        answer = "".join(part.chunk.text for part in browse.answer(rows.tx, message.turn_id))
    return Fate(message.platform_id, message.number, message.state, answer, why.account(rows, message))


def account(rows: ConversationRows, message: Message) -> Account:
    events = [Happening(event.at, event.kind, event.detail, event.turn_id) for event in rows.past.history_of(message)]
    return Account(rows.id, message.number, message.content.text, message.state, why.account(rows, message), events)


def tokens(rows: ConversationRows, message: Message) -> Tokens:
    """Adds up the tokens of the responses between that message and the next."""
    if not message.entry:
        return Tokens(read=0, written=0)
    usages = []
    for entry in records.read(rows.tx, rows.session, View(through=message.entry)):
        if isinstance(entry.body, record.UserEntry):
            break
        if isinstance(entry.body, record.Response):
            usages.append(entry.body.usage)
    return Tokens(read=sum(usage.read for usage in usages), written=sum(usage.written for usage in usages))
