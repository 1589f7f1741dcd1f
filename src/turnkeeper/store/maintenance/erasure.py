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
from turnkeeper.core.channel import Chunk, Content, person_mark
from turnkeeper.core.commands import reply_topic
from turnkeeper.core.compose import poster_mark
from turnkeeper.core.context import MISSING, View
from turnkeeper.core.errors import StoreError
from turnkeeper.core.events import EventKind
from turnkeeper.core.record import Body
from turnkeeper.core.rows import (
    Approval,
    Conversation,
    Delivery,
    DeliveryKind,
    LastRun,
    Message,
    Overheard,
    Session,
    When,
)
from turnkeeper.core.states import DeliveryState, State
from turnkeeper.store.db import tables
from turnkeeper.store.db.tables import (
    approvals,
    attachments,
    conversations,
    deliveries,
    entries,
    events,
    jobs,
    messages,
    schedules,
    sessions,
    turns,
)
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.maintenance import traces
from turnkeeper.store.maintenance.traces import ERASED, Subject
from turnkeeper.store.queries import channel_values, outbox, people, search
from turnkeeper.store.queries.conversations import ConversationRows, lock

BATCH = 200
JOBS = 20  # in one batch, each with all of its conversation

_NAMES_A_SCHEDULE = re.compile(r"\b[Ss]cheduled? (\d+)\b|^(\d+)\. .*\. (?:Run|Remind): ", re.MULTILINE)
_NAMES_A_JOB = re.compile(r"\b[Jj]ob (\d+)\b|^(\d+)\. (?:Running|Ended) ", re.MULTILINE)

_BLANK_SESSION = {"title": "", "view": View(), "link": AcpSession(), "base_id": None, "preamble": "", "audience": ""}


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
    jobs: frozenset[int]  # the ids of theirs, those that have been pruned included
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
    their_messages = select(messages.c.id, messages.c.number, messages.c.entry, messages.c.sent_at, messages.c.job_id)
    their_messages = their_messages.where(messages.c.conversation_id == rows.id)
    their_jobs = select(jobs.c.id).where(jobs.c.chat_id == rows.id, traces.jobs_of(who))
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
        jobs=frozenset([*tx.execute(their_jobs).scalars(), *(message.job_id for message in sent if message.job_id)]),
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
        _blank_copies(conversation, session, [entry.number for entry, _ in changed])
        search.drop(tx, [entry.id for entry, _ in changed])
        tx.execute(entries.delete().where(entries.c.id.in_([entry.id for entry, body in changed if body is None])))
        for entry, body in changed:
            if body is None:
                continue
            tx.execute(entries.update().where(entries.c.id == entry.id).values(body=body))
            if body.text != ERASED:
                search.index(tx, conversation, session.belongs_to, entry.id, body)
    return batch[-1].number if len(batch) == BATCH else None


def _blank_copies(conversation: Conversation, session: Session, entry_numbers: Sequence[int]) -> None:
    """Blanks what other rows repeat of those entries: the session's title, its view, and a view that is on trial."""
    session.view = _blanked(session.view, entry_numbers)
    if (trial := conversation.retry.trial) and conversation.session_id == session.id:
        conversation.retry = replace(conversation.retry, trial=replace(trial, view=_blanked(trial.view, entry_numbers)))
    session.title = ""
    session.noted = session.last_entry  # so that notes which are being written from them are not saved


def _blanked(view: View, entry_numbers: Sequence[int]) -> View:
    """Returns the view without its swaps for those entries, which are short copies, and without a summary of them."""
    view = view.swapped({number: ERASED for number in entry_numbers if view.swaps.get(number)})
    if view.summary and any(number <= view.through for number in entry_numbers):
        return replace(view, summary=MISSING, kept=tuple(sorted({*view.kept, *view.recap})))
    return view


