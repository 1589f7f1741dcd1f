"""The page's own routes for a web chat: its history, its stream, its files, its tool calls and its branches."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from pydantic import BaseModel, Field, field_validator
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.channels.web import Web
from turnkeeper.core.channel import Address, Content
from turnkeeper.engine.gateway import CannotBranch, Gateway
from turnkeeper.engine.views.feed import Batch, Event, Post
from turnkeeper.engine.views.files import StoredFile
from turnkeeper.engine.views.status import Status
from turnkeeper.server import sse, zones
from turnkeeper.server.http import Json, Problem, body, query
from turnkeeper.server.native import TEXT_CHARS, Name, Number, OfMessage, Text, cursor

HISTORY = 60  # messages and posts at a time

_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # none can hold a script


class _Earlier(BaseModel):
    name: Name
    before: Number | None = None


class _OfFile(OfMessage):
    index: Number


class _Edit(BaseModel):
    text: str = Field(max_length=TEXT_CHARS, pattern=r"\S")


class _Branch(BaseModel):
    chat: Name  # the new chat's name, which the page chooses so that a repeated request makes no second one
    text: Text | None = None  # None sends the message again as it was

    @field_validator("text")
    @classmethod
    def _says_something(cls, text: str | None) -> str | None:
        if text is not None and not text.strip():
            raise ValueError("the new text is empty")
        return text


class _OfTurn(BaseModel):
    name: Name
    turn: Number


class Chats:
    def __init__(self, gateway: Gateway, web: Web) -> None:
        self._gateway = gateway
        self._web = web
        self.routes = [
            Route("/ui/chats/{name}", self._history),
            Route("/ui/chats/{name}/events", self._events),
            Route("/ui/chats/{name}/messages/{id}", self._amend, methods=["PATCH", "DELETE"]),
            Route("/ui/chats/{name}/messages/{id}/files/{index}", self._attached_file),
            Route("/ui/chats/{name}/messages/{id}/branch", self._branch, methods=["POST"]),
            Route("/ui/chats/{name}/turns/{turn}/calls", self._tool_calls),
            Route("/ui/posts/{id}/file", self._posted_file),
        ]

    async def _history(self, request: Request) -> Response:
        wanted = query(request, _Earlier)
        history = await self._gateway.history(self._web.address(wanted.name), wanted.before, HISTORY)
        return Json(
            {
                "id": history.id,
                "more": history.more,
                "cursor": history.cursor,
                "status": status_at(history.status, history.now),
                "events": await self._for_page(self._web.address(wanted.name), history.events),
            }
        )

    async def _events(self, request: Request) -> Response:
        wanted = cursor(request)
        return sse.Stream(self._frames(wanted.name, wanted.after))

    async def _frames(self, name: str, after: int) -> AsyncGenerator[str, None]:
        yield "retry: 1000\n\n"
        shown: Batch | None = None  # the last batch whose live posts and status were sent
        async with aclosing(self._gateway.follow(self._web, self._web.address(name), after)) as batches:
            async for batch in batches:
                events = await self._for_page(self._web.address(name), batch.events)
                frames = [sse.frame(event, number=event["number"]) for event in events]
                if not batch.more:  # or the live posts and the status would be ahead of the events
                    frames += await _changes(shown, batch)
                    shown = batch
                yield "".join(frames)

    async def _for_page(self, address: Address, events: Sequence[Event]) -> list[dict[str, Any]]:
        """Returns the events with their details, and with HTML in their posts."""
        details = await self._gateway.transcripts.details(address, events)
        return [event | {"details": details.get(event["number"])} for event in await _rendered(events)]

    async def _tool_calls(self, request: Request) -> Response:
        wanted = query(request, _OfTurn)
        return Json(await self._gateway.transcripts.tool_calls(self._web.address(wanted.name), wanted.turn))

    async def _branch(self, request: Request) -> Response:
        wanted, new = query(request, OfMessage), await body(request, _Branch)
        content = Content(zone=zones.of_browser(request))
        first = self._web.incoming(new.chat, f"branch-{new.chat}", content, self._gateway.now())
        await self._gateway.check_new_name(first.address)
        try:
            await self._gateway.transcripts.branch(self._web.address(wanted.name), wanted.id, first, new.text)
        except CannotBranch as error:
            raise Problem(409, str(error)) from None
        return Json({"chat": new.chat}, 202)

    async def _amend(self, request: Request) -> Response:
        wanted = query(request, OfMessage)
        if request.method == "DELETE":
            content = Content(deleted=True)
        else:
            edit = await body(request, _Edit)
            content = Content(edit.text)
        change = self._web.incoming(wanted.name, wanted.id, content, self._gateway.now(), revision=uuid4().hex)
        await self._gateway.amend(change)
        return Json({}, 202)

    async def _attached_file(self, request: Request) -> Response:
        wanted = query(request, _OfFile)
        return _download(await self._gateway.attached_file(self._web.address(wanted.name), wanted.id, wanted.index))

    async def _posted_file(self, request: Request) -> Response:
        return _download(await self._gateway.posted_file(request.path_params["id"]))


def status_at(status: Status, now: float) -> dict[str, Any]:
    """Returns a status with the gateway's time, since the browser's clock may differ."""
    return vars(status) | {"now": now}


async def _changes(shown: Batch | None, batch: Batch) -> list[str]:
    """Returns a frame for each live post, and for the status, where that differs from what was last shown."""
    changed = [post for post in batch.live.values() if shown is None or shown.live.get(post.id) != post]
    frames = [sse.frame(post, "live") for post in await _with_html(changed)]
    if shown is None or batch.status != shown.status:
        frames.append(sse.frame(status_at(batch.status, batch.now), "status"))
    return frames


def _download(file: StoredFile) -> Response:
    """Returns the file in a form that the browser will never run."""
    if file.data is None:
        raise Problem(410, "That file is no longer kept.")
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(file.name, safe='')}",
        "content-security-policy": "default-src 'none'; sandbox",
    }
    media_type = file.media_type if file.media_type in _PICTURES else "application/octet-stream"
    return Response(file.data, headers=headers, media_type=media_type)


async def _rendered(events: Sequence[Event]) -> list[dict[str, Any]]:
    """Returns the events, with HTML in their posts."""
    posts = {event.number: event.post for event in events if event.post}
    last_event = {post.id: number for number, post in posts.items()}
    for number, post in posts.items():
        if last_event[post.id] != number:  # a later post overwrites this preview, so its HTML would never be seen
            posts[number] = replace(post, markdown=False)
    rendered = dict(zip(posts, await _with_html(list(posts.values())), strict=True))
    return [vars(event) | {"post": rendered.get(event.number)} for event in events]


async def _with_html(posts: Sequence[Post]) -> list[dict[str, Any]]:
    def render() -> list[dict[str, Any]]:
        from turnkeeper.server import markdown  # only a gateway whose page is used pays for these libraries

        return [vars(post) | {"html": markdown.html(post.text) if post.markdown else None} for post in posts]

    return await asyncio.to_thread(render) if posts else []
