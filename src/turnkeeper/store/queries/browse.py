"""Reads conversations for those who look on: the page, the APIs and the command line."""

from collections.abc import Collection

from sqlalchemy import func, select, text, union

from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import (
    Approval,
    Conversation,
    Delivery,
    DeliveryKind,
    Event,
    Job,
    JobKind,
    Message,
    MessageKind,
    Turn,
)
from turnkeeper.core.states import DeliveryState, JobState, State
from turnkeeper.store.db.tables import (
    IS_A_CHAT,
    IS_KEPT,
    approvals,
    conversations,
    deliveries,
    events,
    jobs,
    messages,
    turns,
)
from turnkeeper.store.db.transaction import Transaction

_UNDELIVERABLE = text("messages.state = 'undeliverable'")  # spelt out, or its index would not be used
_NEWEST = (
    select(conversations)
    .where(IS_A_CHAT, IS_KEPT)
    .order_by(conversations.c.active_at.desc(), conversations.c.id.desc())
)
_JOB_RUNS = jobs.c.ended_at.is_(None)
_JOB_ASKS = jobs.c.conversation_id.in_(select(approvals.c.origin_id).where(approvals.c.closed_at.is_(None)))


def conversation(tx: Transaction, conversation_id: int) -> Conversation | None:
    """Locks and returns the conversation with that id, if there is one."""
    query = select(conversations).where(conversations.c.id == conversation_id, IS_KEPT)
    return tx.first(Conversation, query.with_for_update(key_share=True))


def latest(tx: Transaction, limit: int, channel: str = "", before: float | None = None) -> list[Conversation]:
    """Returns the conversations that were last active, the latest first. A channel or a time narrows them down."""
    # A new web chat may have had only its model chosen.
    query = _NEWEST.where((conversations.c.active_at > 0) | (conversations.c.channel != "web"))
    if channel:
        query = query.where(conversations.c.channel == channel)
    if before:
        query = query.where(conversations.c.active_at < before)
    return tx.all(Conversation, query.limit(limit))


def last_written_in(tx: Transaction) -> int | None:
    """Returns the id of the chat that has the latest message for the agent."""
    query = select(conversations.c.id).join(messages, messages.c.conversation_id == conversations.c.id)
    query = query.where(IS_A_CHAT, IS_KEPT, messages.c.kind == MessageKind.TEXT, messages.c.state != State.APPLIED)
    return tx.execute(query.order_by(messages.c.id.desc()).limit(1)).scalar()


def unfinished(tx: Transaction, limit: int, channel: str = "") -> list[Conversation]:
    """Returns the chats that have something running, waiting, parked, unsent or undeliverable."""
    ids = union(
        select(messages.c.conversation_id).where(messages.c.settled_at.is_(None)),
        select(messages.c.conversation_id).where(_UNDELIVERABLE),
        select(deliveries.c.conversation_id).where(deliveries.c.done_at.is_(None)),
        select(jobs.c.chat_id).where(_JOB_RUNS),
    )
    query = _NEWEST.where(conversations.c.channel == channel) if channel else _NEWEST
    return tx.all(Conversation, query.where(conversations.c.id.in_(ids)).limit(limit))


def count_open_turns(tx: Transaction) -> int:
    return int(tx.execute(select(func.count()).where(turns.c.ended_at.is_(None))).scalar_one())


def count_open_approvals(tx: Transaction, now: float) -> int:
    is_open = approvals.c.closed_at.is_(None), approvals.c.expires_at > now
    return int(tx.execute(select(func.count()).where(*is_open)).scalar_one())


def backlog(tx: Transaction) -> dict[State, tuple[int, float]]:
    """Returns how many unsettled messages are in each state, and when the oldest of those was stored."""
    query = select(messages.c.state, func.count(), func.min(messages.c.stored_at))
    rows = tx.execute(query.where(messages.c.settled_at.is_(None)).group_by(messages.c.state))
    return {state: (number, oldest) for state, number, oldest in rows}


def undeliverable(tx: Transaction, conversation_id: int) -> list[Message]:
    """Returns the conversation's messages whose answers could not be delivered."""
    return tx.all(Message, select(messages).where(messages.c.conversation_id == conversation_id, _UNDELIVERABLE))


def answer(tx: Transaction, turn_id: int) -> list[Delivery]:
    """Returns the deliveries that make up a turn's answer, in order."""
    column = deliveries.c
    ours = (column.turn_id == turn_id, column.kind == DeliveryKind.ANSWER)
    return tx.all(Delivery, select(deliveries).where(*ours).order_by(column.id))


def posted_file(tx: Transaction, platform_id: str) -> Delivery | None:
    """Returns the latest delivery with that id on its platform, if it is a file."""
    query = select(deliveries).where(deliveries.c.platform_id == platform_id).order_by(deliveries.c.id.desc())
    delivery = tx.first(Delivery, query.limit(1))
    return delivery if delivery and delivery.chunk.file else None


def failed_answers(tx: Transaction, conversation_id: int) -> list[Delivery]:
    """Returns the conversation's answers that could not be delivered."""
    column = deliveries.c
    failed = (column.state == DeliveryState.UNDELIVERABLE, column.kind == DeliveryKind.ANSWER)
    return tx.all(Delivery, select(deliveries).where(column.conversation_id == conversation_id, *failed))


def events_after(tx: Transaction, conversation_id: int, number: int, limit: int) -> list[Event]:
    """Returns the events that follow the one with that number, oldest first."""
    query = select(events).where(events.c.conversation_id == conversation_id, events.c.number > number)
    return tx.all(Event, query.order_by(events.c.number).limit(limit))


