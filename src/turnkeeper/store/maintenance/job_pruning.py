"""Deletes what background work leaves behind: ended jobs, a chat's oldest posts, skipped runs and the ids of pushes.

A function that takes `after` does one batch, and returns what to pass as `after` next, or None when it is done.

SQLite gives a table's highest id out again once that row is deleted, and so does PostgreSQL after a restore. People and
files know jobs, conversations, turns, messages and requests by their ids, so whatever holds a table's newest row stays.
"""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Table, exists, func, select, text

from turnkeeper.core.rows import Approval
from turnkeeper.core.states import DeliveryState, State
from turnkeeper.store.db.tables import (
    approvals,
    attachments,
    conversations,
    deliveries,
    entries,
    events,
    jobs,
    messages,
    push_ids,
    sessions,
    spending,
    turns,
)
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import erasure, pruning
from turnkeeper.store.queries.conversations import lock

JOBS = 20  # in one batch, each with all of its conversation
ROWS = 200  # posts, events or ids in one batch
POSTS_KEPT = 1000  # in each chat, whatever their age, since the web chat has no other copy of them
PUSH_IDS_S = 365 * 86400
SPENDING_S = 365 * 86400

# These are spelt out, or their indexes would not be used.
_IS_POST = text("messages.kind = 'post'")
_IS_SKIPPED_RUN = text("events.kind = 'schedule_skipped'")


def _newest(tx: Transaction, table: Table, column: str = "id") -> int:
    """Returns that column of the table's newest row, or 0 if it has none."""
    return tx.execute(select(table.c[column]).order_by(table.c.id.desc()).limit(1)).scalar() or 0


def prune_jobs(tx: Transaction, after: int, before: float) -> int | None:
    """Deletes a batch of the jobs that ended before that time, each with its conversation, requests and notices."""
    pruning.take_turn(tx)
    query = select(jobs.c.id, jobs.c.key, jobs.c.conversation_id, jobs.c.chat_id, jobs.c.started_at, jobs.c.ended_at)
    batch = tx.execute(query.where(jobs.c.id > after).order_by(jobs.c.id).limit(JOBS)).all()
    old = [job for job in batch if job.ended_at is not None and job.ended_at < before]
    if old:
        for conversation_id in sorted({one for job in old for one in (job.chat_id, job.conversation_id)}):
            lock(tx, conversation_id)
        needed = _conversations_still_needed(tx, {job.conversation_id: job.key for job in old})
        _delete_jobs(tx, {job.conversation_id: job.id for job in old if job.conversation_id not in needed})
    return batch[-1].id if len(batch) == JOBS and any(job.started_at < before for job in batch) else None


def _conversations_still_needed(tx: Transaction, keys: dict[int, str]) -> set[int]:
    """Returns which conversations must stay. `keys` has the key of each one's job, by the conversation's id."""
    needed = {_newest(tx, table, "conversation_id") for table in (jobs, sessions, turns, messages, events)}
    needed |= {_newest(tx, conversations), _newest(tx, approvals, "origin_id")}

    with_files = select(messages.c.conversation_id).join(attachments).where(messages.c.conversation_id.in_(keys))
    sending = select(jobs.c.conversation_id).join_from(jobs, deliveries, deliveries.c.job_id == jobs.c.id)
    sending = sending.where(jobs.c.conversation_id.in_(keys), deliveries.c.done_at.is_(None))
    closing = select(approvals.c.origin_id).join(deliveries, deliveries.c.replaces_id == approvals.c.delivery_id)
    closing = closing.where(approvals.c.origin_id.in_(keys), deliveries.c.done_at.is_(None))
    for query in (with_files, sending, closing):
        needed.update(tx.execute(query).scalars())

    by_result = {f"result {key}": conversation_id for conversation_id, key in keys.items()}
    results = tx.execute(select(messages.c.key, messages.c.settled_at).where(messages.c.key.in_(by_result)))
    return needed | {by_result[result.key] for result in results if result.settled_at is None}


def _delete_jobs(tx: Transaction, job_ids: dict[int, int]) -> None:
    """Deletes the jobs. `job_ids` has the id of each, by its conversation's id."""
    sent = set(tx.execute(select(deliveries.c.id).where(deliveries.c.job_id.in_(job_ids.values()))).scalars())
    for approval in tx.all(Approval, select(approvals).where(approvals.c.origin_id.in_(job_ids))):
        sent.update(delivery.id for delivery in erasure.deliveries_of(tx, approval))
    _delete_deliveries(tx, sent)

    its_sessions = select(sessions.c.id).where(sessions.c.conversation_id.in_(job_ids))
    tx.execute(entries.delete().where(entries.c.session_id.in_(its_sessions)))
    tx.execute(approvals.delete().where(approvals.c.origin_id.in_(job_ids)))
    for table in (events, messages, turns, sessions, jobs):
        tx.execute(table.delete().where(table.c.conversation_id.in_(job_ids)))
    tx.execute(conversations.delete().where(conversations.c.id.in_(job_ids)))


