"""The native API: post a message, follow a conversation's events, read a message's fate."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Annotated, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.channels.web import Web
from turnkeeper.core import limits
from turnkeeper.core.channel import Attachment, Content
from turnkeeper.core.rows import Message
from turnkeeper.core.states import State
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.features import why
from turnkeeper.engine.inbound import admission
from turnkeeper.engine.runtime.node import Node
from turnkeeper.server import feed, sse
from turnkeeper.server.http import Json, Problem, body, memory_for, query
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse, conversations
from turnkeeper.store.queries.conversations import ConversationRows

TEXT_CHARS = 500_000
FILES = 10

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
ClientId = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]{1,128}$")]
Number = Annotated[int, Field(ge=0, lt=2**31)]
Text = Annotated[str, Field(max_length=TEXT_CHARS)]


class Upload(BaseModel):
    model_config = ConfigDict(extra="forbid", val_json_bytes="base64")

    name: str = Field(min_length=1, max_length=255)
    media_type: str = Field("", max_length=160, pattern=r"^([A-Za-z0-9_.+-]+/[A-Za-z0-9_.+-]+)?$")
    data: bytes = Field(description="In base64")


class NewMessage(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: ClientId = Field(default_factory=lambda: uuid4().hex, description="A message with this id is stored once")
    text: Text = ""
    files: list[Upload] = Field([], max_length=FILES)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.text.strip() and not self.files:
            raise Problem(400, "text: a message needs text or files", "text")
        if sum(len(file.data) for file in self.files) > limits.ATTACHMENT_BYTES:
            raise Problem(413, f"files: together they are over {limits.ATTACHMENT_BYTES >> 20} MB", "files")
        return self

    @property
    def content(self) -> Content:
        files = (Attachment("", f.name, f.media_type or "application/octet-stream", len(f.data)) for f in self.files)
        return Content(self.text, tuple(files))


class InChat(BaseModel):
    name: Name
    after: Number = 0


class OfMessage(BaseModel):
    name: Name
    id: ClientId


@dataclass(frozen=True)
class Fate:
    id: str
    number: int
    state: State
    answer: str | None
    account: str


@dataclass(frozen=True)
class Events:
    events: list[feed.Event]
    more: bool


class Native:
    def __init__(self, node: Node, web: Web) -> None:
        self._node, self._web = node, web
        self.routes = [
            Route("/v1/conversations/{name}/messages", self._post, methods=["POST"]),
            Route("/v1/conversations/{name}/messages/{id}", self._fate),
            Route("/v1/conversations/{name}/events", self._events),
        ]

    async def _post(self, request: Request) -> Response:
        async with memory_for(request):
            return await self._admit(request)

    async def _admit(self, request: Request) -> Response:
        name, new = query(request, InChat).name, await body(request, NewMessage)
        incoming = self._web.incoming(name, new.id, new.content, self._node.now())

        def operation(tx: Transaction) -> tuple[ConversationTx | None, Fate]:
            chat = admission.admit(self._node, tx, incoming, [file.data for file in new.files])
            return chat, _fate(*find(self._node, self._web, tx, OfMessage(name=name, id=new.id)))

        chat, fate = await self._node.commit(operation)
        return Json(fate, 202 if chat else 200)

    async def _fate(self, request: Request) -> Response:
        wanted = query(request, OfMessage)
        return Json(await self._node.store.submit(lambda tx: _fate(*find(self._node, self._web, tx, wanted))))

    async def _events(self, request: Request) -> Response:
        wanted = cursor(request)
        address = self._web.address(wanted.name)
        if "text/event-stream" not in request.headers.get("accept", ""):
            batch = await feed.read(self._node, address, wanted.after)
            return Json(Events(batch.events, batch.more))

        async def frames() -> AsyncGenerator[str, None]:
            async with aclosing(feed.follow(self._node, self._web, address, wanted.after)) as batches:
                async for batch in batches:
                    yield "".join(sse.frame(event, number=event.number) for event in batch.events)

        return sse.Stream(frames())


def cursor(request: Request) -> InChat:
    """A browser that reconnects says in a header how far it got."""
    seen = request.headers.get("last-event-id")
    return query(request, InChat, **({"after": seen} if seen else {}))


def find(node: Node, web: Web, tx: Transaction, wanted: OfMessage) -> tuple[ConversationRows, Message]:
    conversation = conversations.find(tx, web.address(wanted.name))
    rows = ConversationRows(tx, conversation, node.now()) if conversation else None
    if not (rows and (message := rows.past.message_called(wanted.id))):
        raise Problem(404, f"The conversation {wanted.name} has no message {wanted.id}.", "id")
    return rows, message


def _fate(rows: ConversationRows, message: Message) -> Fate:
    turn_id = message.turn_id if message.state is State.ANSWERED else None
    answer = "".join(part.chunk.text for part in browse.answer(rows.tx, turn_id)) if turn_id else None
    return Fate(message.platform_id, message.number, message.state, answer, why.account(rows, message))
