"""Finds schedules."""

from sqlalchemy import select

from turnkeeper.core.rows import Schedule
from turnkeeper.store.db.tables import schedules
from turnkeeper.store.db.transaction import Transaction


def not_ended(tx: Transaction, conversation_id: int | None = None) -> list[Schedule]:
    """Returns that conversation's schedules that have not ended, or every conversation's if none is given."""
    query = select(schedules).where(schedules.c.ended_at.is_(None)).order_by(schedules.c.id)
    return tx.all(Schedule, query.where(schedules.c.conversation_id == conversation_id) if conversation_id else query)


def removed(tx: Transaction, conversation_id: int) -> list[Schedule]:
    """Returns the schedules that were removed. They are paused as well as ended, unlike one that ran its course."""
    ended = schedules.c.ended_at.is_not(None) & schedules.c.paused
    return tx.all(Schedule, select(schedules).where(schedules.c.conversation_id == conversation_id, ended))
