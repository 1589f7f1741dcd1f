"""Erases a person's rows. Most are blanked and not deleted, so that keys stay known and no id is given out again.

The work is done in short transactions, so that it holds up no running gateway. A function that takes `after` does one
batch, and returns what to pass as `after` next, or None when it is done.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection, func, or_, select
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
from turnkeeper.core.rows import Approval, Delivery, DeliveryKind, Message, Overheard, Session, When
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
    whole: bool  # the conversation is their own, so all of it counts as theirs
    last_message: int  # its number
    last_event: int  # its number
    last_delivery: int  # its id
    sessions: dict[int, int]  # the number of each, by its id
    turns: frozenset[int]  # the ids of theirs
    schedules: frozenset[int]  # the ids of theirs
    messages: dict[int, int]  # the number of each of theirs, by its id
    said: frozenset[tuple[int, float]]  # the number and time of their messages' entries


def cut(rows: ConversationRows, who: Subject) -> Cut:
    """Returns how far the conversation has come, and which of its rows are theirs."""
    tx = rows.tx
    tx.flush()
    whole = rows.id in who.own

    all_sessions = select(sessions.c.id, sessions.c.number).where(sessions.c.conversation_id == rows.id)
    their_turns = select(turns.c.id).where(turns.c.session_id.in_(all_sessions.with_only_columns(sessions.c.id)))
    their_schedules = select(schedules.c.id).where(schedules.c.conversation_id == rows.id)
    their_messages = select(messages.c.id, messages.c.number, messages.c.entry, messages.c.sent_at).where(
        messages.c.conversation_id == rows.id
    )
    if not whole:
        their_turns = their_turns.where(turns.c.initiator_id.in_(who.people))
        their_schedules = their_schedules.where(schedules.c.person_id.in_(who.people))
        their_messages = their_messages.where(messages.c.sender_id.in_(who.people))
    last_delivery = select(func.max(deliveries.c.id)).where(deliveries.c.conversation_id == rows.id)

    sent = tx.execute(their_messages).all()
    return Cut(
        id=rows.id,
        whole=whole,
        last_message=rows.conversation.last_message,
        last_event=rows.conversation.last_event,
        last_delivery=tx.execute(last_delivery).scalar() or 0,
        sessions={session.id: session.number for session in tx.execute(all_sessions)},
        turns=frozenset(tx.execute(their_turns).scalars()),
        schedules=frozenset(tx.execute(their_schedules).scalars()),
        messages={message.id: message.number for message in sent},
        said=frozenset((message.entry, message.sent_at) for message in sent if message.entry),
    )


def rewrite_entries(
    tx: Transaction, at: Cut, session_id: int, after: int, rewrite: Callable[[int, int | None, Body], Body | None]
) -> int | None:
    """Rewrites a batch of a session's entries, and keeps the search index in step.

    `rewrite` is given each entry's number, turn and body. If it returns None, the entry is deleted.
    """
    conversation = lock(tx, at.id)
    query = select(entries).where(entries.c.session_id == session_id, entries.c.number > after)
    batch = tx.execute(query.order_by(entries.c.number).limit(BATCH)).all()
    rewritten = ((entry, rewrite(entry.number, entry.turn_id, entry.body)) for entry in batch)
    changed = [(entry, body) for entry, body in rewritten if body != entry.body]
    if changed:
        session = tx.get(Session, session_id)
        _blank_copies(session, [entry.number for entry, _ in changed])
        search.drop(tx, [entry.id for entry, _ in changed])
        tx.execute(entries.delete().where(entries.c.id.in_([entry.id for entry, body in changed if body is None])))
        for entry, body in changed:
            if body is None:
                continue
            tx.execute(entries.update().where(entries.c.id == entry.id).values(body=body))
            if body.text != ERASED and not conversation.job_id:
                search.index(tx, conversation, entry.id, body)
    return batch[-1].number if len(batch) == BATCH else None


def _blank_copies(session: Session, entry_numbers: Sequence[int]) -> None:
    """Blanks what the session's own row repeats of those entries: its title, and the swaps, which are short copies."""
    swaps = dict(session.view.swaps)
    for number in entry_numbers:
        if swaps.get(number):
            swaps[number] = ERASED
    session.view = replace(session.view, swaps=swaps)
    session.title = ""


def blank_session(tx: Transaction, at: Cut, session_id: int) -> None:
    """Blanks a session that is wholly theirs, and deletes what leads an API client back to it."""
    lock(tx, at.id)
    blank = {"title": "", "view": View(), "link": AcpSession(), "base_id": None, "preamble": "", "audience": ""}
    tx.execute(sessions.update().where(sessions.c.id == session_id).values(blank))
    tx.execute(tables.marks.delete().where(tables.marks.c.session_id == session_id))
    tx.execute(tables.open_requests.delete().where(tables.open_requests.c.session_id == session_id))


