"""Gives a conversation's events the form in which readers get them. The field names here are public."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from turnkeeper.core import rows as stored
from turnkeeper.core.channel import Address, Button, Content
from turnkeeper.core.chat_settings import SettingsByChat
from turnkeeper.core.events import EventKind
from turnkeeper.core.rows import DeliveryKind, MessageKind, Summary
from turnkeeper.core.states import Phase, State
from turnkeeper.engine.turn import follow_ups
from turnkeeper.engine.views import status
from turnkeeper.engine.views.status import Status
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse, conversations
from turnkeeper.store.queries.conversations import ConversationRows

PAGE = 100  # events in a batch


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    size: int


@dataclass(frozen=True)
class Message:
    """A message as it stands now. Its text and files come only with the events `stored` and `edited`.

    One that has an `origin` was written by no person, and its text is empty. What the chat is to see of it is a post.
    """

    id: str
    number: int
    kind: MessageKind
    state: State
    joined: bool
    editable: bool
    origin: str | None  # of a result or a post, as in "job 3" or "schedule 2"
    schedule: int | None  # set if it comes from that schedule
    job: int | None  # set if it tells of that job's end
    at: float
    text: str | None
    files: list[File] | None


@dataclass(frozen=True)
class Post:
    """What the gateway said. A later post with the same id takes its place."""

    id: str
    kind: DeliveryKind
    text: str
    markdown: bool
    partial: bool
    progress: bool
    buttons: tuple[Button, ...]
    file: str


@dataclass(frozen=True)
class Event:
    number: int
    at: float
    kind: str
    detail: str
    turn: int | None
    message: Message | None
    post: Post | None


@dataclass(frozen=True)
class Batch:
    """The next events of a conversation, and how it stands now."""

    status: Status
    now: float
    events: list[Event] = field(default_factory=list)
    live: dict[str, Post] = field(default_factory=dict)  # the open turn's posts that are still being written, by id
    undecided: bool = False  # the turn loop has yet to look at a message
    summarising: bool = False  # /compact is at work
    outside: bool = False  # the session has read outside text
    awaits_jobs: bool = False  # the open turn is resting or in a tool call, while jobs that it needs are running
    job_asks: bool = False  # and one of those cannot go on until its request is answered

    @property
    def more(self) -> bool:
        """Whether further events may be waiting already."""
        return len(self.events) == PAGE


@dataclass(frozen=True)
class History:
    """A stretch of a conversation's messages and posts, oldest first."""

    status: Status
    now: float
    id: int | None = None  # the conversation's, once it has had a message
    events: list[Event] = field(default_factory=list)
    more: bool = False  # there are earlier ones
    cursor: int = 0  # the conversation's last event, from which a reader follows it


def batch_after(tx: Transaction, address: Address, after: int, now: float, chats: SettingsByChat) -> Batch:
    conversation = conversations.find(tx, address)
    if conversation is None:
        return Batch(Status(mode=chats.default.mode), now)
    rows = ConversationRows(tx, conversation, now)
    found = browse.events_after(tx, rows.id, after, PAGE) if conversation.last_event > after else []
    awaits_jobs = bool(rows.turn and rows.phase in (Phase.AWAITING, Phase.TOOL) and rows.awaited_jobs())
    return Batch(
        status=status.of(rows, chats),
        now=now,
        events=_events(rows, found),
        live=_live_posts(rows),
        undecided=bool(rows.bundles(State.STORED)),
        summarising=conversation.summary is Summary.ASKED,
        outside=conversation.session_id is not None and rows.session.outside,
        awaits_jobs=awaits_jobs,
        job_asks=awaits_jobs and bool(rows.open_approvals()) and not follow_ups.is_held_up(rows),
    )


def history(
    tx: Transaction, address: Address, before: int | None, limit: int, now: float, chats: SettingsByChat
) -> History:
    """Returns the messages and posts before that event, or the latest if no event is given."""
    conversation = conversations.find(tx, address)
    if conversation is None:
        return History(Status(mode=chats.default.mode), now)
    rows = ConversationRows(tx, conversation, now)
    found = browse.events_before(tx, rows.id, before or conversation.last_event + 1, limit + 1, talk=True)
    return History(
        status=status.of(rows, chats),
        now=now,
        id=rows.id,
        events=_events(rows, found[-limit:]),
        more=len(found) > limit,
        cursor=conversation.last_event,
    )


def _events(rows: ConversationRows, found: Sequence[stored.Event]) -> list[Event]:
    messages = browse.messages_numbered(rows.tx, rows.id, {event.message for event in found})
    deliveries = browse.deliveries_in(rows.tx, {event.delivery_id for event in found})
    return [
        Event(
            number=event.number,
            at=event.at,
            kind=event.kind,
            detail=event.detail,
            turn=event.turn_id,
            message=_message(messages[event.message], event) if event.message else None,
            post=_post(deliveries[event.delivery_id]) if event.delivery_id else None,
        )
        for event in found
    ]


def _live_posts(rows: ConversationRows) -> dict[str, Post]:
    progress_id = rows.turn.progress_id if rows.turn else None
    deliveries = browse.deliveries_in(rows.tx, {rows.conversation.preview_id, progress_id})
    return {post.id: post for delivery in deliveries.values() if (post := _post(delivery))}


def _message(message: stored.Message, event: stored.Event) -> Message:
    with_content = event.kind in (State.STORED, EventKind.EDITED)
    content = message.content if message.is_from_person else Content()
    files = [File(file.name, file.media_type, file.size) for file in content.attachments]
    return Message(
        id=message.platform_id,
        number=message.number,
        kind=message.kind,
        state=message.state,
        joined=message.receipt is State.JOINED,
        editable=message.untaken and message.kind is MessageKind.TEXT,
        origin=None if message.is_from_person else message.sender_name,
        schedule=message.schedule_id,
        job=message.job_id,
        at=message.stored_at,
        text=content.text if with_content else None,
        files=files if with_content else None,
    )


def _post(delivery: stored.Delivery) -> Post | None:
    """Returns the delivery as a post, or None if it has not been sent."""
    if delivery.platform_id is None:
        return None
    chunk = delivery.chunk
    return Post(
        id=delivery.platform_id,
        kind=delivery.kind,
        text=chunk.text,
        markdown=bool(chunk.markup),
        partial=chunk.partial,
        progress=chunk.progress,
        buttons=chunk.buttons,
        file=chunk.file,
    )
