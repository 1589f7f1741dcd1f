"""Finds where the histories of API clients stand in our rows, and which of their requests are still open."""

from collections.abc import Collection

from sqlalchemy import bindparam, select

from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import Mark, MessageKind, OpenRequest
from turnkeeper.store.db.prepared import Prepared
from turnkeeper.store.db.tables import deliveries, events, jobs, marks, messages, open_requests, sessions, turns
from turnkeeper.store.db.transaction import Transaction

_BY_KEY = select(marks).where(marks.c.key == bindparam("key"))
_MARK = Prepared(_BY_KEY)
_LOCKED_MARK = Prepared(_BY_KEY.with_for_update())


def mark(tx: Transaction, key: str) -> Mark | None:
    return tx.first(Mark, _MARK, key=key)


def marks_of(tx: Transaction, keys: Collection[str]) -> dict[str, Mark]:
    """Returns the marks that have any of those keys, by key."""
    return {mark.key: mark for mark in tx.all(Mark, select(marks).where(marks.c.key.in_(keys)))}


def locked_mark(tx: Transaction, key: str) -> Mark | None:
    return tx.first(Mark, _LOCKED_MARK, key=key)


def open_with(tx: Transaction, digest: str) -> list[OpenRequest]:
    """Returns the open requests that have that digest, oldest first. They are locked, so that one node takes each."""
    query = select(open_requests).where(open_requests.c.digest == digest)
    return tx.all(OpenRequest, query.order_by(open_requests.c.id).with_for_update())


def last_asked(tx: Transaction, conversation_id: int) -> int:
    """Returns the number of the conversation's last message from a person, or 0. A job's result may have followed."""
    tx.flush()
    column = messages.c
    theirs = column.conversation_id == conversation_id, column.kind.not_in((MessageKind.RESULT, MessageKind.POST))
    return tx.execute(select(column.number).where(*theirs).order_by(column.number.desc()).limit(1)).scalar() or 0


def posts_up_to(tx: Transaction, conversation_id: int, event: int) -> dict[int, str]:
    """Returns the platform's id of each post that was sent up to that event, by its delivery's id, oldest first."""
    query = (
        select(deliveries.c.id, deliveries.c.platform_id)
        .join_from(events, deliveries, events.c.delivery_id == deliveries.c.id)
        .where(events.c.conversation_id == conversation_id, events.c.number <= event)
        .where(deliveries.c.platform_id.is_not(None))
    )
    return dict(list(tx.execute(query.order_by(events.c.number))))


def turns_ended(tx: Transaction, conversation_id: int, after: int, through: int) -> set[int | None]:
    """Returns the ids of the conversation's turns that ended after one event, and no later than another."""
    column = events.c
    between = column.conversation_id == conversation_id, column.number > after, column.number <= through
    return set(tx.execute(select(column.turn_id).where(*between, column.kind == EventKind.ENDED)).scalars())


def turns_of_jobs(tx: Transaction, chat_id: int, turn_ids: Collection[int]) -> set[int | None]:
    """Returns the ids of the turns of the chat's jobs that those turns began."""
    query = (
        select(turns.c.id)
        .join_from(jobs, sessions, sessions.c.conversation_id == jobs.c.conversation_id)
        .join(turns, turns.c.session_id == sessions.c.id)
    )
    return set(tx.execute(query.where(jobs.c.chat_id == chat_id, jobs.c.turn_id.in_(turn_ids))).scalars())


def close(tx: Transaction, digest: str, session_id: int, message: int) -> None:
    """Deletes the open request for the message with that number."""
    column = open_requests.c
    same = column.digest == digest, column.session_id == session_id, column.message == message
    tx.execute(open_requests.delete().where(*same))
