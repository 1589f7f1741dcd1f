"""Reads a session's whole record, a page at a time."""

from typing import NamedTuple

from sqlalchemy import select

from turnkeeper.core.record import Body
from turnkeeper.core.rows import Session
from turnkeeper.store.db.tables import entries
from turnkeeper.store.db.transaction import Transaction

PAGE = 200


class Line(NamedTuple):
    """An entry, with the turn that made it and its time."""

    number: int
    turn_id: int | None
    at: float
    body: Body


def parts(tx: Transaction, session: Session) -> list[tuple[int, int]]:
    """Returns the id of each session that holds a part of this one's record, and that part's last entry, in order.

    A session that branched from another has several parts.
    """
    last_entry = session.last_entry
    found = [(session.id, last_entry)]
    while session.base_id is not None:
        last_entry = min(last_entry, session.base_entry)
        session = tx.get(Session, session.base_id)
        found.insert(0, (session.id, last_entry))
    return found


def page(tx: Transaction, session_id: int, after: int, last: int) -> list[Line]:
    """Returns the session's next entries after that number, up to `last` at most."""
    column = entries.c
    query = select(column.number, column.turn_id, column.at, column.body).where(
        column.session_id == session_id, column.number > after, column.number <= last
    )
    return [Line(*row) for row in tx.execute(query.order_by(column.number).limit(PAGE))]
