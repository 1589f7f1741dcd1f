"""Finds what other processes have just sent, since a platform counts that against the rates of this one too."""

from sqlalchemy import Double, bindparam, func, select, union_all

from turnkeeper.core.channel import Address
from turnkeeper.core.events import EventKind
from turnkeeper.core.states import DeliveryState
from turnkeeper.store.db.tables import ADDRESS_COLUMNS, conversations, deliveries, events
from turnkeeper.store.db.transaction import Transaction

_NOW = bindparam("now", type_=Double)

# No index has the events' times. Their ids rise with them, so the search goes back only as far as `since`.
_EARLIER = events.alias()
_LAST_BEFORE = select(_EARLIER.c.id).where(_EARLIER.c.at < bindparam("since")).order_by(_EARLIER.c.id.desc()).limit(1)
_ENDED = select(events.c.conversation_id, events.c.at).where(
    events.c.id > func.coalesce(_LAST_BEFORE.scalar_subquery(), 0),
    events.c.kind.in_((EventKind.DELIVERED, EventKind.SENT)),
    events.c.at <= _NOW,
)
_IN_FLIGHT = select(deliveries.c.conversation_id, _NOW).where(
    deliveries.c.done_at.is_(None), deliveries.c.state == DeliveryState.IN_FLIGHT
)
_SENDS = union_all(_ENDED, _IN_FLIGHT).subquery()
_OF_OTHERS = (
    select(_SENDS.c.at, *ADDRESS_COLUMNS)
    .join_from(_SENDS, conversations, _SENDS.c.conversation_id == conversations.c.id)
    .where(conversations.c.owner.is_distinct_from(bindparam("node")))
)


def of_others(tx: Transaction, node: str, since: float, now: float) -> list[tuple[Address, float]]:
    """Returns where and when each send ended, in the conversations that this node does not own.

    One that is still marked as in flight may have arrived only now.
    """
    found = tx.execute(_OF_OTHERS, {"node": node, "since": since, "now": now})
    return [(Address(*address), at) for at, *address in found]
