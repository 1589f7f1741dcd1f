"""Deletes old events and stored files, a batch at a time. No step reads what earlier runs have chosen to keep."""

import json
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

from sqlalchemy import Row, case, func, select

from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import Message
from turnkeeper.core.states import State
from turnkeeper.store.db.tables import attachments, deliveries, events, messages, turns
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import people

EVENTS = 200  # in one batch
FILES = 8  # in one batch; each may be megabytes
PRUNED = "some of its later steps have been pruned"

# An API request that is repeated learns from the last three that it got no ordinary answer.
_KEPT = (State.STORED, State.STOPPED, State.REFUSED, State.APPLIED)
_LINKS = (EventKind.BRANCHED, EventKind.BRANCH_BEGAN)  # between a chat and its branch
_PROGRESS = "pruned-events"  # the name of the token that holds the progress
_LOCK = 0x746B_7072  # on PostgreSQL, so that nodes take turns


class Span(NamedTuple):
    """A range of events' ids, with both ends."""

    first: int
    last: int


@dataclass
class _Progress:
    through: int  # the id of the last event that pruning has looked at
    held: list[Span]  # the events before it that were still in use then


def held_spans(tx: Transaction) -> list[Span]:
    """Returns the old events that earlier runs had to leave, and that `revisit` should be given."""
    return _lock_progress(tx).held


def prune_events(tx: Transaction, before: float) -> bool:
    """Prunes the next batch of the events from before that time. Returns whether there may be more."""
    progress = _lock_progress(tx)
    batch = tx.execute(select(events).where(events.c.id > progress.through).order_by(events.c.id).limit(EVENTS)).all()
    old = list(takewhile(lambda event: event.at < before, batch))
    if old:
        progress.through = old[-1].id
        _prune(tx, old, progress)
    return len(old) == EVENTS


def revisit(tx: Transaction, span: Span, before: float) -> None:
    """Prunes those of a held span's events that are no longer in use."""
    progress = _lock_progress(tx)
    if span not in progress.held:  # another node has been here
        return
    progress.held.remove(span)
    query = select(events).where(events.c.id.between(span.first, span.last), events.c.at < before)
    _prune(tx, tx.execute(query.order_by(events.c.id)).all(), progress)


def take_turn(tx: Transaction) -> None:
    """Keeps every other node from pruning until this transaction ends."""
    if tx.dialect == "postgresql":
        tx.execute(select(func.pg_advisory_xact_lock(_LOCK)))


def _lock_progress(tx: Transaction) -> _Progress:
    take_turn(tx)
    through, held = json.loads(people.token(tx, _PROGRESS) or "[0, []]")
    return _Progress(through, [Span(first, last) for first, last in held])


def _save_progress(tx: Transaction, progress: _Progress) -> None:
    newest = tx.execute(select(func.max(events.c.id))).scalar() or 0  # SQLite gives the ids after it out again
    people.set_token(tx, _PROGRESS, json.dumps([min(progress.through, newest), sorted(progress.held)]))


def _prune(tx: Transaction, old: Collection[Row[Any]], progress: _Progress) -> None:
    """Deletes the events that can be spared, and saves the progress with the span of any that have to wait."""
    spare = [event for event in old if not _is_history(event)]
    conversation_ids = {event.conversation_id for event in spare}
    unsettled = _unsettled_messages(tx, conversation_ids)
    busy_turns = _busy_turns(tx, conversation_ids, unsettled)
    held: list[int] = []
    gone: list[Row[Any]] = []
    for event in spare:
        if event.message in unsettled.get(event.conversation_id, ()) or event.turn_id in busy_turns:
            held.append(event.id)
        else:
            gone.append(event)
    tx.execute(events.delete().where(events.c.id.in_([event.id for event in gone])))
    _mark_as_pruned(tx, gone)
    if held:
        progress.held.append(Span(held[0], held[-1]))
    _save_progress(tx, progress)


def _mark_as_pruned(tx: Transaction, gone: list[Row[Any]]) -> None:
    """Says in each message's first event, which stays, that later ones are gone. So every reader sees that."""
    numbers: dict[int, set[int]] = defaultdict(set)  # of the messages, by conversation
    for event in gone:
        if event.message:
            numbers[event.conversation_id].add(event.message)
    detail = case((events.c.detail == "", PRUNED), else_=events.c.detail + f"; {PRUNED}")
    unmarked = events.update().where(events.c.kind == State.STORED, ~events.c.detail.endswith(PRUNED))
    for conversation_id, its_numbers in numbers.items():
        theirs = events.c.conversation_id == conversation_id, events.c.message.in_(its_numbers)
        tx.execute(unmarked.where(*theirs).values(detail=detail))


def _is_history(event: Row[Any]) -> bool:
    """Returns whether the event is kept for good. A web chat is drawn from these, and a timeline begins at number 1."""
    return bool(event.kind in _KEPT or event.kind in _LINKS or event.delivery_id or event.number == 1)


def _unsettled_messages(tx: Transaction, conversation_ids: Collection[int]) -> dict[int, set[int]]:
    """Returns the numbers of the messages that have no fate yet, by conversation."""
    inbox = messages.c.conversation_id.in_(conversation_ids), messages.c.settled_at.is_(None)
    unsettled: dict[int, set[int]] = defaultdict(set)
    for conversation_id, number in tx.execute(select(messages.c.conversation_id, messages.c.number).where(*inbox)):
        unsettled[conversation_id].add(number)
    return unsettled


def _busy_turns(tx: Transaction, conversation_ids: Collection[int], unsettled: dict[int, set[int]]) -> set[int]:
    """Returns the turns that are open, that have something unsent, or that an unsettled message has been in."""
    unsent = deliveries.c.conversation_id.in_(conversation_ids), deliveries.c.done_at.is_(None)
    queries = [
        select(turns.c.id).where(turns.c.conversation_id.in_(conversation_ids), turns.c.ended_at.is_(None)),
        select(deliveries.c.turn_id).where(*unsent),
    ]
    for conversation_id, numbers in unsettled.items():  # as a join, SQLite reads all of the conversation's events
        theirs = events.c.conversation_id == conversation_id, events.c.message.in_(numbers)
        queries.append(select(events.c.turn_id).where(*theirs))
    return {turn_id for query in queries for turn_id in tx.execute(query).scalars() if turn_id}


def prune_files(tx: Transaction, after: int, before: float) -> int | None:
    """Prunes the next batch of files after that id. Returns where to go on, or None once the rest are too young."""
    columns = attachments.c.id, attachments.c.path, messages.c.stored_at
    query = select(*columns, messages.c.settled_at).join(messages).where(attachments.c.id > after)
    batch = tx.execute(query.order_by(attachments.c.id).limit(FILES)).all()
    due = [file for file in batch if file.settled_at is not None and file.settled_at < before]
    # Every outbox is read, since a job's file is sent from another conversation than the one that holds it.
    unsent = select(deliveries.c.chunk).where(deliveries.c.done_at.is_(None))
    needed = {file.blob for chunk in tx.execute(unsent).scalars() for file in chunk.files} if due else set()
    tx.execute(attachments.delete().where(attachments.c.id.in_([file.id for file in due if file.path not in needed])))
    return batch[-1].id if len(batch) == FILES and batch[-1].stored_at < before else None


def messages_in(tx: Transaction, ids: Collection[int]) -> list[Message]:
    return tx.all(Message, select(messages).where(messages.c.id.in_(ids)))
