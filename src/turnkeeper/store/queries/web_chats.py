"""Finds the chats that the web page lists, and the places in them that a search leads to."""

from sqlalchemy import func, select, text

from turnkeeper.core import limits
from turnkeeper.core.channel import WEB
from turnkeeper.core.rows import Conversation, Delivery, DeliveryKind
from turnkeeper.store.db import search_index
from turnkeeper.store.db.tables import IS_A_CHAT, IS_KEPT, conversations, deliveries, events, messages, sessions
from turnkeeper.store.db.transaction import Transaction

# A new chat may have had only its model chosen, and is not listed for that.
LISTED = (conversations.c.channel == WEB) & IS_A_CHAT & IS_KEPT & (conversations.c.active_at > 0)
_NEWEST = select(conversations).where(LISTED).order_by(conversations.c.active_at.desc(), conversations.c.id.desc())
_UNREAD = conversations.c.last_news > conversations.c.last_read
_PINNED = text("conversations.pinned")  # spelt out, or its index would not be used
_SHOWN = select(deliveries.c.platform_id, deliveries.c.chunk).where(deliveries.c.platform_id.is_not(None))


def latest(tx: Transaction, limit: int) -> list[Conversation]:
    return tx.all(Conversation, _NEWEST.limit(limit))


def pinned(tx: Transaction) -> list[Conversation]:
    return tx.all(Conversation, _NEWEST.where(_PINNED))


def named(tx: Transaction, name: str) -> list[Conversation]:
    """Returns the chat of that name, if there is one, without locking it."""
    return tx.all(Conversation, select(conversations).where(LISTED, conversations.c.chat == name))


def unread(tx: Transaction, limit: int) -> list[Conversation]:
    """Returns the chats that hold something unread, the latest first."""
    return tx.all(Conversation, _NEWEST.where(_UNREAD).limit(limit))


def count_unread(tx: Transaction) -> int:
    return tx.execute(select(func.count()).where(LISTED, _UNREAD)).scalar_one()


def mark_all_read(tx: Transaction) -> None:
    tx.execute(conversations.update().where(_UNREAD).values(last_read=conversations.c.last_news))


def last_news(tx: Transaction, conversation: Conversation) -> Delivery | None:
    """Returns the delivery that last made the chat unread, unless it has been pruned."""
    its_event = events.c.conversation_id == conversation.id, events.c.number == conversation.last_news
    query = select(deliveries).join(events, events.c.delivery_id == deliveries.c.id).where(*its_event)
    return tx.first(Delivery, query)


def titled(tx: Transaction) -> list[tuple[str, str, float]]:
    """Returns the name and the title of each chat that has a stored one, and when it was last active."""
    column = conversations.c
    query = select(column.chat, column.title, column.active_at).where(LISTED, column.title != "")
    return [(chat, title, active_at) for chat, title, active_at in tx.execute(query)]


def untitled(tx: Transaction, limit: int) -> list[Conversation]:
    return tx.all(Conversation, _NEWEST.where(conversations.c.title == "").limit(limit))


def places(tx: Transaction) -> list[str]:
    """Returns the places in the search index that hold the web chats' talk, along with their person's other chats'."""
    query = select(conversations.c.person_id, sessions.c.belongs_to).join_from(conversations, sessions).where(LISTED)
    whose = tx.execute(query.distinct())
    return [search_index.for_agent(search_index.place_of_person(person_id), agent) for person_id, agent in whose]


def message_behind(
    tx: Transaction, conversation_id: int, turn_id: int | None, entry: int, sent_at: float
) -> int | None:
    """Returns the number of the message that became that entry of the record."""
    column = messages.c
    its = select(column.number).where(column.entry == entry, column.sent_at == sent_at).limit(1)
    number = tx.execute(its.where(column.turn_id == turn_id)).scalar() if turn_id else None
    # One that was kept for another try has moved on to a later turn, and no index leads to it.
    return number or tx.execute(its.where(column.conversation_id == conversation_id)).scalar()


def shown_in_turn(tx: Transaction, turn_id: int) -> list[tuple[str, str]]:
    """Returns the id and the text of each post that has the agent's words in that turn, the last first."""
    words = deliveries.c.kind.in_((DeliveryKind.ANSWER, DeliveryKind.PROGRESS, DeliveryKind.PREVIEW))
    found = tx.execute(_SHOWN.where(deliveries.c.turn_id == turn_id, words).order_by(deliveries.c.id.desc()))
    return [(post_id, chunk.text) for post_id, chunk in found]


def posts_shown_by(tx: Transaction, conversation_id: int, at: float) -> list[tuple[str, str]]:
    """Returns the id and the text of the last reminders and other posts that were queued by then, the last first."""
    column = deliveries.c
    posts = column.conversation_id == conversation_id, column.message.is_not(None), column.queued_at <= at
    found = tx.execute(_SHOWN.where(*posts).order_by(column.message.desc()).limit(limits.POSTS_RECORDED))
    return [(post_id, chunk.text) for post_id, chunk in found]
