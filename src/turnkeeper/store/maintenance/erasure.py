"""Erases a person's rows. Most are blanked and not deleted, so that keys stay known and no id is given out again."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, func, or_, select, true
from sqlalchemy.exc import DBAPIError

from turnkeeper.core.acp import AcpSession
from turnkeeper.core.approval import Question
from turnkeeper.core.channel import Chunk, Content
from turnkeeper.core.commands import reply_topic
from turnkeeper.core.compose import poster_mark
from turnkeeper.core.context import View
from turnkeeper.core.errors import StoreError
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import Body
from turnkeeper.core.rows import Approval, Delivery, DeliveryKind, Message, Overheard, Session, Turn, When
from turnkeeper.core.states import DeliveryState, State
from turnkeeper.store.db import tables
from turnkeeper.store.db.tables import (
    approvals,
    attachments,
    conversations,
    deliveries,
    entries,
    events,
    messages,
    schedules,
    sessions,
    turns,
)
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import traces
from turnkeeper.store.maintenance.traces import Subject
from turnkeeper.store.queries import outbox, people, search
from turnkeeper.store.queries.conversations import ConversationRows, lock

BATCH = 200
ERASED = "[Erased]"

_NAMES_A_SCHEDULE = re.compile(r"^(?:Scheduled?|Removed schedule) (\d+)\b|^(\d+)\. .*\. (?:Run|Remind): ", re.MULTILINE)


@dataclass(frozen=True)
class Cut:
    """A conversation as it stood when their work in it was ended. What comes later is new, and is left alone."""

    id: int
    whole: bool
    last_message: int
    last_event: int
    last_delivery: int
    sessions: dict[int, int]  # the number of each, by its id
    turns: frozenset[int]  # theirs
    schedules: frozenset[int]  # theirs
    messages: dict[int, int]  # theirs: the number of each, by its id
    said: frozenset[tuple[int, float]]  # the number and time of their messages' entries


def cut(rows: ConversationRows, who: Subject) -> Cut:
    tx, whole = rows.tx, rows.id in who.own
    tx.flush()

    def of(table: Table, *names: str, by: str = "") -> list[Row[Any]]:
        theirs = table.c[by].in_(who.people) if by and not whole else true()
        query = select(*(table.c[name] for name in names)).where(table.c.conversation_id == rows.id, theirs)
        return list(tx.execute(query))

    spoken = of(messages, "id", "number", "entry", "sent_at", by="sender_id")
    in_sessions = turns.c.session_id.in_(select(sessions.c.id).where(sessions.c.conversation_id == rows.id))
    own_turns = select(turns.c.id).where(in_sessions, true() if whole else turns.c.initiator_id.in_(who.people))
    last_delivery = select(func.max(deliveries.c.id)).where(deliveries.c.conversation_id == rows.id)
    return Cut(
        rows.id,
        whole,
        rows.conversation.last_message,
        rows.conversation.last_event,
        tx.execute(last_delivery).scalar() or 0,
        {session.id: session.number for session in of(sessions, "id", "number")},
        frozenset(tx.execute(own_turns).scalars()),
        frozenset(schedule.id for schedule in of(schedules, "id", by="person_id")),
        {message.id: message.number for message in spoken},
        frozenset((message.entry, message.sent_at) for message in spoken if message.entry),
    )


def rewrite_entries(
    tx: Transaction, at: Cut, session_id: int, after: int, rewrite: Callable[[int, int | None, Body], Body | None]
) -> int | None:
    """Rewrites a batch after that number, and returns where to go on, if anywhere.

    `rewrite` is given each entry's number, turn and body. If it returns None, the entry is deleted.
    """
    conversation = lock(tx, at.id)
    query = select(entries).where(entries.c.session_id == session_id, entries.c.number > after)
    batch = tx.execute(query.order_by(entries.c.number).limit(BATCH)).all()
    changed = [
        (entry, body) for entry in batch if (body := rewrite(entry.number, entry.turn_id, entry.body)) != entry.body
    ]
    if changed:
        search.drop(tx, [entry.id for entry, _ in changed])
        tx.execute(entries.delete().where(entries.c.id.in_([entry.id for entry, body in changed if body is None])))
        session = tx.get(Session, session_id)
        gone = {entry.number for entry, _ in changed}  # a swap is a shorter copy of its entry
        swaps = {n: ERASED if text and n in gone else text for n, text in session.view.swaps.items()}
        session.title, session.view = "", replace(session.view, swaps=swaps)
    for entry, body in changed:
        if body is not None:
            tx.execute(entries.update().where(entries.c.id == entry.id).values(body=body))
            if body.text != ERASED and at.sessions[session_id] > 0:
                search.index(tx, conversation, entry.id, body)
    return batch[-1].number if len(batch) == BATCH else None


def blank_session(tx: Transaction, at: Cut, session_id: int) -> None:
    lock(tx, at.id)
    blank = {"title": "", "view": View(), "link": AcpSession(), "base_id": None, "preamble": "", "audience": ""}
    tx.execute(sessions.update().where(sessions.c.id == session_id).values(blank))
    tx.execute(tables.marks.delete().where(tables.marks.c.session_id == session_id))
    tx.execute(tables.open_requests.delete().where(tables.open_requests.c.session_id == session_id))


def blank_events(tx: Transaction, at: Cut, after: int) -> int | None:
    lock(tx, at.id)
    span = events.c.conversation_id == at.id, events.c.number.between(after + 1, min(after + BATCH, at.last_event))
    told = tx.execute(select(events).where(*span, events.c.detail != "", events.c.kind != EventKind.ENDED))
    numbers = set(at.messages.values())
    theirs = [event.id for event in told if at.whole or event.message in numbers or event.turn_id in at.turns]
    tx.execute(events.update().where(events.c.id.in_(theirs)).values(detail=ERASED))
    return after + BATCH if after + BATCH < at.last_event else None


def blank_deliveries(tx: Transaction, at: Cut, after: int, who: Subject) -> int | None:
    lock(tx, at.id)
    span = deliveries.c.conversation_id == at.id, deliveries.c.id.between(after + 1, at.last_delivery)
    batch = tx.all(Delivery, select(deliveries).where(*span).order_by(deliveries.c.id).limit(BATCH))
    for delivery in batch:
        if at.whole or _is_theirs(tx, at, who, delivery):
            delivery.chunk, delivery.topic = Chunk(ERASED), None
            if delivery.state is DeliveryState.UNDELIVERABLE:  # or /retry would send it
                outbox.move(delivery, DeliveryState.DROPPED, delivery.done_at or 0)
    return batch[-1].id if len(batch) == BATCH else None


def _is_theirs(tx: Transaction, at: Cut, who: Subject, delivery: Delivery) -> bool:
    """Whether a group's delivery goes with them. Of the agent's answers to them, those that the group got stay."""
    if delivery.turn_id in at.turns:
        unseen = delivery.state in (DeliveryState.DROPPED, DeliveryState.UNDELIVERABLE)
        if unseen or delivery.kind is DeliveryKind.NOTICE or tx.get(Turn, delivery.turn_id).schedule_id:
            return True
    if delivery.topic in {reply_topic(person_id) for person_id in who.people}:
        return True
    if delivery.kind is not DeliveryKind.NOTICE:
        return False
    named = _NAMES_A_SCHEDULE.findall(delivery.chunk.text)  # someone else may have listed or removed it
    return any(int(alone or listed) in at.schedules for alone, listed in named)


def blank_messages(
    tx: Transaction, at: Cut, after: int, who: Subject, scrub: Callable[[Content], Content], now: float
) -> int | None:
    """Without a sender, a message takes no edit either, so an old edit cannot bring its text back."""
    conversation = lock(tx, at.id)
    span = messages.c.number.between(after + 1, min(after + BATCH, at.last_message))
    batch = tx.all(Message, select(messages).where(messages.c.conversation_id == at.id, span))
    tx.execute(attachments.delete().where(attachments.c.message_id.in_([m.id for m in batch if m.id in at.messages])))
    in_batch = attachments.c.message_id.in_([message.id for message in batch])
    for poster in who.names | who.ids:  # their files that came along with other people's messages
        tx.execute(attachments.delete().where(in_batch, attachments.c.path.contains(poster_mark(poster))))
    for message in batch:
        if message.id in at.messages:
            message.content, message.sender_name, message.reply_to = Content(ERASED), "", ""
            message.sender_id = message.role = None
            if message.state is State.UNDELIVERABLE:  # there is no answer left to send again
                ConversationRows(tx, conversation, now).move(message, State.WITHDRAWN)
        else:
            message.content = scrub(message.content)
    return after + BATCH if after + BATCH < at.last_message else None


def approvals_of(tx: Transaction, at: Cut, who: Subject) -> list[int]:
    """Those that were asked for them, put to them, or answered by them."""
    query = select(approvals.c.id, approvals.c.turn_id, approvals.c.answered_by)
    found = tx.execute(query.where(or_(approvals.c.origin_id == at.id, approvals.c.conversation_id == at.id)))
    return [one.id for one in found if at.whole or one.turn_id in at.turns or one.answered_by in who.people]


def blank_approval(tx: Transaction, approval_id: int, now: float) -> None:
    """With its copies in the chat where it was put. An update that is still to be sent takes its buttons away."""
    approval = tx.get(Approval, approval_id)
    if approval.closed_at is None:  # it came after the cut
        return
    for conversation_id in sorted({approval.conversation_id, approval.origin_id}):
        lock(tx, conversation_id)
    options = tuple(replace(option, name=option.kind) for option in approval.question.options)
    approval.question, approval.answered_by = Question(ERASED, "", options), None
    here, asked = select(deliveries).where(deliveries.c.conversation_id == approval.conversation_id), deliveries.c.id
    before = tx.all(Delivery, here.where(asked < approval.delivery_id).order_by(asked.desc()).limit(1))
    copies = tx.all(
        Delivery, here.where((asked == approval.delivery_id) | (deliveries.c.replaces_id == approval.delivery_id))
    )
    for delivery in [*copies, *(file for file in before if file.chunk.file == f"request-{approval.id}.txt")]:
        delivery.chunk = Chunk(ERASED)
        if delivery.done_at is None and delivery.kind is not DeliveryKind.UPDATE:
            outbox.move(delivery, DeliveryState.DROPPED, now)
    closed = (
        events.c.turn_id == (approval.turn_id or 0),
        events.c.message.is_(None),
        events.c.kind == EventKind.APPROVAL_CLOSED,
    )
    tx.execute(events.update().where(*closed).values(detail=ERASED))


def shut_out(tx: Transaction, who: Subject, now: float) -> None:
    """Takes away their granted role, pairing, permits, notes and schedules."""
    tx.execute(tables.people.update().where(tables.people.c.id.in_(who.people)).values(role=None, vouched=None))
    tx.execute(tables.permits.delete().where(tables.permits.c.person_id.in_(who.people)))
    tx.execute(tables.memories.delete().where(tables.memories.c.person_id.in_(who.people)))
    blank = {"text": "", "when": When(""), "paused": False, "ended_at": now}
    tx.execute(schedules.update().where(schedules.c.person_id.in_(who.people)).values(blank))
    for person_id in who.people:
        people.set_token(tx, f"link-{person_id}", None)


def blank_strays(tx: Transaction, who: Subject) -> None:
    """What was overheard from them, and the updates set aside that hold their id. Both tables are bounded."""
    for channel, platform_id in who.accounts:
        posts = select(tables.overheard).where(tables.overheard.c.place.startswith(f"{channel}:", autoescape=True))
        for post in tx.all(Overheard, posts):
            if who.wrote(post.sender, post.name):
                post.name, post.text, post.files, post.sender = "", "", (), ""
        holds = re.compile(rb"(?<![\w.-])%s(?![\w.-])" % re.escape(platform_id.encode())).search
        aside = tables.set_aside
        theirs = [row.id for row in tx.execute(select(aside).where(aside.c.channel == channel)) if holds(row.data)]
        tx.execute(aside.delete().where(aside.c.id.in_(theirs)))


def blank_alerts(tx: Transaction, who: Subject) -> None:
    """Those that told admins of their pairing request."""
    query = select(deliveries.c.id, deliveries.c.conversation_id, deliveries.c.chunk)
    for alert in tx.execute(query.where(deliveries.c.topic == "alert pairing")).all():
        if set(re.findall(r"\w+:[\w-]+", alert.chunk.text)) & set(map(":".join, who.accounts)):
            lock(tx, alert.conversation_id)
            tx.get(Delivery, alert.id).chunk = Chunk(ERASED)


def drop_person(tx: Transaction, who: Subject) -> bool:
    """Last, so that a run that was cut short can be repeated. False if they have written since it began."""
    theirs = _ids(tx, conversations, conversations.c.person_id.in_(who.people))
    locked = [lock(tx, conversation_id) for conversation_id in theirs]
    personal = [conversation.id for conversation in locked if not conversation.private]  # groups with their notes
    tx.execute(sessions.update().where(sessions.c.conversation_id.in_(personal)).values(preamble="", audience=""))
    tx.execute(tables.pairings.delete().where(traces.pairings_of(who.accounts)))
    tx.execute(tables.people.update().where(tables.people.c.id.in_(who.people)).values(name="", zone="", same_as=None))
    if tx.execute(select(messages.c.id).where(messages.c.sender_id.in_(who.people)).limit(1)).first():
        return False
    for conversation in locked:
        conversation.person_id = None
    tx.execute(turns.update().where(turns.c.initiator_id.in_(who.people)).values(initiator_id=None, failures={}))
    tx.execute(tables.identities.delete().where(tables.identities.c.person_id.in_(who.people)))
    return True


def _ids(tx: Transaction, table: Table, condition: ColumnElement[bool]) -> Collection[int]:
    return tx.execute(select(table.c.id).where(condition).order_by(table.c.id)).scalars().all()


def rewrite_file(connection: Connection) -> bool:
    """SQLite's. False if a reader kept the write-ahead log from being emptied.

    `secure_delete` would not do: it misses the copies that earlier writes have left in free space.
    """
    try:
        connection.exec_driver_sql("INSERT INTO talk(talk) VALUES ('optimize')")  # or the words stay in its segments
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    except DBAPIError as error:
        raise StoreError(
            f"The rows are erased, but the store's file could not be rewritten ({error.orig}), so their text may "
            "linger in its free space. Rewriting needs twice the file's size free. Then run this again."
        ) from error
    finally:
        connection.rollback()
