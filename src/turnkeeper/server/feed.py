"""A conversation's events as readers get them. The field names here are public."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from turnkeeper.channels.web import Web
from turnkeeper.core import rows
from turnkeeper.core.channel import Address, Button
from turnkeeper.core.rows import DeliveryKind, MessageKind, Summary
from turnkeeper.core.states import State
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import status
from turnkeeper.engine.views.status import Status
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse, conversations
from turnkeeper.store.queries.conversations import ConversationRows

PAGE = 100
LOOK_EVERY_S = 1  # for what another process has written


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    size: int


@dataclass(frozen=True)
class Message:
    """As it stands now. Its text and files come only with the events `stored` and `edited`."""

    id: str
    number: int
    kind: MessageKind
    state: State
    joined: bool
    editable: bool
    schedule: int | None  # of which it is a firing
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
    status: Status
    events: list[Event] = field(default_factory=list)
    live: dict[str, Post] = field(default_factory=dict)  # the open turn's posts that are still being written
    now: float = 0
    undecided: bool = False  # the driver has yet to look at a message
    summarising: bool = False
    outside: bool = False  # the session has read outside text

    @property
    def more(self) -> bool:
        return len(self.events) == PAGE


def events(book: ConversationRows, found: Sequence[rows.Event]) -> list[Event]:
    messages = browse.messages_numbered(book.tx, book.id, {event.message for event in found})
    deliveries = browse.deliveries_in(book.tx, {event.delivery_id for event in found})
    return [
        Event(
            event.number,
            event.at,
            event.kind,
            event.detail,
            event.turn_id,
            _message(messages[event.message], event.kind) if event.message else None,
            _post(deliveries[event.delivery_id]) if event.delivery_id else None,
        )
        for event in found
    ]


def _message(message: rows.Message, event: str) -> Message:
    whole = event in (State.STORED, "edited")
    return Message(
        message.platform_id,
        message.number,
        message.kind,
        message.state,
        joined=message.receipt is State.JOINED,
        editable=message.untaken and message.kind is MessageKind.TEXT,
        schedule=message.schedule_id,
        at=message.stored_at,
        text=message.content.text if whole else None,
        files=[File(file.name, file.media_type, file.size) for file in message.content.attachments] if whole else None,
    )


def _post(delivery: rows.Delivery) -> Post | None:
    chunk, post_id = delivery.chunk, delivery.platform_id
    if post_id is None:
        return None
    return Post(
        post_id, delivery.kind, chunk.text, bool(chunk.markup), chunk.partial, chunk.progress, chunk.buttons, chunk.file
    )


async def read(node: Node, address: Address, after: int) -> Batch:
    def operation(tx: Transaction) -> Batch:
        conversation = conversations.find(tx, address)
        if conversation is None:
            return Batch(Status(mode=node.options.chats.default.mode), now=node.now())
        book = ConversationRows(tx, conversation, node.now())
        found = browse.events_after(tx, book.id, after, PAGE) if conversation.last_event > after else []
        writing = browse.deliveries_in(tx, {conversation.preview_id, book.turn.progress_id if book.turn else None})
        live = {post.id: post for delivery in writing.values() if (post := _post(delivery))}
        pending = bool(book.bundles(State.STORED)), conversation.summary is Summary.ASKED
        outside = conversation.session_id is not None and book.session.outside
        return Batch(status.of(book, node.options.chats), events(book, found), live, book.now, *pending, outside)

    return await node.store.submit(operation)


async def follow(node: Node, web: Web, address: Address, after: int) -> AsyncGenerator[Batch, None]:
    """Every event after that one, once and in order, until the node stops."""
    with web.watch(address) as bell:
        while not node.stopping.is_set():
            bell.clear()
            yield (batch := await read(node, address, after))
            after = batch.events[-1].number if batch.events else after
            with suppress(TimeoutError):
                async with asyncio.timeout(0 if batch.more else LOOK_EVERY_S):
                    await bell.wait()