def blank_session(tx: Transaction, at: Cut, session_id: int) -> None:
    """Blanks a session that is wholly theirs, and deletes what was allowed in it and what leads an API client to it."""
    lock(tx, at.id)
    tx.execute(sessions.update().where(sessions.c.id == session_id).values(_BLANK_SESSION))
    tx.execute(tables.permits.delete().where(tables.permits.c.session_id == session_id))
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
    numbers = set(at.messages.values())
    for delivery in batch:
        if at.whole or delivery.message in numbers or _is_theirs(at, who, delivery):
            delivery.chunk = Chunk(ERASED)
            delivery.topic = None
            if delivery.state is DeliveryState.UNDELIVERABLE:  # or /retry would send it
                outbox.move(delivery, DeliveryState.DROPPED, delivery.done_at or 0)
    return batch[-1].id if len(batch) == BATCH else None


def _is_theirs(at: Cut, who: Subject, delivery: Delivery) -> bool:
    """Returns whether a group's delivery is erased with them. The agent's answers stay, if the group got them."""
    if delivery.turn_id in at.turns:
        unseen = delivery.state in (DeliveryState.DROPPED, DeliveryState.UNDELIVERABLE)
        if unseen or delivery.kind is DeliveryKind.NOTICE:
            return True
    if delivery.job_id in at.jobs or delivery.topic in {reply_topic(person_id) for person_id in who.people}:
        return True
    if delivery.kind is not DeliveryKind.NOTICE:
        return False
    # Someone else may have listed, stopped or removed one.
    named = ((_NAMES_A_SCHEDULE, at.schedules), (_NAMES_A_JOB, at.jobs))
    text = delivery.chunk.text
    return any(int(alone or listed) in theirs for pattern, theirs in named for alone, listed in pattern.findall(text))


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


def keep_out_of_record(rows: ConversationRows, at: Cut) -> None:
    """Blanks their posts that have yet to enter the record, which they might do after it has been erased."""
    if first := rows.conversation.unrecorded_from:
        for post in rows.past.posts_from(first):
            if post.id in at.messages:
                post.content, post.sender_name = Content(ERASED), ""


def blank_jobs(tx: Transaction, who: Subject, after: int, now: float) -> int | None:
    """Blanks a batch of their jobs that have ended, each with its conversation and its approvals."""
    query = select(jobs.c.id, jobs.c.conversation_id).where(traces.jobs_of(who), jobs.c.ended_at.is_not(None))
    batch = tx.execute(query.where(jobs.c.id > after).order_by(jobs.c.id).limit(JOBS)).all()
    own = [job.conversation_id for job in batch]
    tx.execute(conversations.update().where(conversations.c.id.in_(own)).values(person_id=None, folder=None))
    # A command whose job has a digest is over, so its last output is not stored when its process ends.
    blank_job = {"task": ERASED, "outcome": "was erased", "output": "", "result": "", "digest": ERASED}
    tx.execute(jobs.update().where(jobs.c.id.in_([job.id for job in batch])).values(blank_job))
    for approval_id in tx.execute(select(approvals.c.id).where(approvals.c.origin_id.in_(own))).scalars().all():
        blank_approval(tx, approval_id, now)

    its_sessions = sessions.c.conversation_id.in_(own)
    tx.execute(entries.delete().where(entries.c.session_id.in_(select(sessions.c.id).where(its_sessions))))
    tx.execute(sessions.update().where(its_sessions).values(_BLANK_SESSION))
    detailed = events.c.detail != "", events.c.kind != EventKind.ENDED
    tx.execute(events.update().where(events.c.conversation_id.in_(own), *detailed).values(detail=ERASED))
    its_messages = messages.c.conversation_id.in_(own)
    tx.execute(attachments.delete().where(attachments.c.message_id.in_(select(messages.c.id).where(its_messages))))
    blank_message = {"content": Content(ERASED), "sender_name": "", "sender_id": None, "role": None}
    tx.execute(messages.update().where(its_messages).values(blank_message))
    return batch[-1].id if len(batch) == JOBS else None


def rows_in_jobs(tx: Transaction, who: Subject) -> tuple[set[int], set[int]]:
    """Returns the ids of the messages and of the turns in their jobs, after which files in the workspace are named."""
    own = select(jobs.c.conversation_id).where(traces.jobs_of(who))
    message_ids = tx.execute(select(messages.c.id).where(messages.c.conversation_id.in_(own))).scalars().all()
    turn_ids = tx.execute(select(turns.c.id).where(turns.c.conversation_id.in_(own))).scalars().all()
    return set(message_ids), set(turn_ids)


