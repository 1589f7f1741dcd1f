"""A session's whole record, a page at a time."""

from sqlalchemy import select

from turnkeeper.core.record import Body
from turnkeeper.core.rows import Session
from turnkeeper.store.db.tables import entries
from turnkeeper.store.db.transaction import Transaction

PAGE = 200


def parts(tx: Transaction, session: Session) -> list[tuple[int, int]]:
    """The sessions that hold its entries, oldest first, each with the last entry that counts."""
    found = [(session.id, session.last_entry)]
    while session.base_id is not None:
        found.insert(0, (session.base_id, min(found[0][1], session.base_entry)))
        session = tx.get(Session, session.base_id)
    return found


def page(tx: Transaction, session_id: int, after: int, last: int) -> list[tuple[int, int | None, float, Body]]:
    """Each entry's number, turn, time and body."""
    column = entries.c
    query = select(column.number, column.turn_id, column.at, column.body).where(
        column.session_id == session_id, column.number > after, column.number <= last
    )
    return [tuple(row) for row in tx.execute(query.order_by(column.number).limit(PAGE))]
