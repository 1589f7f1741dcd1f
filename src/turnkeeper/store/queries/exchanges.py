"""Looks at what people have written in a chat: how often, and which message a post replies to."""

from sqlalchemy import ColumnElement, exists, func, select

from turnkeeper.core.rows import Conversation, Delivery, Message, MessageKind
from turnkeeper.core.states import State
from turnkeeper.store.db.tables import conversations, events, messages
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries.past import FROM_A_PERSON

OVER_LIMIT = "its sender had already sent"  # how the reason begins for which such a message is refused


def count_before(tx: Transaction, chat: Conversation, message: Message, since: float, *, in_thread: bool) -> int:
    """Counts its sender's earlier messages since that time, but for those that were refused as too many."""
    query = select(func.count()).where(*_earlier(chat, message, in_thread), messages.c.stored_at > since)
    return tx.execute(query.where(~_refused_for(OVER_LIMIT))).scalar_one()


def count_since_reply(tx: Transaction, chat: Conversation, message: Message) -> int:
    """Counts its sender's earlier messages since their last reply to a post, but for those refused as too many."""
    return _count_since(tx, _earlier(chat, message, in_thread=False), messages.c.reply_to != "")


def count_since_command(tx: Transaction, chat: Conversation, message: Message) -> int:
    """Counts its sender's earlier messages in the thread since their last command, in the same way."""
    return _count_since(tx, _earlier(chat, message, in_thread=True), messages.c.kind == MessageKind.COMMAND)


def _count_since(tx: Transaction, earlier: list[ColumnElement[bool]], ends_a_run: ColumnElement[bool]) -> int:
    last = tx.execute(select(func.max(messages.c.id)).where(*earlier, ends_a_run)).scalar()
    query = select(func.count()).where(*earlier, messages.c.id > (last or 0), ~_refused_for(OVER_LIMIT))
    return tx.execute(query).scalar_one()


def last_was_refused_for(
    tx: Transaction, chat: Conversation, message: Message, reason: str, *, in_thread: bool
) -> bool:
    """Returns whether its sender's previous message was refused for that reason."""
    previous = tx.execute(select(func.max(messages.c.id)).where(*_earlier(chat, message, in_thread))).scalar()
    return tx.execute(select(messages.c.id).where(messages.c.id == previous, _refused_for(reason))).first() is not None


def _refused_for(reason: str) -> ColumnElement[bool]:
    return (messages.c.state == State.REFUSED) & exists().where(
        events.c.conversation_id == messages.c.conversation_id,
        events.c.message == messages.c.number,
        events.c.detail.startswith(reason),
    )


def _earlier(chat: Conversation, message: Message, in_thread: bool) -> list[ColumnElement[bool]]:
    column = conversations.c
    threads = select(column.id).where(column.channel == chat.channel, column.account == chat.account)
    in_chat = messages.c.conversation_id.in_(threads.where(column.chat == chat.chat))
    where = messages.c.conversation_id == chat.id if in_thread else in_chat
    return [where, messages.c.sender_id == message.sender_id, messages.c.id < message.id, FROM_A_PERSON]


def replied_to(tx: Transaction, delivery: Delivery, *, of_its_turn: bool) -> list[Message]:
    """Returns the first message that a person wrote in its conversation, and the last before it was queued."""
    written = select(messages).where(messages.c.conversation_id == delivery.conversation_id, FROM_A_PERSON)
    latest = written.order_by(messages.c.number.desc()).limit(1)
    last = tx.first(Message, latest.where(messages.c.turn_id == delivery.turn_id)) if of_its_turn else None
    last = last or tx.first(Message, latest.where(messages.c.stored_at <= delivery.queued_at))
    first = tx.first(Message, written.order_by(messages.c.number).limit(1))
    return [first, last] if first and last else []