def _delete_deliveries(tx: Transaction, ids: Collection[int]) -> None:
    """Deletes deliveries that have left the outbox, with the events that show them."""
    tx.execute(events.delete().where(events.c.delivery_id.in_(ids)))
    tx.execute(deliveries.update().where(deliveries.c.replaces_id.in_(ids)).values(replaces_id=None))
    tx.execute(deliveries.delete().where(deliveries.c.id.in_(ids)))


def chats_with_many_posts(tx: Transaction) -> list[tuple[int, int]]:
    """Returns the id of each chat that has more posts than are always kept, with the number of the newest extra one."""
    column = messages.c
    many = select(column.conversation_id).where(_IS_POST).group_by(column.conversation_id)
    newest_extra = select(column.number).where(_IS_POST).order_by(column.number.desc()).offset(POSTS_KEPT).limit(1)
    return [
        (chat_id, tx.execute(newest_extra.where(column.conversation_id == chat_id)).scalar() or 0)
        for chat_id in tx.execute(many.having(func.count() > POSTS_KEPT)).scalars().all()
    ]


def prune_posts(tx: Transaction, chat_id: int, newest: int, after: int, before: float) -> int | None:
    """Deletes a batch of a chat's posts up to the number `newest`, if they were sent before that time.

    Their notes stay in the record. The chat's first message stays too, since a timeline begins with it.
    """
    chat, column = lock(tx, chat_id), messages.c
    if chat.unrecorded_from:
        newest = min(newest, chat.unrecorded_from - 1)
    span = column.conversation_id == chat_id, _IS_POST, column.number.between(max(after, 1) + 1, newest)
    is_spare = (column.settled_at < before) & (column.state != State.UNDELIVERABLE) & ~_is_in_use()
    query = select(column.id, column.number, column.stored_at, is_spare.label("is_spare")).where(*span)
    batch = tx.execute(query.order_by(column.number).limit(ROWS)).all()
    spare = [post for post in batch if post.is_spare]
    numbers = [post.number for post in spare]

    its_parts = deliveries.c.conversation_id == chat_id, deliveries.c.message.in_(numbers)
    _delete_deliveries(tx, tx.execute(select(deliveries.c.id).where(*its_parts)).scalars().all())
    tx.execute(events.delete().where(events.c.conversation_id == chat_id, events.c.message.in_(numbers)))
    tx.execute(messages.delete().where(column.id.in_([post.id for post in spare])))
    return batch[-1].number if len(batch) == ROWS and batch[-1].stored_at < before else None


def _is_in_use() -> ColumnElement[bool]:
    """Returns the condition that a post has a stored file, or a part that has not arrived."""
    its_parts = deliveries.c.conversation_id == messages.c.conversation_id, deliveries.c.message == messages.c.number
    unsent = deliveries.c.state.in_((DeliveryState.PENDING, DeliveryState.IN_FLIGHT, DeliveryState.UNDELIVERABLE))
    return exists().where(*its_parts, unsent) | exists().where(attachments.c.message_id == messages.c.id)


def prune_skipped_runs(tx: Transaction, before: float) -> bool:
    """Deletes a batch of the events that say that a run was skipped. Returns whether there may be more."""
    pruning.take_turn(tx)
    old = select(events.c.id).where(_IS_SKIPPED_RUN, events.c.at < before, events.c.number > 1).limit(ROWS)
    ids = set(tx.execute(old).scalars())
    tx.execute(events.delete().where(events.c.id.in_(ids - {_newest(tx, events)})))
    return len(ids) == ROWS


def prune_spending(tx: Transaction, before: float) -> bool:
    """Deletes a batch of the ledger's rows for jobs, from before that time. Returns whether there may be more."""
    pruning.take_turn(tx)
    old = select(spending.c.id).where(spending.c.job_id.is_not(None), spending.c.at < before).limit(ROWS)
    return tx.execute(spending.delete().where(spending.c.id.in_(old))).rowcount == ROWS


def prune_push_ids(tx: Transaction, after: int, before: float) -> int | None:
    """Deletes a batch of the ids that were used before that time, unless their post or job is still there."""
    pruning.take_turn(tx)
    column = push_ids.c
    has_post = exists().where(messages.c.conversation_id == column.conversation_id, messages.c.number == column.message)
    has_job = exists().where(jobs.c.id == column.job_id)
    query = select(column.id, column.at, (has_post | has_job).label("is_in_use")).where(column.id > after)
    batch = tx.execute(query.order_by(column.id).limit(ROWS)).all()
    tx.execute(
        push_ids.delete().where(column.id.in_([one.id for one in batch if one.at < before and not one.is_in_use]))
    )
    return batch[-1].id if len(batch) == ROWS and batch[-1].at < before else None
