"""Finding schedules."""

from sqlalchemy import select

from turnkeeper.core.rows import Schedule
from turnkeeper.store.db.tables import schedules
from turnkeeper.store.db.transaction import Transaction


def living(tx: Transaction, conversation_id: int | None = None) -> list[Schedule]:
    """That conversation's, or all."""
    query = select(schedules).where(schedules.c.ended_at.is_(None)).order_by(schedules.c.id)
    return tx.all(Schedule, query.where(schedules.c.conversation_id == conversation_id) if conversation_id else query)


def removed(tx: Transaction, conversation_id: int) -> list[Schedule]:
    """Returns those that were removed. They are marked as paused too, unlike those that have run their course."""
    ended = schedules.c.ended_at.is_not(None) & schedules.c.paused
    return tx.all(Schedule, select(schedules).where(schedules.c.conversation_id == conversation_id, ended))
