"""Writes what an import brings: entries in bulk, and markers of how far it has come."""

import json
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import select

from turnkeeper.core.record import Body
from turnkeeper.core.rows import Conversation, Session
from turnkeeper.store.db.tables import entries, sessions
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance.traces import ERASED
from turnkeeper.store.queries import people, search

_APPEND = entries.insert().returning(entries.c.number, entries.c.id)


class TimedEntry(NamedTuple):
    at: float
    body: Body


def recall(tx: Transaction, name: str) -> Any:
    """Returns the value of the marker with that name, or None if there is none."""
    return json.loads(people.token(tx, f"imported:{name}") or "null")


def mark(tx: Transaction, name: str, value: object) -> None:
    """Stores a marker for later imports. Its value is anything that JSON can hold."""
    people.set_token(tx, f"imported:{name}", json.dumps(value))


def first_time(tx: Transaction, name: str) -> bool:
    """Marks a thing as imported, and returns whether it is new. So what has been erased here does not come back."""
    if recall(tx, name):
        return False
    mark(tx, name, True)
    return True


def find_session(tx: Transaction, conversation: Conversation, session_id: int, started_at: float) -> Session | None:
    """Returns a session that was imported before, or None if it is gone, even if another has its id now."""
    same = sessions.c.id == session_id, sessions.c.conversation_id == conversation.id
    return tx.first(Session, select(sessions).where(*same, sessions.c.started_at == started_at))


def is_erased(tx: Transaction, session: Session) -> bool:
    """Returns whether the session's person has been forgotten, which blanks or deletes its first entry."""
    query = select(entries.c.body).where(entries.c.session_id == session.id, entries.c.number == 1)
    first = tx.execute(query).scalar()
    return first.text == ERASED if first else session.last_entry > 0


def append(tx: Transaction, conversation: Conversation, session: Session, new: Sequence[TimedEntry]) -> None:
    """Adds those entries to the session's record and to the search index."""
    if not new:
        return
    numbered = dict(enumerate(new, session.last_entry + 1))
    rows = [
        {"session_id": session.id, "number": number, "at": at, "body": body} for number, (at, body) in numbered.items()
    ]
    for number, entry_id in tx.execute(_APPEND, rows).all():
        search.index(tx, conversation, session.belongs_to, entry_id, numbered[number].body)
    session.last_entry += len(new)


def shorten(tx: Transaction, session: Session, by: int) -> None:
    """Deletes that many entries from the end of the session's record."""
    session.last_entry = max(0, session.last_entry - by)
    beyond = entries.c.session_id == session.id, entries.c.number > session.last_entry
    search.drop(tx, tx.execute(select(entries.c.id).where(*beyond)).scalars().all())
    tx.execute(entries.delete().where(*beyond))


def recorded_elsewhere(tx: Transaction, session: Session, times: Collection[float]) -> set[tuple[float, str]]:
    """Returns the time and text of each entry of the conversation's other sessions that has one of those times."""
    others = sessions.c.conversation_id == session.conversation_id, sessions.c.id != session.id
    query = select(entries.c.at, entries.c.body).join(sessions).where(*others, entries.c.at.in_(times))
    return {(at, body.text) for at, body in tx.execute(query)}
