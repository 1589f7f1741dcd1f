"""The page's own routes for conversations on any channel: lists, timelines, accounts and retries."""

from typing import Any

from pydantic import BaseModel, FiniteFloat
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.engine.gateway import Gateway
from turnkeeper.engine.views.status import Summary
from turnkeeper.server import zones
from turnkeeper.server.chats import status_at
from turnkeeper.server.http import Json, query
from turnkeeper.server.native import Number

LISTED = 50
UNFINISHED = 200


class _Filter(BaseModel):
    channel: str = ""
    before: FiniteFloat | None = None


class _OfConversation(BaseModel):
    id: Number


class _Earlier(_OfConversation):
    before: Number | None = None


class _OfMessage(_OfConversation):
    number: Number


class Overview:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.routes = [
            Route("/ui/overview", self._unfinished),
            Route("/ui/conversations", self._latest),
            Route("/ui/conversations/{id}/timeline", self._timeline),
            Route("/ui/conversations/{id}/why/{number}", self._why),
            Route("/ui/conversations/{id}/retry", self._retry, methods=["POST"]),
        ]

    async def _unfinished(self, _: Request) -> Response:
        overview = await self._gateway.overview(UNFINISHED)
        conversations = [_summary_at(summary, overview.now) for summary in overview.conversations]
        return Json({"channels": overview.channels, "conversations": conversations, "jobs": overview.jobs})

    async def _latest(self, request: Request) -> Response:
        wanted = query(request, _Filter)
        listing = await self._gateway.latest(LISTED, wanted.channel, wanted.before)
        conversations = [_summary_at(summary, listing.now) for summary in listing.conversations]
        return Json({"conversations": conversations, "more": listing.more})

    async def _timeline(self, request: Request) -> Response:
        wanted = query(request, _Earlier)
        timeline = await self._gateway.timeline(wanted.id, wanted.before)
        return Json(vars(timeline) | {"conversation": _summary_at(timeline.conversation, timeline.now)})

    async def _why(self, request: Request) -> Response:
        wanted = query(request, _OfMessage)
        told = await self._gateway.account(wanted.id, wanted.number, zones.of_browser(request))
        return Json({"text": told.account})

    async def _retry(self, request: Request) -> Response:
        wanted = query(request, _OfConversation)
        return Json({"said": await self._gateway.retry(wanted.id)})


def _summary_at(summary: Summary, now: float) -> dict[str, Any]:
    return vars(summary) | {"status": status_at(summary.status, now)}
