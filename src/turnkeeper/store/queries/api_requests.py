"""Finds where the histories of API clients stand in our rows, and which of their requests are still open."""

from collections.abc import Collection

from sqlalchemy import select

from turnkeeper.core.rows import Mark, OpenRequest
from turnkeeper.store.db.tables import marks, open_requests
from turnkeeper.store.db.transaction import Transaction


def marks_of(tx: Transaction, keys: Collection[str]) -> dict[str, Mark]:
    """Returns the marks that have any of those keys, by key."""
    return {mark.key: mark for mark in tx.all(Mark, select(marks).where(marks.c.key.in_(keys)))}


def locked_mark(tx: Transaction, key: str) -> Mark | None:
    return tx.first(Mark, select(marks).where(marks.c.key == key).with_for_update())


def open_with(tx: Transaction, digest: str) -> list[OpenRequest]:
    """Returns the open requests that have that digest, oldest first. They are locked, so that one node takes each."""
    query = select(open_requests).where(open_requests.c.digest == digest)
    return tx.all(OpenRequest, query.order_by(open_requests.c.id).with_for_update())


def close(tx: Transaction, digest: str, session_id: int, message: int) -> None:
    """Deletes the open request for the message with that number."""
    column = open_requests.c
    same = column.digest == digest, column.session_id == session_id, column.message == message
    tx.execute(open_requests.delete().where(*same))
