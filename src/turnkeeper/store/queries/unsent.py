"""Finds replies that were given up, and where else they can go."""

from sqlalchemy import func, select

from turnkeeper.core.channel import Address
from turnkeeper.core.rows import Conversation, Delivery
from turnkeeper.core.states import DeliveryState
from turnkeeper.store.db.tables import IS_A_CHAT, conversations, deliveries
from turnkeeper.store.db.transaction import Transaction


def given_up_before_notice(tx: Transaction, first: Delivery, topic: str) -> list[Delivery]:
    """Returns what was given up in a conversation from that delivery on, as far as the notice on that subject."""
    column = deliveries.c
    since = column.conversation_id == first.conversation_id, column.id >= first.id
    notice = select(func.max(column.id)).where(*since, column.topic == topic).scalar_subquery()
    query = select(deliveries).where(*since, column.id < notice, column.state == DeliveryState.UNDELIVERABLE)
    return tx.all(Delivery, query.order_by(column.id))


def taken_as_sent(tx: Transaction, channel: str, account: str, platform_id: str) -> Delivery | None:
    """Returns the account's delivery with that id on its platform, unless it is known not to have arrived."""
    column = deliveries.c
    chats = select(conversations.c.id).where(conversations.c.channel == channel, conversations.c.account == account)
    has_left = column.state.in_((DeliveryState.SENT, DeliveryState.UNCONFIRMED))
    query = select(deliveries).where(column.conversation_id.in_(chats), column.platform_id == platform_id, has_left)
    return tx.first(Delivery, query.order_by(column.id).limit(1))


def private_chat(tx: Transaction, near: Address, person_id: int) -> Conversation | None:
    """Returns the person's private chat with the same bot: outside any thread, or else the latest."""
    column = conversations.c
    theirs = (
        column.person_id == person_id,
        column.private,
        column.channel == near.channel,
        column.account == near.account,
        IS_A_CHAT,
    )
    query = select(conversations).where(*theirs).order_by(column.thread != "", column.active_at.desc())
    return tx.first(Conversation, query.limit(1))
