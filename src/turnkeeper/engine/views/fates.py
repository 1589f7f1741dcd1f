"""Tells what became of one message."""

from dataclasses import dataclass

from turnkeeper.core.rows import Message
from turnkeeper.core.states import State
from turnkeeper.engine.features import why
from turnkeeper.store.queries import api_requests, browse, spending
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
    elif message.state is State.ANSWERED and message.content.about_request:
        answer = "".join(part.chunk.text for part in rows.past.answer_outside_turn(message))
    return Fate(message.platform_id, message.number, message.state, answer, why.account(rows, message))


def account(rows: ConversationRows, message: Message, zone: str = "") -> Account:
    events = [Happening(event.at, event.kind, event.detail, event.turn_id) for event in rows.past.history_of(message)]
    told = why.account(rows, message, zone=zone)
    return Account(rows.id, message.number, message.content.text, message.state, told, events)


def tokens(rows: ConversationRows, message: Message, after: int, through: int) -> Tokens:
    """Adds up the tokens that an API client's reply stands for. It was made of the events between those two.

    A turn counts, with all of its jobs, in the reply in which it ends. So does one in which the message was parked.
    """
    parked_in = {event.turn_id for event in rows.past.history_of(message) if event.kind is State.PARKED}
    turn_ids = api_requests.turns_ended(rows.tx, rows.id, after, through) | parked_in
    read = written = 0
    while found := browse.turns_in(rows.tx, turn_ids):
        used = spending.total(rows.tx, spending.of_turns(found)).tokens
        read += used.read
        written += used.written
        turn_ids = api_requests.turns_of_jobs(rows.tx, rows.id, {turn.id for turn in found})
    return Tokens(read, written)
