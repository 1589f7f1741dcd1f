"""Finds the chats that the web page lists."""

from sqlalchemy import func, select, text

from turnkeeper.core.channel import WEB
from turnkeeper.core.rows import Conversation, Delivery
from turnkeeper.store.db.tables import IS_A_CHAT, IS_KEPT, conversations, deliveries, events
from turnkeeper.store.db.transaction import Transaction

# A new chat may have had only its model chosen, and is not listed for that.
_LISTED = (conversations.c.channel == WEB) & IS_A_CHAT & IS_KEPT & (conversations.c.active_at > 0)
_NEWEST = select(conversations).where(_LISTED).order_by(conversations.c.active_at.desc(), conversations.c.id.desc())
_UNREAD = conversations.c.last_news > conversations.c.last_read
_PINNED = text("conversations.pinned")  # spelt out, or its index would not be used


def latest(tx: Transaction, limit: int) -> list[Conversation]:
    return tx.all(Conversation, _NEWEST.limit(limit))


def pinned(tx: Transaction) -> list[Conversation]:
    return tx.all(Conversation, _NEWEST.where(_PINNED))


def unread(tx: Transaction, limit: int) -> list[Conversation]:
    """Returns the chats that hold something unread, the latest first."""
    return tx.all(Conversation, _NEWEST.where(_UNREAD).limit(limit))


def count_unread(tx: Transaction) -> int:
    return tx.execute(select(func.count()).where(_LISTED, _UNREAD)).scalar_one()


def mark_all_read(tx: Transaction) -> None:
    tx.execute(conversations.update().where(_UNREAD).values(last_read=conversations.c.last_news))


def last_news(tx: Transaction, conversation: Conversation) -> Delivery | None:
    """Returns the delivery that last made the chat unread, unless it has been pruned."""
    its_event = events.c.conversation_id == conversation.id, events.c.number == conversation.last_news
    query = select(deliveries).join(events, events.c.delivery_id == deliveries.c.id).where(*its_event)
    return tx.first(Delivery, query)
