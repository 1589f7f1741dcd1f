"""The native API: post a message, follow a conversation's events, read a message's fate."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Annotated, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.channels.web import Web
from turnkeeper.core import limits
from turnkeeper.core.channel import Address, Attachment, Content
from turnkeeper.engine.gateway import Gateway
from turnkeeper.engine.views.feed import Event
from turnkeeper.server import sse, zones
from turnkeeper.server.http import Json, Problem, body, memory_for, query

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

    @property
    def attachment(self) -> Attachment:
        return Attachment("", self.name, self.media_type or "application/octet-stream", len(self.data))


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
        return Content(self.text, tuple(file.attachment for file in self.files))


class InChat(BaseModel):
    name: Name
    after: Number = 0


class OfMessage(BaseModel):
    name: Name
    id: ClientId


@dataclass(frozen=True)
class Events:
    events: list[Event]
    more: bool


class Native:
    def __init__(self, gateway: Gateway, web: Web) -> None:
        self._gateway = gateway
        self._web = web
        self.routes = [
            Route("/v1/conversations/{name}/messages", self._post, methods=["POST"]),
            Route("/v1/conversations/{name}/messages/{id}", self._fate),
            Route("/v1/conversations/{name}/events", self._events),
        ]

    async def _post(self, request: Request) -> Response:
        async with memory_for(request):
            return await self._submit(request)

    async def _submit(self, request: Request) -> Response:
        name = query(request, InChat).name
        new = await body(request, NewMessage)
        await self._gateway.check_new_name(self._web.address(name))
        content = replace(new.content, zone=zones.of_browser(request))
        incoming = self._web.incoming(name, new.id, content, self._gateway.now())
        submitted = await self._gateway.submit(incoming, [file.data for file in new.files])
        return Json(submitted.fate, 202 if submitted.is_new else 200)

    async def _fate(self, request: Request) -> Response:
        wanted = query(request, OfMessage)
        return Json(await self._gateway.fate(self._web.address(wanted.name), wanted.id))

    async def _events(self, request: Request) -> Response:
        wanted = cursor(request)
        address = self._web.address(wanted.name)
        await self._gateway.check_new_name(address)
        if "text/event-stream" in request.headers.get("accept", ""):
            return sse.Stream(self._frames(address, wanted.after))
        batch = await self._gateway.events(address, wanted.after)
        return Json(Events(batch.events, batch.more))

    async def _frames(self, address: Address, after: int) -> AsyncGenerator[str, None]:
        async with aclosing(self._gateway.follow(self._web, address, after)) as batches:
            async for batch in batches:
                yield "".join(sse.frame(event, number=event.number) for event in batch.events)


def cursor(request: Request) -> InChat:
    """Returns the chat, and the event after which to read it. A browser that reconnects gives that in a header."""
    if seen := request.headers.get("last-event-id"):
        return query(request, InChat, after=seen)
    return query(request, InChat)
