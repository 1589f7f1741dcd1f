"""The page's own routes for a web chat: its history, its stream, and changes to a waiting message."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.channels.web import Web
from turnkeeper.core.channel import Content
from turnkeeper.core.compose import attachments
from turnkeeper.engine.conversation.transaction import ConversationTx
from turnkeeper.engine.inbound import admission
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import status
from turnkeeper.server import feed, sse
from turnkeeper.server.http import Json, Problem, body, query
from turnkeeper.server.native import TEXT_CHARS, Name, Number, OfMessage, cursor, find
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import browse, conversations, stored_files
from turnkeeper.store.queries.conversations import ConversationRows

HISTORY = 60  # messages and posts at a time

_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # none can hold a script


class _Earlier(BaseModel):
    name: Name
    before: Number = 0


class _OfFile(OfMessage):
    index: Number


class _Edit(BaseModel):
    text: str = Field(max_length=TEXT_CHARS, pattern=r"\S")


class Chats:
    def __init__(self, node: Node, web: Web) -> None:
        self._node, self._web = node, web
        self.routes = [
            Route("/ui/chats/{name}", self._history),
            Route("/ui/chats/{name}/events", self._events),
            Route("/ui/chats/{name}/messages/{id}", self._amend, methods=["PATCH", "DELETE"]),
            Route("/ui/chats/{name}/messages/{id}/files/{index}", self._upload),
            Route("/ui/posts/{id}/file", self._posted_file),
        ]

    async def _history(self, request: Request) -> Response:
        wanted, node = query(request, _Earlier), self._node

        def read(tx: Transaction) -> tuple[dict[str, Any], list[feed.Event]]:
            conversation = conversations.find(tx, self._web.address(wanted.name))
            if conversation is None:
                return {
                    "id": None,
                    "more": False,
                    "cursor": 0,
                    "status": status.Status(mode=node.options.chats.default.mode),
                }, []
            rows, last = ConversationRows(tx, conversation, node.now()), conversation.last_event
            found = browse.events_before(tx, rows.id, wanted.before or last + 1, HISTORY + 1, talk=True)
            page = {"id": rows.id, "more": len(found) > HISTORY, "cursor": last}
            return page | {"status": status.of(rows, node.options.chats)}, feed.events(rows, found[-HISTORY:])

        page, events = await node.store.submit(read)
        return Json(page | {"status": vars(page["status"]) | {"now": node.now()}, "events": await _rendered(events)})

    async def _events(self, request: Request) -> Response:
        wanted = cursor(request)

        async def frames() -> AsyncGenerator[str, None]:
            yield "retry: 1000\n\n"
            before: feed.Batch | None = None
            address = self._web.address(wanted.name)
            async with aclosing(feed.follow(self._node, self._web, address, wanted.after)) as batches:
                async for batch in batches:
                    out = [sse.frame(event, number=event["number"]) for event in await _rendered(batch.events)]
                    if not batch.more:  # or they would be ahead of the events
                        fresh = [post for post in batch.live.values() if not before or before.live.get(post.id) != post]
                        out += [sse.frame(post, "live") for post in await _with_html(fresh)]
                        if not before or batch.status != before.status:
                            out.append(sse.frame(vars(batch.status) | {"now": batch.now}, "status"))
                        before = batch
                    yield "".join(out)

        return sse.Stream(frames())

    async def _amend(self, request: Request) -> Response:
        wanted, node = query(request, OfMessage), self._node
        content = Content(deleted=True) if request.method == "DELETE" else Content((await body(request, _Edit)).text)

        def operation(tx: Transaction) -> tuple[ConversationTx | None, None]:
            _, message = find(node, self._web, tx, wanted)
            if not message.untaken:
                raise Problem(409, f"That message is no longer waiting: it is {message.state}.")
            return admission.admit(
                node, tx, self._web.incoming(wanted.name, wanted.id, content, node.now(), uuid4().hex)
            ), None

        await node.commit(operation)
        return Json({}, 202)

    async def _upload(self, request: Request) -> Response:
        wanted = query(request, _OfFile)

        def read(tx: Transaction) -> Response:
            _, message = find(self._node, self._web, tx, wanted)
            for path, attachment in attachments(message)[wanted.index :][:1]:
                return _inert(stored_files.get(tx, path), attachment.name, attachment.media_type)
            raise Problem(404, "That message has no such file.", "index")

        return await self._node.store.submit(read)

    async def _posted_file(self, request: Request) -> Response:
        def read(tx: Transaction) -> Response:
            if delivery := browse.posted_file(tx, request.path_params["id"]):
                chunk = delivery.chunk
                return _inert(
                    stored_files.get(tx, chunk.blob) if chunk.blob else stored_files.of_chunk(tx, chunk), chunk.file, ""
                )
            raise Problem(404, "There is no such file.", "id")

        return await self._node.store.submit(read)


def _inert(data: bytes | None, name: str, media_type: str) -> Response:
    if data is None:
        raise Problem(410, "That file is no longer kept.")
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "content-security-policy": "default-src 'none'; sandbox",
    }
    return Response(
        data, headers=headers, media_type=media_type if media_type in _PICTURES else "application/octet-stream"
    )


async def _rendered(events: Sequence[feed.Event]) -> list[dict[str, Any]]:
    # A preview that a later post in the same batch overwrites is never seen.
    last = {event.post.id: event.number for event in events if event.post}
    posts = [
        replace(event.post, markdown=False) if last[event.post.id] != event.number else event.post
        for event in events
        if event.post
    ]
    shown = iter(await _with_html(posts))
    return [vars(event) | {"post": next(shown) if event.post else None} for event in events]


async def _with_html(posts: Sequence[feed.Post]) -> list[dict[str, Any]]:
    def render() -> list[dict[str, Any]]:
        from turnkeeper.server import markdown  # only a gateway whose page is used pays for these libraries

        return [vars(post) | {"html": markdown.html(post.text) if post.markdown else None} for post in posts]

    return await asyncio.to_thread(render) if posts else []
