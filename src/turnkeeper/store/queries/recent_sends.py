"""Finds what other processes have just sent, since a platform counts that against the rates of this one too."""

from sqlalchemy import func, literal, select, union_all

from turnkeeper.core.channel import Address
from turnkeeper.core.events import EventKind
from turnkeeper.core.states import DeliveryState
from turnkeeper.store.db.tables import ADDRESS_COLUMNS, conversations, deliveries, events
from turnkeeper.store.db.transaction import Transaction


def of_others(tx: Transaction, node: str, since: float, now: float) -> list[tuple[Address, float]]:
    """Returns where and when each send ended, in the conversations that this node does not own.

    One that is still marked as in flight may have arrived only now.
    """
    # No index has the events' times. Their ids rise with them, so the search goes back only as far as `since`.
    earlier = events.alias()
    last_before = select(earlier.c.id).where(earlier.c.at < since).order_by(earlier.c.id.desc()).limit(1)
    ended = select(events.c.conversation_id, events.c.at).where(
        events.c.id > func.coalesce(last_before.scalar_subquery(), 0),
        events.c.kind.in_((EventKind.DELIVERED, EventKind.SENT)),
        events.c.at <= now,
    )
    in_flight = select(deliveries.c.conversation_id, literal(now)).where(
        deliveries.c.done_at.is_(None), deliveries.c.state == DeliveryState.IN_FLIGHT
    )
    sends = union_all(ended, in_flight).subquery()
    query = (
        select(sends.c.at, *ADDRESS_COLUMNS)
        .join_from(sends, conversations, sends.c.conversation_id == conversations.c.id)
        .where(conversations.c.owner.is_distinct_from(node))
    )
    return [(Address(*address), at) for at, *address in tx.execute(query)]
