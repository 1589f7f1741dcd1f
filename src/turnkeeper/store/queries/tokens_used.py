"""Adds up the tokens that turns have used."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, func, select

from turnkeeper.core.record import Usage
from turnkeeper.store.db.tables import turns
from turnkeeper.store.db.transaction import Transaction


def in_session(tx: Transaction, session_id: int) -> Usage:
    return _sum(tx, turns.c.session_id == session_id)


def by(tx: Transaction, people: Collection[int], since: float, until: float) -> Usage:
    """Returns the tokens of the turns that those people began between those times."""
    return _sum(tx, turns.c.initiator_id.in_(people), turns.c.opened_at >= since, turns.c.opened_at < until)


def _sum(tx: Transaction, *conditions: ColumnElement[bool]) -> Usage:
    tx.flush()  # so that the open turn's latest count is included
    sums = select(*(func.coalesce(func.sum(turns.c[name]), 0) for name in ("read", "cached", "written")))
    return Usage(*map(int, tx.execute(sums.where(*conditions)).one()))
