"""What an import writes: entries in bulk, and a note of how far it has come."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import select

from turnkeeper.core.record import Body
from turnkeeper.core.rows import Conversation, Session
from turnkeeper.store.db.tables import entries, sessions
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance.erasure import ERASED
from turnkeeper.store.queries import people, search

_APPEND = entries.insert().returning(entries.c.number, entries.c.id)


def recall(tx: Transaction, name: str) -> Any:
    return json.loads(people.token(tx, f"imported:{name}") or "null")


def note(tx: Transaction, name: str, value: object) -> None:
    people.set_token(tx, f"imported:{name}", json.dumps(value))


def first_time(tx: Transaction, name: str) -> bool:
    """So that what has been erased or revoked here since does not come back."""
    if recall(tx, name):
        return False
    note(tx, name, True)
    return True


def session(tx: Transaction, conversation: Conversation, session_id: int, started_at: float) -> Session | None:
    """None if it is gone, even if another has its id now."""
    same = sessions.c.id == session_id, sessions.c.conversation_id == conversation.id
    return tx.first(Session, select(sessions).where(*same, sessions.c.started_at == started_at))


def is_erased(tx: Transaction, one: Session) -> bool:
    first = tx.execute(select(entries.c.body).where(entries.c.session_id == one.id, entries.c.number == 1)).scalar()
    return first.text == ERASED if first else one.last_entry > 0


def append(tx: Transaction, conversation: Conversation, to: Session, bodies: Sequence[tuple[float, Body]]) -> None:
    numbered = dict(enumerate(bodies, to.last_entry + 1))
    rows = [{"session_id": to.id, "number": number, "at": at, "body": body} for number, (at, body) in numbered.items()]
    for number, entry_id in tx.execute(_APPEND, rows).all() if rows else ():
        search.index(tx, conversation, entry_id, numbered[number][1])
    to.last_entry += len(rows)


def shorten(tx: Transaction, of: Session, by: int) -> None:
    """Takes its last entries away."""
    of.last_entry = max(0, of.last_entry - by)
    last = entries.c.session_id == of.id, entries.c.number > of.last_entry
    search.drop(tx, tx.execute(select(entries.c.id).where(*last)).scalars().all())
    tx.execute(entries.delete().where(*last))


def recorded(tx: Transaction, conversation: Conversation, times: Collection[float], but: int) -> set[tuple[float, str]]:
    """The time and text of those entries of its other sessions that were made at one of those times."""
    query = select(entries.c.at, entries.c.body).join(sessions).where(sessions.c.conversation_id == conversation.id)
    return {(at, body.text) for at, body in tx.execute(query.where(entries.c.at.in_(times), sessions.c.id != but))}