def events_before(tx: Transaction, conversation_id: int, number: int, limit: int, *, talk: bool) -> list[Event]:
    """Returns the events just before that number, oldest first. `talk` keeps only those that show in the chat."""
    query = select(events).where(events.c.conversation_id == conversation_id, events.c.number < number)
    if talk:
        shown = (State.STORED, EventKind.BRANCHED, EventKind.BRANCH_BEGAN)
        query = query.where(events.c.kind.in_(shown) | events.c.delivery_id.is_not(None))
    return tx.all(Event, query.order_by(events.c.number.desc()).limit(limit))[::-1]


def messages_numbered(tx: Transaction, conversation_id: int, numbers: Collection[int | None]) -> dict[int, Message]:
    """Returns the conversation's messages that have those numbers, by number. A None among them is passed over."""
    if not any(numbers):
        return {}
    query = select(messages).where(messages.c.conversation_id == conversation_id, messages.c.number.in_(numbers))
    return {message.number: message for message in tx.all(Message, query)}


def first_from_people(tx: Transaction, conversation_id: int, limit: int) -> list[Message]:
    """Returns the conversation's first texts and commands, in order."""
    query = select(messages).where(messages.c.conversation_id == conversation_id)
    written = messages.c.kind.in_((MessageKind.TEXT, MessageKind.COMMAND))
    return tx.all(Message, query.where(written).order_by(messages.c.number).limit(limit))


def deliveries_in(tx: Transaction, ids: Collection[int | None]) -> dict[int, Delivery]:
    """Returns the deliveries that have those ids, by id. A None among them is passed over."""
    if not any(ids):
        return {}
    query = select(deliveries).where(deliveries.c.id.in_(ids))
    return {delivery.id: delivery for delivery in tx.all(Delivery, query)}


def turns_in(tx: Transaction, ids: Collection[int | None]) -> list[Turn]:
    """Returns the turns that have those ids, oldest first. A None among them is passed over."""
    return tx.all(Turn, select(turns).where(turns.c.id.in_(ids)).order_by(turns.c.id))


def running_jobs(tx: Transaction, limit: int) -> list[Job]:
    """Returns the running jobs of every chat: first those that wait for approval, and then the oldest."""
    return tx.all(Job, select(jobs).where(_JOB_RUNS).order_by(_JOB_ASKS.desc(), jobs.c.id).limit(limit))


def ended_jobs(tx: Transaction, limit: int) -> list[Job]:
    """Returns the jobs that have ended in the chats that are kept, the last to be started first."""
    is_kept = select(conversations.c.id).where(conversations.c.id == jobs.c.chat_id, IS_KEPT).exists()
    return tx.all(Job, select(jobs).where(~_JOB_RUNS, is_kept).order_by(jobs.c.id.desc()).limit(limit))


def count_jobs_asking(tx: Transaction, chat_id: int) -> int:
    """Returns how many of the chat's jobs wait for approval."""
    return tx.execute(select(func.count()).where(jobs.c.chat_id == chat_id, _JOB_RUNS, _JOB_ASKS)).scalar_one()


def job_backlog(tx: Transaction) -> list[tuple[JobKind, JobState, bool, float]]:
    """Returns each running job's kind and state, whether it waits for approval, and when it was started."""
    rows = tx.execute(select(jobs.c.kind, jobs.c.state, _JOB_ASKS, jobs.c.started_at).where(_JOB_RUNS))
    return [(kind, state, bool(asks), started_at) for kind, state, asks, started_at in rows]


def jobs_of_turns(tx: Transaction, chat_id: int, turn_ids: Collection[int]) -> list[Job]:
    """Returns the jobs that those turns started, oldest first."""
    query = select(jobs).where(jobs.c.chat_id == chat_id, jobs.c.turn_id.in_(turn_ids))
    return tx.all(Job, query.order_by(jobs.c.id))


def jobs_between(tx: Transaction, chat_id: int, parent_id: int, since: float, until: float, limit: int) -> list[Job]:
    """Returns that parent's jobs that ran at some time in that span. Of too many, running and later ones are kept."""
    query = select(jobs).where(
        jobs.c.chat_id == chat_id,
        jobs.c.parent_id == parent_id,
        jobs.c.started_at <= until,
        _JOB_RUNS | (jobs.c.ended_at >= since),
    )
    return sorted(tx.all(Job, query.order_by(_JOB_RUNS.desc(), jobs.c.id.desc()).limit(limit)), key=lambda job: job.id)


def tool_starts(tx: Transaction, turn_ids: Collection[int]) -> list[Event]:
    """Returns the events at which those turns started a tool, in order."""
    query = select(events).where(events.c.turn_id.in_(turn_ids), events.c.kind == EventKind.TOOL)
    return tx.all(Event, query.order_by(events.c.number))


def last_texts(tx: Transaction, conversation_id: int, turn_ids: Collection[int]) -> dict[int, str]:
    """Returns the platform's id of the last message from a person in each of those turns, by the turn's id."""
    column = messages.c
    query = select(column.turn_id, column.platform_id, column.conversation_id).where(
        column.turn_id.in_(turn_ids), column.kind == MessageKind.TEXT, column.entry.is_not(None)
    )
    found = tx.execute(query.order_by(column.entry))
    return {turn_id: platform_id for turn_id, platform_id, where in found if where == conversation_id}


def approval(tx: Transaction, conversation_id: int, approval_id: int) -> Approval | None:
    """Returns the request with that id, open or closed, if it was put in that conversation."""
    ours = approvals.c.id == approval_id, approvals.c.conversation_id == conversation_id
    return tx.first(Approval, select(approvals).where(*ours))
