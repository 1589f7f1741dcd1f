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


def made_by(tx: Transaction, person_ids: list[int]) -> list[Schedule]:
    """Returns those accounts' schedules that have not ended, in every conversation."""
    query = select(schedules).where(schedules.c.ended_at.is_(None), schedules.c.person_id.in_(person_ids))
    return tx.all(Schedule, query.order_by(schedules.c.id))


def conversation_of(tx: Transaction, schedule_id: int) -> int | None:
    """Returns the id of the conversation that has that schedule, if there is such a schedule."""
    return tx.execute(select(schedules.c.conversation_id).where(schedules.c.id == schedule_id)).scalar()
