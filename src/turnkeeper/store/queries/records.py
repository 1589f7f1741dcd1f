"""Reads and adds to a session's record, which is the list of all that was said and done in it."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import bindparam, select

from turnkeeper.core import wording
from turnkeeper.core.context import View
from turnkeeper.core.record import Body, Entry, File, Response, Result
from turnkeeper.core.rows import Delivery, Session
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import entries
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import search
from turnkeeper.store.queries.conversations import ConversationRows

_ENTRIES = (
    select(entries.c.number, entries.c.body).where(entries.c.session_id == bindparam("id")).order_by(entries.c.number)
)
_TAIL = Prepared(_ENTRIES.where(entries.c.number > bindparam("through"), entries.c.number <= bindparam("last")))
_APPEND = Prepared(entries.insert().returning(entries.c.id))


def read(tx: Transaction, session: Session, view: View) -> list[Entry]:
    """Returns the entries that the view's summary does not stand for, so a long session costs no more than a short one.

    A session that branched from another holds only its own entries, so the earlier ones are read from its bases.
    """
    found: list[Entry] = []
    holder = session
    last = session.last_entry
    while True:
        found = _read_own(tx, holder, view, last) + found
        needs_earlier = view.kept or view.through < holder.base_entry
        if holder.base_id is None or not needs_earlier:
            return found
        last = min(last, holder.base_entry)
        holder = tx.get(Session, holder.base_id)


def _read_own(tx: Transaction, session: Session, view: View, last: int) -> list[Entry]:
    """Returns the view's entries up to `last` that the session holds itself."""
    found: list[Entry] = []
    if kept := [number for number in view.kept if number <= last]:
        found += (Entry(*row) for row in tx.execute(_ENTRIES.where(entries.c.number.in_(kept)), {"id": session.id}))
    found += (Entry(*row) for row in tx.run(_TAIL, id=session.id, through=view.through, last=last))
    return found


def append(rows: ConversationRows, body: Body) -> int:
    """Adds an entry to the current session, and returns its number."""
    return append_to(rows, rows.session, body, rows.turn_id)


def append_to(rows: ConversationRows, session: Session, body: Body, turn_id: int | None = None) -> int:
    """Adds an entry to any of the conversation's sessions, and returns its number."""
    session.last_entry += 1
    if isinstance(body, Result):
        session.outside = True
    insert(rows, session, session.last_entry, turn_id, rows.now, body)
    return session.last_entry


def insert(rows: ConversationRows, session: Session, number: int, turn_id: int | None, at: float, body: Body) -> None:
    """Stores an entry under that number, and indexes it."""
    ((entry_id,),) = rows.tx.run(_APPEND, session_id=session.id, number=number, turn_id=turn_id, at=at, body=body)
    if not rows.job:
        search.index(rows.tx, rows.conversation, session.belongs_to, entry_id, body)


def complete(rows: ConversationRows, number: int, before: str, after: str, files: Sequence[File] = ()) -> None:
    """Adds text and files to a message's entry that no model has seen yet, such as its thread or a transcript."""
    where = entries.c.session_id == rows.session.id, entries.c.number == number
    entry_id, body = rows.tx.execute(select(entries.c.id, entries.c.body).where(*where)).one()
    text = wording.lines(before, body.text, after)
    as_typed = wording.lines(before, body.as_typed, after) if body.as_typed else ""
    body = replace(body, text=text, as_typed=as_typed, files=(*body.files, *files))
    rows.tx.execute(entries.update().where(*where).values(body=body))
    search.drop(rows.tx, [entry_id])
    search.index(rows.tx, rows.conversation, rows.session.belongs_to, entry_id, body)


def mark_unshown(rows: ConversationRows, delivery: Delivery) -> None:
    """Keeps the words of that delivery's turn from the rest of a group, which did not get to see all of them."""
    if rows.conversation.private or delivery.turn_id is None:
        return
    of_turn = entries.c.session_id == rows.past.session_of(delivery.turn_id), entries.c.turn_id == delivery.turn_id
    for entry_id, body in rows.tx.execute(select(entries.c.id, entries.c.body).where(*of_turn)).all():
        if isinstance(body, Response) and body.text and not body.unshown:
            rows.tx.execute(entries.update().where(entries.c.id == entry_id).values(body=replace(body, unshown=True)))
            search.drop(rows.tx, [entry_id])
