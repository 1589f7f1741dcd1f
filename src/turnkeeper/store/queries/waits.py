"""Finds what is waiting for a time to come, for when the clock has been set back."""

from typing import NamedTuple

from sqlalchemy import func, select, union

from turnkeeper.core import limits
from turnkeeper.core.channel import Address
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import (
    ADDRESS_COLUMNS,
    approvals,
    conversations,
    deliveries,
    events,
    jobs,
    messages,
    pairings,
    pollers,
    schedules,
    turns,
)
from turnkeeper.store.db.transaction import Transaction


class Waiting(NamedTuple):
    """A conversation that may have a wait under way."""

    conversation_id: int
    owner: str | None
    address: Address
    written_at: float  # the latest time that its rows show the clock to have reached


def _prepare_waiting() -> Prepared:
    ids = union(
        select(messages.c.conversation_id).where(messages.c.settled_at.is_(None)),
        select(turns.c.conversation_id).where(turns.c.ended_at.is_(None)),
        select(deliveries.c.conversation_id).where(deliveries.c.done_at.is_(None)),
        select(approvals.c.conversation_id).where(approvals.c.closed_at.is_(None)),
        select(schedules.c.conversation_id).where(schedules.c.ended_at.is_(None)),
        select(jobs.c.conversation_id).where(jobs.c.ended_at.is_(None)),
    )
    column = conversations.c
    logged = select(events.c.at).where(events.c.conversation_id == column.id, events.c.number == column.last_event)
    unsent = deliveries.c.conversation_id == column.id, deliveries.c.done_at.is_(None)
    delayed = select(func.max(deliveries.c.delayed_at)).where(*unsent)
    query = select(column.id, column.owner, logged.scalar_subquery(), delayed.scalar_subquery(), *ADDRESS_COLUMNS)
    return Prepared(query.where(column.id.in_(ids)).order_by(column.id))


_WAITING = _prepare_waiting()


def waiting(tx: Transaction) -> list[Waiting]:
    """Returns the conversations that may have a wait under way."""
    found = tx.run(_WAITING)
    return [
        Waiting(conversation_id, owner, Address(*address), max(logged_at or 0, delayed_at or 0))
        for conversation_id, owner, logged_at, delayed_at, *address in found
    ]


def correct_future_times(tx: Transaction, now: float, margin: float) -> None:
    """Corrects the times that belong to no wait of a conversation, where they have come to lie in the future."""
    future = now + margin
    too_late = pairings.c.expires_at > future + limits.PAIRING_S
    tx.execute(pairings.update().where(too_late).values(expires_at=now + limits.PAIRING_S))
    tx.execute(pollers.update().where(pollers.c.first_at > future).values(first_at=now))
    # Nothing tells any more when the platform was last heard, so the next catch-up reads all that it may.
    tx.execute(pollers.update().where(pollers.c.heard_at > future).values(heard_at=now - limits.CATCH_UP_S))