def blank_approvals(tx: Transaction, at: Cut, after: int, who: Subject, now: float) -> int | None:
    """Blanks the next of their approvals. There is one in a batch, since each may lock another chat too."""
    following = min(_approvals_of(tx, at, who, after), default=None)
    if following:
        blank_approval(tx, following, now)
    return following


def _approvals_of(tx: Transaction, at: Cut, who: Subject, after: int) -> list[int]:
    """Returns the ids after that one of the approvals that were asked for them, put to them, or answered by them."""
    query = select(approvals.c.id, approvals.c.turn_id, approvals.c.answered_by).where(approvals.c.id > after)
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
    for delivery in deliveries_of(tx, approval):
        delivery.chunk = Chunk(ERASED)
        # An update is still sent, since it takes the buttons away.
        if delivery.done_at is None and delivery.kind is not DeliveryKind.UPDATE:
            outbox.move(delivery, DeliveryState.DROPPED, now)
    if approval.turn_id:
        closings = events.update().where(
            events.c.turn_id == approval.turn_id, events.c.message.is_(None), events.c.kind == EventKind.APPROVAL_CLOSED
        )
        tx.execute(closings.values(detail=ERASED))


def deliveries_of(tx: Transaction, approval: Approval) -> list[Delivery]:
    """Returns the post that put the question, its updates, and the file that was sent before it if it was long."""
    column = deliveries.c
    in_chat = select(deliveries).where(column.conversation_id == approval.conversation_id)
    is_a_copy = (column.id == approval.delivery_id) | (column.replaces_id == approval.delivery_id)
    found = tx.all(Delivery, select(deliveries).where(is_a_copy))
    previous = tx.first(Delivery, in_chat.where(column.id < approval.delivery_id).order_by(column.id.desc()).limit(1))
    if previous and previous.chunk.file == f"request-{approval.id}.txt":
        found.append(previous)
    return found


def shut_out(tx: Transaction, who: Subject, now: float) -> None:
    """Takes away their granted role, link code, allow rules, notes and schedules, and the digests of pushes."""
    tx.execute(tables.people.update().where(tables.people.c.id.in_(who.people)).values(role=None, vouched=None))
    tx.execute(tables.permits.delete().where(tables.permits.c.person_id.in_(who.people)))
    tx.execute(tables.memories.delete().where(tables.memories.c.person_id.in_(who.people)))
    blank = {"text": "", "when": When(""), "paused": False, "ended_at": now}
    blank |= {"check": None, "last": LastRun(), "link": AcpSession()}
    tx.execute(tables.push_ids.update().where(tables.push_ids.c.conversation_id.in_(who.own)).values(digest=""))
    their_schedules = schedules.c.person_id.in_(who.people) | schedules.c.conversation_id.in_(who.own)
    tx.execute(schedules.update().where(their_schedules).values(blank))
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


def delete_saved_values(tx: Transaction, who: Subject) -> None:
    """Deletes what their channels have saved about them, such as the keys to their encrypted messages."""
    for channel, platform_id in who.accounts:
        channel_values.delete_marked(tx, channel, person_mark(platform_id))


def blank_alerts(tx: Transaction, who: Subject) -> None:
    """Blanks the alerts that told admins of their pairing request, or of why a schedule of theirs was paused."""
    their_schedules = tx.execute(select(schedules.c.id).where(schedules.c.person_id.in_(who.people))).scalars()
    topics = [f"alert schedule {schedule_id}" for schedule_id in their_schedules]
    their_accounts = {f"{channel}:{platform_id}" for channel, platform_id in who.accounts}
    query = select(deliveries.c.id, deliveries.c.conversation_id, deliveries.c.topic, deliveries.c.chunk)
    for alert in tx.execute(query.where(deliveries.c.topic.in_(["alert pairing", *topics]))).all():
        if alert.topic in topics or their_accounts.intersection(re.findall(r"\w+:[\w-]+", alert.chunk.text)):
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
    tx.execute(tables.spending.update().where(tables.spending.c.person_id.in_(who.people)).values(person_id=None))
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
