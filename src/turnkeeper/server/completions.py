"""OpenAI's Chat Completions. A request is a message, and its response is what the conversation says next."""

import asyncio
import base64
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from hashlib import sha256
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import BaseModel, BeforeValidator, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.channels.web import Web
from turnkeeper.core import limits, record
from turnkeeper.core.channel import Attachment, Content
from turnkeeper.core.context import View
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.inbound import admission, histories
from turnkeeper.engine.runtime.node import Node
from turnkeeper.server import feed, sse
from turnkeeper.server.http import Json, Problem, body, error_body, memory_for
from turnkeeper.server.native import FILES, TEXT_CHARS
from turnkeeper.server.reply import Reply
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import conversations, records

MODEL = "turnkeeper"
LINES = 2000  # of a client's history
PLAIN_USER_CHARS = 128

_SYSTEM = ("system", "developer")


class Image(BaseModel):
    url: str


class Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str = ""
    image_url: Image | None = None


def _as_parts(content: Any) -> Any:
    return [{"type": "text", "text": content or ""}] if content is None or isinstance(content, str) else content


class Line(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[list[Part], BeforeValidator(_as_parts, json_schema_input_type=str | list[Part] | None)] = []

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content if part.text)

    @property
    def images(self) -> list[str]:
        return [part.image_url.url for part in self.content if part.image_url]

    @property
    def gist(self) -> histories.Line:
        images = "".join(f"\n[Image {sha256(url.encode()).hexdigest()[:12]}]" for url in self.images)
        return self.role == "user", self.text + images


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


class Completions:
    def __init__(self, node: Node, api: Web) -> None:
        self._node, self._api = node, api
        self.routes = [Route("/v1/models", _models), Route("/v1/chat/completions", self._complete, methods=["POST"])]

    async def _complete(self, request: Request) -> Response:
        async with memory_for(request):
            exchange, wanted = await self._admit(request)
        pieces = exchange.pieces()
        # The status waits for the first words, or for a while, so that a quick failure is an HTTP error.
        clock = asyncio.get_running_loop().time
        deadline = clock() + sse.KEEP_ALIVE_S
        async for piece in pieces:
            if await request.is_disconnected():
                await pieces.aclose()
                return Response(status_code=499)
            if wanted.stream and (piece or clock() > deadline):
                break
        if failure := exchange.reply.failure if exchange.reply.done else None:
            await pieces.aclose()
            raise failure
        if wanted.stream:
            return sse.Stream(
                exchange.frames(pieces, bool(wanted.stream_options and wanted.stream_options.include_usage))
            )
        message = {"role": "assistant", "content": exchange.reply.text}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return Json(exchange.envelope("chat.completion", [choice], usage=exchange.usage))

    async def _admit(self, request: Request) -> tuple["_Exchange", Completion]:
        """Stores the request's message. What it returns holds no pictures, since the answer may take long."""
        wanted = await body(request, Completion)
        ask = self._ask(wanted, request.headers.get("idempotency-key", ""))
        try:
            chat, ticket = await self._node.commit(partial(histories.submit, self._node, ask))
        except histories.KeyReused:
            raise Problem(422, "That Idempotency-Key was used for another request.", "Idempotency-Key") from None
        assert chat
        exchange = _Exchange(self._node, self._api, chat, ask, ticket, streamed=bool(wanted.stream))
        return exchange, wanted.model_copy(update={"messages": []})

    def _ask(self, wanted: Completion, key: str) -> histories.Ask:
        talk, instructions = _talk_and_instructions(wanted.messages)
        last, lines, user = talk[-1], [line.gist for line in talk], wanted.user or wanted.safety_identifier or ""
        if len(last.text) > TEXT_CHARS or len(last.images) > FILES:
            raise Problem(413, f"messages: one takes {TEXT_CHARS:,} characters and {FILES} images at most", "messages")
        images = [_image(url) for url in last.images]
        content = Content(last.text, tuple(attachment for attachment, _ in images))
        incoming = self._api.incoming(uuid4().hex, "", content, self._node.now())
        return histories.Ask(
            replace(incoming, sender_id=_sender_id(user)) if user else incoming,
            [data for _, data in images],
            lines[:-1],
            histories.digests(user, lines),
            instructions,
            key,
        )


