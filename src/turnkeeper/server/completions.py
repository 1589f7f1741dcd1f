"""Serves OpenAI's Chat Completions. A request is a message, and its response is what the conversation says next."""

import asyncio
import base64
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field, PlainValidator, TypeAdapter
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.channels.web import Web
from turnkeeper.core import limits
from turnkeeper.core.channel import Attachment, Content, HistoryLine, Incoming
from turnkeeper.core.text import as_json
from turnkeeper.engine.gateway import Exchange, Gateway, KeyReused
from turnkeeper.server import sse
from turnkeeper.server.http import CLIENT_LEFT, Json, Problem, body, error_body, memory_for
from turnkeeper.server.native import FILES, TEXT_CHARS
from turnkeeper.server.reply import Reply

MODEL = "turnkeeper"
LINES = 5000  # of a client's history
PLAIN_USER_CHARS = 128

_SYSTEM = ("system", "developer")


class Image(BaseModel):
    url: str


class Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str = ""
    image_url: Image | None = None


_PARTS = TypeAdapter(list[Part])


def _content(given: Any) -> str | list[Part]:
    """Validates a message's content. A plain union would report a fault in a part as "should be a valid string"."""
    if isinstance(given, str):
        return given
    return "" if given is None else _PARTS.validate_python(given)


class Line(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[str | list[Part], PlainValidator(_content, json_schema_input_type=str | list[Part] | None)] = ""

    @property
    def parts(self) -> list[Part]:
        return [Part(type="text", text=self.content)] if isinstance(self.content, str) else self.content

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part.text for part in self.content if part.text)

    @property
    def images(self) -> list[str]:
        return [part.image_url.url for part in self.parts if part.image_url]

    @property
    def gist(self) -> HistoryLine:
        """Returns the line as it is compared with earlier requests' lines, with a digest in place of each image."""
        if isinstance(self.content, str):
            return HistoryLine(self.role == "user", self.content)
        images = "".join(f"\n[Image {sha256(url.encode()).hexdigest()[:12]}]" for url in self.images)
        return HistoryLine(self.role == "user", self.text + images)

    @property
    def is_empty(self) -> bool:
        return not (self.text.strip() or self.images)


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class Completion(BaseModel):
    """Other fields are ignored: the agent has its own model, settings and tools."""

    messages: list[Line] = Field(min_length=1, max_length=LINES)
    stream: bool | None = False
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = 1
    user: str | None = Field(None, description="Each has their own notes and history")
    safety_identifier: str | None = Field(None, description="OpenAI's newer name for user")


@dataclass(frozen=True)
class _Talk:
    lines: list[Line]  # the user's and the assistant's; the last is the message to answer
    instructions: str  # the text of the system messages


@dataclass(frozen=True)
class _Picture:
    attachment: Attachment
    data: bytes


class Completions:
    def __init__(self, gateway: Gateway, api: Web) -> None:
        self._gateway = gateway
        self._api = api
        self.routes = [Route("/v1/models", _models), Route("/v1/chat/completions", self._complete, methods=["POST"])]

    async def _complete(self, request: Request) -> Response:
        async with memory_for(request):
            responder = await self._submit(request)
        return await responder.respond(request)

    async def _submit(self, request: Request) -> "_Responder":
        """Stores the request's message. What it returns holds no pictures, since the answer may take long."""
        wanted = await body(request, Completion)
        talk = _talk(wanted.messages)
        last = talk.lines[-1]
        if len(last.text) > TEXT_CHARS or len(last.images) > FILES:
            raise Problem(413, f"messages: one takes {TEXT_CHARS:,} characters and {FILES} images at most", "messages")
        pictures = [_picture(url) for url in last.images]
        content = Content(last.text, tuple(picture.attachment for picture in pictures))
        user = wanted.user or wanted.safety_identifier or ""
        # The chat's name is used only if the history leads to no conversation, and the gateway sets the message's id.
        incoming = self._api.incoming(uuid4().hex, "", content, self._gateway.now())
        if user:
            incoming = replace(incoming, sender_id=_sender_id(user))
        try:
            exchange = await self._gateway.open_exchange(
                incoming,
                [picture.data for picture in pictures],
                [line.gist for line in talk.lines],
                user=user,
                instructions=talk.instructions,
                key=request.headers.get("idempotency-key", ""),
            )
        except KeyReused:
            raise Problem(422, "That Idempotency-Key was used for another request.", "Idempotency-Key") from None
        return _Responder(self._gateway, self._api, exchange, incoming.sender_id, wanted)