def blank_events(tx: Transaction, at: Cut, after: int) -> int | None:
    """Blanks the details of a batch of the events of their messages and turns."""
    lock(tx, at.id)
    span = events.c.conversation_id == at.id, events.c.number.between(after + 1, min(after + BATCH, at.last_event))
    detailed = tx.execute(select(events).where(*span, events.c.detail != "", events.c.kind != EventKind.ENDED))
    numbers = set(at.messages.values())
    theirs = [event.id for event in detailed if at.whole or event.message in numbers or event.turn_id in at.turns]
    tx.execute(events.update().where(events.c.id.in_(theirs)).values(detail=ERASED))
    return after + BATCH if after + BATCH < at.last_event else None


def blank_deliveries(tx: Transaction, at: Cut, after: int, who: Subject) -> int | None:
    """Blanks a batch of what was sent to them or about them."""
    lock(tx, at.id)
    span = deliveries.c.conversation_id == at.id, deliveries.c.id.between(after + 1, at.last_delivery)
    batch = tx.all(Delivery, select(deliveries).where(*span).order_by(deliveries.c.id).limit(BATCH))
    for delivery in batch:
        if at.whole or _is_theirs(tx, at, who, delivery):
            delivery.chunk = Chunk(ERASED)
            delivery.topic = None
            if delivery.state is DeliveryState.UNDELIVERABLE:  # or /retry would send it
                outbox.move(delivery, DeliveryState.DROPPED, delivery.done_at or 0)
    return batch[-1].id if len(batch) == BATCH else None


def _is_theirs(tx: Transaction, at: Cut, who: Subject, delivery: Delivery) -> bool:
    """Returns whether a group's delivery is erased with them. The agent's answers stay, if the group got them."""
    if delivery.turn_id in at.turns:
        unseen = delivery.state in (DeliveryState.DROPPED, DeliveryState.UNDELIVERABLE)
        if unseen or delivery.kind is DeliveryKind.NOTICE:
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
    """Blanks their messages in a batch and deletes their files. Other people's messages are passed through `scrub`.

    A message without a sender takes no edit, so an old edit cannot bring its text back.
    """
    conversation = lock(tx, at.id)
    span = messages.c.number.between(after + 1, min(after + BATCH, at.last_message))
    batch = tx.all(Message, select(messages).where(messages.c.conversation_id == at.id, span))
    theirs = [message.id for message in batch if message.id in at.messages]
    tx.execute(attachments.delete().where(attachments.c.message_id.in_(theirs)))
    in_batch = attachments.c.message_id.in_([message.id for message in batch])
    for poster in who.names | who.ids:  # their files that came along with other people's messages
        tx.execute(attachments.delete().where(in_batch, attachments.c.path.contains(poster_mark(poster))))
    for message in batch:
        if message.id in at.messages:
            message.content = Content(ERASED)
            message.sender_name = message.reply_to = ""
            message.sender_id = message.role = None
            if message.state is State.UNDELIVERABLE:  # there is no answer left to send again
                ConversationRows(tx, conversation, now).move(message, State.WITHDRAWN)
        else:
            message.content = scrub(message.content)
    return after + BATCH if after + BATCH < at.last_message else None


def approvals_of(tx: Transaction, at: Cut, who: Subject) -> list[int]:
    """Returns the ids of the approvals that were asked for them, put to them, or answered by them."""
    query = select(approvals.c.id, approvals.c.turn_id, approvals.c.answered_by)
    found = tx.execute(query.where(or_(approvals.c.origin_id == at.id, approvals.c.conversation_id == at.id)))
    return [one.id for one in found if at.whole or one.turn_id in at.turns or one.answered_by in who.people]


def blank_approval(tx: Transaction, approval_id: int, now: float) -> None:
    """Blanks an approval, and its copies in the chat where it was put."""
    approval = tx.get(Approval, approval_id)
    if approval.closed_at is None:  # it came after the cut
        return
    for conversation_id in sorted({approval.conversation_id, approval.origin_id}):
        lock(tx, conversation_id)
    options = tuple(replace(option, name=option.kind) for option in approval.question.options)
    approval.question = Question(ERASED, "", options)
    approval.answered_by = None
    for delivery in _deliveries_of(tx, approval):
        delivery.chunk = Chunk(ERASED)
        # An update is still sent, since it takes the buttons away.
        if delivery.done_at is None and delivery.kind is not DeliveryKind.UPDATE:
            outbox.move(delivery, DeliveryState.DROPPED, now)
    if approval.turn_id:
        closings = events.update().where(
            events.c.turn_id == approval.turn_id, events.c.message.is_(None), events.c.kind == EventKind.APPROVAL_CLOSED
        )
        tx.execute(closings.values(detail=ERASED))


