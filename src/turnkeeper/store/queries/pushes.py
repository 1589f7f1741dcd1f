"""Remembers the ids of what was pushed in, and finds the chats that a push can go to."""

from collections.abc import Collection

from sqlalchemy import select

from turnkeeper.core.rows import Conversation, PushId
from turnkeeper.store.db.tables import IS_A_CHAT, IS_KEPT, conversations, messages, push_ids
from turnkeeper.store.db.transaction import Transaction

# A private chat without a person is a stranger's, who has only asked to be let in.
_CHATS = select(conversations).where(IS_A_CHAT, ~conversations.c.private | conversations.c.person_id.is_not(None))
_LATEST = _CHATS.order_by(conversations.c.active_at.desc(), conversations.c.id)


def earlier(tx: Transaction, keys: Collection[str]) -> PushId | None:
    """Returns the push that came before under one of those keys, if any did."""
    return tx.first(PushId, select(push_ids).where(push_ids.c.key.in_(keys)).order_by(push_ids.c.id).limit(1))


def latest_chats(tx: Transaction, channels: Collection[str], limit: int) -> list[Conversation]:
    """Returns the conversations on those channels that were last active."""
    return tx.all(Conversation, _LATEST.where(conversations.c.channel.in_(channels)).limit(limit))


def private_chats(tx: Transaction, people: Collection[int]) -> list[Conversation]:
    """Returns those people's private conversations, the latest first."""
    return tx.all(Conversation, _LATEST.where(conversations.c.private, conversations.c.person_id.in_(people)))


def groups_of(tx: Transaction, people: Collection[int]) -> list[Conversation]:
    """Returns the conversations that are not private and hold a message of one of those people, the latest first."""
    theirs = select(messages.c.id).where(
        messages.c.conversation_id == conversations.c.id, messages.c.sender_id.in_(people)
    )
    return tx.all(Conversation, _LATEST.where(~conversations.c.private, theirs.exists()))


def with_number_or_id(tx: Transaction, digits: str) -> Conversation | None:
    """Returns a conversation that has that number, or whose chat has that id on its platform."""
    number = int(digits) if len(digits) < 10 else 0
    either = (conversations.c.id == number) | (conversations.c.chat == digits)
    query = select(conversations).where(IS_A_CHAT, IS_KEPT, either)
    return tx.first(Conversation, query.order_by(conversations.c.id).limit(1))


def has_chats_outside(tx: Transaction, channels: Collection[str]) -> bool:
    """Returns whether there is a conversation on any other channel than those."""
    return (
        tx.first(Conversation, select(conversations).where(conversations.c.channel.not_in(channels)).limit(1))
        is not None
    )
