"""Reads for those who look on: the page, the APIs and the command line."""

from collections.abc import Collection

from sqlalchemy import func, select, text, union

from turnkeeper.core.rows import Conversation, Delivery, DeliveryKind, Event, Message, MessageKind, Turn
from turnkeeper.core.states import DeliveryState, State
from turnkeeper.store.db.tables import conversations, deliveries, events, messages, turns
from turnkeeper.store.db.transaction import Transaction

_UNDELIVERABLE = text("messages.state = 'undeliverable'")  # spelt out, or its index would not be used
_NEWEST = select(conversations).order_by(conversations.c.active_at.desc(), conversations.c.id.desc())


def conversation(tx: Transaction, conversation_id: int) -> Conversation | None:
    return tx.first(
        Conversation, select(conversations).where(conversations.c.id == conversation_id).with_for_update(key_share=True)
    )


def latest(tx: Transaction, limit: int, channel: str = "", before: float | None = None) -> list[Conversation]:
    query = _NEWEST.where(conversations.c.channel == channel) if channel else _NEWEST
    return tx.all(Conversation, (query.where(conversations.c.active_at < before) if before else query).limit(limit))


def unfinished(tx: Transaction, limit: int) -> list[Conversation]:
    """Those with something running, waiting, parked, unsent or undeliverable."""
    ids = union(
        select(messages.c.conversation_id).where(messages.c.settled_at.is_(None)),
        select(messages.c.conversation_id).where(_UNDELIVERABLE),
        select(deliveries.c.conversation_id).where(deliveries.c.done_at.is_(None)),
    )
    return tx.all(Conversation, _NEWEST.where(conversations.c.id.in_(ids)).limit(limit))


def backlog(tx: Transaction) -> dict[State, tuple[int, float]]:
    """How many unsettled messages are in each state, and when the oldest was stored."""
    query = select(messages.c.state, func.count(), func.min(messages.c.stored_at))
    rows = tx.execute(query.where(messages.c.settled_at.is_(None)).group_by(messages.c.state))
    return {state: (number, oldest) for state, number, oldest in rows}


def undeliverable(tx: Transaction, conversation_id: int) -> list[Message]:
    return tx.all(Message, select(messages).where(messages.c.conversation_id == conversation_id, _UNDELIVERABLE))


def answer(tx: Transaction, turn_id: int) -> list[Delivery]:
    column = deliveries.c
    ours = (column.turn_id == turn_id, column.kind == DeliveryKind.ANSWER)
    return tx.all(Delivery, select(deliveries).where(*ours).order_by(column.id))


def posted_file(tx: Transaction, platform_id: str) -> Delivery | None:
    query = select(deliveries).where(deliveries.c.platform_id == platform_id).order_by(deliveries.c.id.desc())
    return next((delivery for delivery in tx.all(Delivery, query.limit(1)) if delivery.chunk.file), None)


def failed_answers(tx: Transaction, conversation_id: int) -> list[Delivery]:
    column = deliveries.c
    failed = (column.state == DeliveryState.UNDELIVERABLE, column.kind == DeliveryKind.ANSWER)
    return tx.all(Delivery, select(deliveries).where(column.conversation_id == conversation_id, *failed))


def events_after(tx: Transaction, conversation_id: int, number: int, limit: int) -> list[Event]:
    query = select(events).where(events.c.conversation_id == conversation_id, events.c.number > number)
    return tx.all(Event, query.order_by(events.c.number).limit(limit))


def events_before(tx: Transaction, conversation_id: int, number: int, limit: int, *, talk: bool) -> list[Event]:
    """Oldest first. `talk` keeps only those that put something on the screen."""
    query = select(events).where(events.c.conversation_id == conversation_id, events.c.number < number)
    if talk:
        query = query.where((events.c.kind == State.STORED) | events.c.delivery_id.is_not(None))
    return tx.all(Event, query.order_by(events.c.number.desc()).limit(limit))[::-1]


def messages_numbered(tx: Transaction, conversation_id: int, numbers: Collection[int | None]) -> dict[int, Message]:
    query = select(messages).where(messages.c.conversation_id == conversation_id, messages.c.number.in_(numbers))
    return {message.number: message for message in tx.all(Message, query)} if any(numbers) else {}


def first_text(tx: Transaction, conversation_id: int) -> Message | None:
    query = select(messages).where(messages.c.conversation_id == conversation_id, messages.c.kind == MessageKind.TEXT)
    return tx.first(Message, query.order_by(messages.c.number).limit(1))


def deliveries_in(tx: Transaction, ids: Collection[int | None]) -> dict[int, Delivery]:
    query = select(deliveries).where(deliveries.c.id.in_(ids))
    return {delivery.id: delivery for delivery in tx.all(Delivery, query)} if any(ids) else {}


def turns_in(tx: Transaction, ids: Collection[int | None]) -> list[Turn]:
    return tx.all(Turn, select(turns).where(turns.c.id.in_(ids)).order_by(turns.c.id))
