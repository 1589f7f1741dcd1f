"""Deletes old events and stored files, a batch at a time. No step reads what earlier runs have chosen to keep."""

import json
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import Row, case, func, select

from turnkeeper.core.rows import Message
from turnkeeper.core.states import State
from turnkeeper.store.db.tables import attachments, deliveries, events, messages, turns
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import people

EVENTS = 200
FILES = 8  # each may be megabytes
PRUNED = "some of its later steps have been pruned"

# An API request that is repeated learns from the last three that it got no ordinary answer.
_KEPT = (State.STORED, State.STOPPED, State.REFUSED, State.APPLIED)
_PLACE = "pruned-events"  # a token: the id that pruning has reached, and the spans before it that were still in use
_LOCK = 0x746B_7072  # on PostgreSQL, so that nodes take turns at that token

Span = tuple[int, int]  # the first id and the last


def held_spans(tx: Transaction) -> list[Span]:
    return _place(tx)[1]


def prune_events(tx: Transaction, before: float) -> bool:
    """The next batch. False once it has reached those that are too young."""
    through, held = _place(tx)
    batch = tx.execute(select(events).where(events.c.id > through).order_by(events.c.id).limit(EVENTS)).all()
    old = batch[: next((index for index, event in enumerate(batch) if event.at >= before), None)]
    if old:
        _set_place(tx, old[-1].id, held + _prune(tx, old))
    return len(old) == EVENTS


def revisit(tx: Transaction, span: Span, before: float) -> None:
    through, held = _place(tx)
    if span in held:  # or another node has been here
        held.remove(span)
        query = select(events).where(events.c.id.between(*span), events.c.at < before)
        _set_place(tx, through, held + _prune(tx, tx.execute(query.order_by(events.c.id)).all()))


def _place(tx: Transaction) -> tuple[int, list[Span]]:
    if tx.dialect == "postgresql":
        tx.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    through, held = json.loads(people.token(tx, _PLACE) or "[0, []]")
    return through, [(first, last) for first, last in held]


def _set_place(tx: Transaction, through: int, held: list[Span]) -> None:
    newest = tx.execute(select(func.max(events.c.id))).scalar() or 0  # SQLite gives the ids after it out again
    people.set_token(tx, _PLACE, json.dumps([min(through, newest), sorted(held)]))


def _prune(tx: Transaction, old: Collection[Row[Any]]) -> list[Span]:
    """Returns the span of those that have to wait, if any do."""
    spare = [event for event in old if not _is_history(event)]
    unsettled, busy_turns = _in_use(tx, {event.conversation_id for event in spare})
    held, gone, told = [], [], defaultdict(set)
    for event in spare:
        if event.message in unsettled.get(event.conversation_id, ()) or event.turn_id in busy_turns:
            held.append(event.id)
        else:
            gone.append(event.id)
            if event.message:
                told[event.conversation_id].add(event.message)
    tx.execute(events.delete().where(events.c.id.in_(gone)))
    # The event that stays says so, to /why and to every other reader.
    detail = case((events.c.detail == "", PRUNED), else_=events.c.detail + f"; {PRUNED}")
    unmarked = events.update().where(events.c.kind == State.STORED, ~events.c.detail.endswith(PRUNED))
    for conversation_id, numbers in told.items():
        theirs = events.c.conversation_id == conversation_id, events.c.message.in_(numbers)
        tx.execute(unmarked.where(*theirs).values(detail=detail))
    return [(held[0], held[-1])] if held else []


def _is_history(event: Row[Any]) -> bool:
    """A web chat is drawn from these, and the timeline knows its beginning by number 1."""
    return bool(event.kind in _KEPT or event.delivery_id or event.number == 1)


def _in_use(tx: Transaction, conversation_ids: Collection[int]) -> tuple[dict[int, set[int]], set[int]]:
    """Unsettled messages. And the turns that they have been in, that are open, or that have something unsent."""
    inbox = messages.c.conversation_id.in_(conversation_ids), messages.c.settled_at.is_(None)
    unsettled: dict[int, set[int]] = defaultdict(set)
    for where, number in tx.execute(select(messages.c.conversation_id, messages.c.number).where(*inbox)):
        unsettled[where].add(number)
    unsent = deliveries.c.conversation_id.in_(conversation_ids), deliveries.c.done_at.is_(None)
    busy = [
        select(turns.c.id).where(turns.c.conversation_id.in_(conversation_ids), turns.c.ended_at.is_(None)),
        select(deliveries.c.turn_id).where(*unsent),
    ]
    for where, numbers in unsettled.items():  # as a join, SQLite reads all of the conversation's events
        busy.append(select(events.c.turn_id).where(events.c.conversation_id == where, events.c.message.in_(numbers)))
    return unsettled, {turn_id for query in busy for turn_id in tx.execute(query).scalars() if turn_id}


def prune_files(tx: Transaction, after: int, before: float) -> int | None:
    """The next batch after that id. Returns where to go on, or None once the rest are too young."""
    columns = attachments.c.id, attachments.c.path, messages.c.conversation_id, messages.c.stored_at
    query = select(*columns, messages.c.settled_at).join(messages).where(attachments.c.id > after)
    batch = tx.execute(query.order_by(attachments.c.id).limit(FILES)).all()
    due = [file for file in batch if file.settled_at is not None and file.settled_at < before]
    unsent = deliveries.c.conversation_id.in_({file.conversation_id for file in due}), deliveries.c.done_at.is_(None)
    needed = {chunk.blob for chunk in tx.execute(select(deliveries.c.chunk).where(*unsent)).scalars()}
    tx.execute(attachments.delete().where(attachments.c.id.in_([file.id for file in due if file.path not in needed])))
    return batch[-1].id if len(batch) == FILES and batch[-1].stored_at < before else None


def messages_in(tx: Transaction, ids: Collection[int]) -> list[Message]:
    return tx.all(Message, select(messages).where(messages.c.id.in_(ids)))
