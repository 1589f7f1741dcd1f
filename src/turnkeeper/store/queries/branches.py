"""Finds the rows that a branch copies from its chat, and the events that link the two."""

from collections.abc import Collection

from sqlalchemy import func, literal, or_, select

from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import Delivery, DeliveryKind, Event, Message, MessageKind
from turnkeeper.core.states import State
from turnkeeper.store.db.tables import attachments, deliveries, entries, events, messages, turns
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import stored_files
from turnkeeper.store.queries.transcripts import Line

_LINES = select(entries.c.number, entries.c.turn_id, entries.c.at, entries.c.body).order_by(entries.c.number)


def messages_before(tx: Transaction, session_id: int, entry: int, limit: int) -> list[Message]:
    """Returns the last messages from people that entered the session's record before that entry, oldest first."""
    its_turns = select(turns.c.id).where(turns.c.session_id == session_id)
    query = select(messages).where(
        messages.c.turn_id.in_(its_turns), messages.c.kind == MessageKind.TEXT, messages.c.entry < entry
    )
    return tx.all(Message, query.order_by(messages.c.entry.desc(), messages.c.number.desc()).limit(limit))[::-1]


def count_entries(tx: Transaction, session_id: int, before: int) -> int:
    query = select(func.count()).where(entries.c.session_id == session_id, entries.c.number < before)
    return tx.execute(query).scalar_one()


def lines(tx: Transaction, session_id: int, first: int, last: int, also: Collection[int]) -> list[Line]:
    """Returns the session's entries from `first` through `last`, and those whose numbers are in `also`."""
    wanted = or_(entries.c.number.between(first, last), entries.c.number.in_(also))
    return [Line(*row) for row in tx.execute(_LINES.where(entries.c.session_id == session_id, wanted))]


def sent_in_turns(tx: Transaction, conversation_id: int, turn_ids: Collection[int]) -> list[Delivery]:
    """Returns what the chat was sent in those turns, in order."""
    column = deliveries.c
    query = select(deliveries).where(column.turn_id.in_(turn_ids), column.platform_id.is_not(None))
    found = tx.all(Delivery, query.order_by(column.id))
    return [delivery for delivery in found if delivery.conversation_id == conversation_id]


def sent_without_turn(tx: Transaction, conversation_id: int, since: float, until: float, limit: int) -> list[Delivery]:
    """Returns the last posts, such as reminders, that the chat was sent between those times."""
    column = deliveries.c
    query = select(deliveries).where(
        column.conversation_id == conversation_id,
        column.turn_id.is_(None),
        column.kind.in_((DeliveryKind.ANSWER, DeliveryKind.FILE)),
        column.platform_id.is_not(None),
        column.queued_at.between(since, until),
    )
    return tx.all(Delivery, query.order_by(column.id.desc()).limit(limit))[::-1]


def events_showing(
    tx: Transaction, conversation_id: int, numbers: Collection[int], delivery_ids: Collection[int]
) -> list[Event]:
    """Returns the events that put those messages and deliveries into the chat, in order."""
    column = events.c
    stored = column.conversation_id == conversation_id, column.message.in_(numbers), column.kind == State.STORED
    found = tx.all(Event, select(events).where(*stored))
    found += tx.all(Event, select(events).where(column.delivery_id.in_(delivery_ids)))
    return sorted(found, key=lambda event: event.number)


def copy_file(tx: Transaction, path: str, new_path: str, message_id: int) -> None:
    """Copies a stored file, if it is still kept, without reading it. Raises `NoRoom` if the copy does not fit."""
    tx.before_file(stored_files.size(tx, path))
    column = attachments.c
    copied = select(literal(message_id), literal(new_path), column.data).where(column.path == path)
    tx.execute(attachments.insert().from_select(["message_id", "path", "data"], copied))


def received_paths(tx: Transaction, conversation_id: int) -> list[str]:
    """Returns the paths of the conversation's stored files that belong in the agent's folder."""
    query = select(attachments.c.path).join(messages).where(messages.c.conversation_id == conversation_id)
    return list(tx.execute(query.where(attachments.c.path.startswith("received/"))).scalars())


def departure(tx: Transaction, conversation_id: int, branch: str) -> Event | None:
    """Returns the event at which the chat of that name branched from the conversation."""
    column = events.c
    query = select(events).where(column.conversation_id == conversation_id, column.message.is_not(None))
    return tx.first(Event, query.where(column.kind == EventKind.BRANCHED, column.detail == branch))