class _Exchange:
    """One request and its response. Without an idempotency key, a client that leaves stops its turn."""

    def __init__(
        self,
        node: Node,
        api: Web,
        chat: ConversationTx,
        ask: histories.Ask,
        ticket: histories.Ticket,
        *,
        streamed: bool,
    ) -> None:
        self._node, self._api, self._address, self._patient = node, api, chat.conversation.address, bool(ask.key)
        self._id, self._created = f"chatcmpl-{chat.id}-{ticket.message}", int(chat.now)
        self._ticket, self._sender_id = ticket, ask.incoming.sender_id
        self.reply = Reply(ticket.message, ticket.event, streamed=streamed)
        self.usage: dict[str, int] = {}

    async def pieces(self) -> AsyncGenerator[str, None]:
        reply = self.reply
        try:
            async with aclosing(feed.follow(self._node, self._api, self._address, reply.cursor)) as batches:
                async for batch in batches:
                    piece = reply.advance(batch)
                    if reply.done:
                        _, self.usage = await self._node.commit(self._conclude)
                    yield piece
                    if reply.done:
                        return
        finally:
            # At a shutdown the turn is left for the next start, where the same request again can join it.
            if not (reply.done or self._patient or self._node.stopping.is_set()):
                await self._node.commit(self._stop)
        advice = "The gateway is restarting. Send the same request again for its answer."
        reply.done, reply.failure = True, Problem(503, advice, code="restarting")

    async def frames(self, pieces: AsyncGenerator[str, None], with_usage: bool) -> AsyncGenerator[str, None]:
        def chunk(delta: dict[str, str], finish: str | None = None) -> str:
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            return sse.frame(self.envelope("chat.completion.chunk", [choice]))

        async with aclosing(pieces):
            yield chunk({"role": "assistant", "content": self.reply.text})
            async for piece in pieces:
                yield piece and chunk({"content": piece})
        if self.reply.failure:
            yield sse.frame(error_body(self.reply.failure))
            return
        yield chunk({}, "stop")
        if with_usage:
            yield sse.frame(self.envelope("chat.completion.chunk", [], usage=self.usage))
        yield "data: [DONE]\n\n"

    def envelope(self, kind: str, choices: list[Any], **more: Any) -> dict[str, Any]:
        return {"id": self._id, "object": kind, "created": self._created, "model": MODEL, "choices": choices, **more}

    def _conclude(self, tx: Transaction) -> tuple[None, dict[str, int]]:
        chat = self._node.open(tx, conversations.find_or_add(tx, self._address))
        reply = self.reply
        message = histories.conclude(chat, self._ticket, reply.text, reply.cursor, whole=not reply.failure)
        if not self._patient:
            chat.conversation.parked_until = None
        read = written = 0
        for entry in records.read(chat.tx, chat.rows.session, View(through=message.entry)) if message.entry else ():
            if isinstance(entry.body, record.UserEntry):
                break
            if isinstance(entry.body, record.Response):
                read, written = read + entry.body.usage.read, written + entry.body.usage.written
        return None, {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}

    def _stop(self, tx: Transaction) -> tuple[ConversationTx | None, None]:
        chat = self._node.open(tx, conversations.find_or_add(tx, self._address))
        histories.conclude(chat, self._ticket, self.reply.text, self.reply.cursor, whole=False)
        stop = self._api.incoming(self._address.chat, uuid4().hex, Content("/stop"), self._node.now())
        return admission.admit(self._node, tx, replace(stop, sender_id=self._sender_id)), None


def _talk_and_instructions(messages: Sequence[Line]) -> tuple[list[Line], str]:
    """Returns the history with the message to answer last, and the text of the system messages."""
    end = max((index for index, line in enumerate(messages, 1) if line.role not in _SYSTEM), default=0)
    trailing = Line(role="user", content=[part for line in messages[end:] for part in line.content])
    if (not end or messages[end - 1].role == "assistant") and trailing.gist[1].strip():
        # With no message of the user's to answer, as when a client says "Continue", those are the message.
        messages, end = [*messages[:end], trailing], end + 1
    talk = [line for line in messages if line.role in ("user", "assistant") and line.gist[1].strip()]
    if not talk or talk[-1] is not messages[end - 1] or talk[-1].role != "user":
        fault = "messages: the last one, apart from system messages, must be the user's, and not empty"
        raise Problem(400, fault, "messages")
    return talk, "\n\n".join(line.text for line in messages if line.role in _SYSTEM)


def _sender_id(user: str) -> str:
    """Returns the id by which we know a client's user. A name that could not be typed is known by its digest."""
    plain = len(user) <= PLAIN_USER_CHARS and user.isprintable() and user == user.strip()
    return f"user:{user}" if plain else f"user-sha256:{sha256(user.encode()).hexdigest()}"


async def _models(_: Request) -> Response:
    return Json({"object": "list", "data": [{"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}]})


def _image(url: str) -> tuple[Attachment, bytes]:
    found = re.match(r"data:(image/([\w.+-]{1,30}));base64,", url)
    try:
        data = base64.b64decode(url[found.end() :], validate=True) if found else b""
    except ValueError:
        data = b""
    if not (found and data):
        raise Problem(400, "messages: an image must be a data: URL in base64; no address is fetched", "messages")
    if len(data) > limits.ATTACHMENT_BYTES:
        raise Problem(413, f"messages: an image is over {limits.ATTACHMENT_BYTES >> 20} MB", "messages")
    return Attachment("", f"image.{found[2]}", found[1], len(data)), data