def _deliveries_of(tx: Transaction, approval: Approval) -> list[Delivery]:
    """Returns the post that put the question, its updates, and the file that was sent before it if it was long."""
    column = deliveries.c
    in_chat = select(deliveries).where(column.conversation_id == approval.conversation_id)
    is_a_copy = (column.id == approval.delivery_id) | (column.replaces_id == approval.delivery_id)
    found = tx.all(Delivery, in_chat.where(is_a_copy))
    previous = tx.first(Delivery, in_chat.where(column.id < approval.delivery_id).order_by(column.id.desc()).limit(1))
    if previous and previous.chunk.file == f"request-{approval.id}.txt":
        found.append(previous)
    return found


def shut_out(tx: Transaction, who: Subject, now: float) -> None:
    """Takes away their granted role, link code, allow rules, notes and schedules."""
    tx.execute(tables.people.update().where(tables.people.c.id.in_(who.people)).values(role=None, vouched=None))
    tx.execute(tables.permits.delete().where(tables.permits.c.person_id.in_(who.people)))
    tx.execute(tables.memories.delete().where(tables.memories.c.person_id.in_(who.people)))
    blank = {"text": "", "when": When(""), "paused": False, "ended_at": now}
    tx.execute(schedules.update().where(schedules.c.person_id.in_(who.people)).values(blank))
    for person_id in who.people:
        people.set_token(tx, f"link-{person_id}", None)


def blank_overheard_and_set_aside(tx: Transaction, who: Subject) -> None:
    """Blanks what was overheard from them, and deletes the updates set aside that hold their id.

    Both tables are bounded, so this needs no batches.
    """
    for channel, platform_id in who.accounts:
        posts = select(tables.overheard).where(tables.overheard.c.place.startswith(f"{channel}:", autoescape=True))
        for post in tx.all(Overheard, posts):
            if who.wrote(post.sender, post.name):
                post.name = post.text = post.sender = ""
                post.files = ()
        their_id = re.compile(rb"(?<![\w.-])%s(?![\w.-])" % re.escape(platform_id.encode()))
        aside = tables.set_aside
        updates = tx.execute(select(aside).where(aside.c.channel == channel))
        theirs = [update.id for update in updates if their_id.search(update.data)]
        tx.execute(aside.delete().where(aside.c.id.in_(theirs)))


def blank_alerts(tx: Transaction, who: Subject) -> None:
    """Blanks the alerts that told admins of their pairing request."""
    their_accounts = {f"{channel}:{platform_id}" for channel, platform_id in who.accounts}
    query = select(deliveries.c.id, deliveries.c.conversation_id, deliveries.c.chunk)
    for alert in tx.execute(query.where(deliveries.c.topic == "alert pairing")).all():
        if their_accounts.intersection(re.findall(r"\w+:[\w-]+", alert.chunk.text)):
            lock(tx, alert.conversation_id)
            tx.get(Delivery, alert.id).chunk = Chunk(ERASED)


def drop_person(tx: Transaction, who: Subject) -> bool:
    """Erases their names and identities. Returns False, and keeps the identities, if they have written since the cut.

    It comes last, so that a run that was cut short can be repeated.
    """
    theirs = select(conversations.c.id).where(conversations.c.person_id.in_(who.people)).order_by(conversations.c.id)
    locked = [lock(tx, conversation_id) for conversation_id in tx.execute(theirs).scalars().all()]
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


def rewrite_file(connection: Connection) -> bool:
    """Rewrites an SQLite store's file without its free space. Returns False if a reader kept the log from emptying.

    `secure_delete` would not do: it misses the copies that earlier writes have left in free space.
    """
    try:
        connection.exec_driver_sql("INSERT INTO talk(talk) VALUES ('optimize')")  # or the words stay in its segments
        connection.exec_driver_sql("VACUUM")
        was_blocked = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        return not was_blocked
    except DBAPIError as error:
        raise StoreError(
            f"The rows are erased, but the store's file could not be rewritten ({error.orig}), so their text may "
            "linger in its free space. Rewriting needs twice the file's size free. Then run this again."
        ) from error
    finally:
        connection.rollback()