class _Responder:
    """Makes the response to one request. Without an idempotency key, a client that leaves stops its turn."""

    def __init__(self, gateway: Gateway, api: Web, exchange: Exchange, sender_id: str, wanted: Completion) -> None:
        self._gateway = gateway
        self._api = api
        self._exchange = exchange
        self._sender_id = sender_id
        self._streamed = bool(wanted.stream)
        self._streams_usage = bool(wanted.stream_options and wanted.stream_options.include_usage)
        self._reply = Reply(exchange.message, exchange.cursor, streamed=self._streamed)
        self._usage: dict[str, int] = {}

    async def respond(self, request: Request) -> Response:
        pieces = self._pieces()
        # The status waits for the first words, or for a while, so that a quick failure is an HTTP error.
        clock = asyncio.get_running_loop().time
        deadline = clock() + sse.KEEP_ALIVE_S
        async for piece in pieces:
            if await request.is_disconnected():
                await pieces.aclose()
                return Response(status_code=CLIENT_LEFT)
            if self._streamed and (piece or clock() > deadline):
                break
            if self._reply.awaits_jobs and not self._reply.done and clock() > deadline:
                return sse.PaddedJson(self._whole_at_last(pieces))  # a job can outlast any client's patience
        if self._reply.done and self._reply.failure:
            await pieces.aclose()
            raise self._reply.failure
        if self._streamed:
            return sse.Stream(self._frames(pieces))
        return Json(self._whole())

    def _whole(self) -> dict[str, Any]:
        choice = {"index": 0, "message": {"role": "assistant", "content": self._reply.text}, "finish_reason": "stop"}
        return self._envelope("chat.completion", [choice], usage=self._usage)

    async def _whole_at_last(self, pieces: AsyncGenerator[str, None]) -> AsyncGenerator[str, None]:
        async with aclosing(pieces):
            async for _ in pieces:
                yield ""
        if self._reply.failure:
            yield as_json(error_body(self._reply.failure))
            raise sse.CutOff  # the status was 200, so OpenAI's clients would take that for an answer
        yield as_json(self._whole())

    async def _pieces(self) -> AsyncGenerator[str, None]:
        """Yields what each batch of events adds to the reply, which may be nothing."""
        gateway = self._gateway
        exchange = self._exchange
        reply = self._reply
        try:
            async with aclosing(gateway.follow(self._api, exchange.address, reply.cursor)) as batches:
                async for batch in batches:
                    piece = reply.advance(batch)
                    if reply.done:
                        await self._close()
                    yield piece
                    if reply.done:
                        return
        finally:
            # At a shutdown the turn is left for the next start, where the same request again can join it.
            if not (reply.done or exchange.has_key or gateway.stopping.is_set()):
                await gateway.abandon_exchange(exchange, reply.text, reply.cursor, self._stop_command())
        advice = "The gateway is restarting. Send the same request again for its answer."
        reply.done = True
        reply.failure = Problem(503, advice, code="restarting")

    async def _close(self) -> None:
        reply = self._reply
        tokens = await self._gateway.close_exchange(self._exchange, reply.text, reply.cursor, whole=not reply.failure)
        self._usage = {
            "prompt_tokens": tokens.read,
            "completion_tokens": tokens.written,
            "total_tokens": tokens.read + tokens.written,
        }

    def _stop_command(self) -> Incoming:
        stop = self._api.incoming(self._exchange.address.chat, uuid4().hex, Content("/stop"), self._gateway.now())
        return replace(stop, sender_id=self._sender_id)

    async def _frames(self, pieces: AsyncGenerator[str, None]) -> AsyncGenerator[str, None]:
        async with aclosing(pieces):
            yield self._chunk({"role": "assistant", "content": self._reply.text})
            async for piece in pieces:
                yield self._chunk({"content": piece}) if piece else ""
        if self._reply.failure:
            yield sse.frame(error_body(self._reply.failure))
            return
        yield self._chunk({}, finish_reason="stop")
        if self._streams_usage:
            yield sse.frame(self._envelope("chat.completion.chunk", [], usage=self._usage))
        yield "data: [DONE]\n\n"

    def _chunk(self, delta: dict[str, str], finish_reason: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return sse.frame(self._envelope("chat.completion.chunk", [choice]))

    def _envelope(self, kind: str, choices: list[Any], **more: Any) -> dict[str, Any]:
        return {
            "id": f"chatcmpl-{self._exchange.conversation_id}-{self._exchange.message}",
            "object": kind,
            "created": int(self._exchange.at),
            "model": MODEL,
            "choices": choices,
            **more,
        }


def _talk(messages: Sequence[Line]) -> _Talk:
    """Parts a request's messages into the history and the instructions, or refuses it if there is nothing to answer."""
    end = max((count for count, line in enumerate(messages, 1) if line.role not in _SYSTEM), default=0)
    last = messages[end - 1] if end else None  # apart from system messages
    trailing = Line(role="user", content=[part for line in messages[end:] for part in line.parts])
    if (last is None or last.role == "assistant") and not trailing.is_empty:
        # With no message of the user's to answer, as when a client says "Continue", the closing system messages are it.
        messages = [*messages[:end], trailing]
    elif last is None or last.role != "user" or last.is_empty:
        fault = "messages: the last one, apart from system messages, must be the user's, and not empty"
        raise Problem(400, fault, "messages")
    return _Talk(
        lines=[line for line in messages if line.role in ("user", "assistant") and not line.is_empty],
        instructions="\n\n".join(line.text for line in messages if line.role in _SYSTEM),
    )


def _sender_id(user: str) -> str:
    """Returns the id by which we know a client's user. A name that could not be typed is known by its digest."""
    plain = len(user) <= PLAIN_USER_CHARS and user.isprintable() and user == user.strip()
    return f"user:{user}" if plain else f"user-sha256:{sha256(user.encode()).hexdigest()}"


async def _models(_: Request) -> Response:
    return Json({"object": "list", "data": [{"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}]})


def _picture(url: str) -> _Picture:
    found = re.match(r"data:(?P<type>image/(?P<subtype>[\w.+-]{1,30}));base64,", url)
    try:
        data = base64.b64decode(url[found.end() :], validate=True) if found else b""
    except ValueError:
        data = b""
    if not (found and data):
        raise Problem(400, "messages: an image must be a data: URL in base64; no address is fetched", "messages")
    if len(data) > limits.ATTACHMENT_BYTES:
        raise Problem(413, f"messages: an image is over {limits.ATTACHMENT_BYTES >> 20} MB", "messages")
    return _Picture(Attachment("", f"image.{found['subtype']}", found["type"], len(data)), data)
