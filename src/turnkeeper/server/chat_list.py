"""The page's own routes for its list of chats: the rows, search, titles, pins, read marks and deletion."""

from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.channels.web import Web
from turnkeeper.core.channel import Address
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.http import Json, body, query
from turnkeeper.server.native import Name, Number

LISTED = 50
TITLE_CHARS = 200
QUERY_CHARS = 200


class _Wanted(BaseModel):
    limit: Number = LISTED
    opened: Name | None = None


class _Search(BaseModel):
    q: str = Field(max_length=QUERY_CHARS)


class _OfChat(BaseModel):
    name: Name


class _Arrangement(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str | None = Field(None, max_length=TITLE_CHARS)
    pinned: bool | None = None


class _Seen(BaseModel):
    through: Number


class ChatListRoutes:
    def __init__(self, gateway: Gateway, web: Web) -> None:
        self._list = gateway.chat_list
        self._web = web
        self.routes = [
            Route("/ui/list", self._rows),
            Route("/ui/list/search", self._search),
            Route("/ui/list/unread", self._count_unread),
            Route("/ui/list/read", self._mark_all_read, methods=["POST"]),
            Route("/ui/chats/{name}", self._arrange, methods=["PATCH"]),
            Route("/ui/chats/{name}", self._delete, methods=["DELETE"]),
            Route("/ui/chats/{name}/at-stake", self._at_stake),
            Route("/ui/chats/{name}/read", self._mark_read, methods=["POST"]),
        ]

    def _address(self, request: Request) -> Address:
        return self._web.address(query(request, _OfChat).name)

    async def _rows(self, request: Request) -> Response:
        wanted = query(request, _Wanted)
        return Json(await self._list.rows(wanted.limit, self._web.address(wanted.opened) if wanted.opened else None))

    async def _search(self, request: Request) -> Response:
        return Json(await self._list.search(query(request, _Search).q))

    async def _count_unread(self, _: Request) -> Response:
        return Json({"unread": await self._list.count_unread()})

    async def _mark_all_read(self, _: Request) -> Response:
        await self._list.mark_all_read()
        return Json({})

    async def _arrange(self, request: Request) -> Response:
        wanted = await body(request, _Arrangement)
        title = wanted.title and " ".join(wanted.title.split())
        await self._list.arrange(self._address(request), title=title, pinned=wanted.pinned)
        return Json({})

    async def _at_stake(self, request: Request) -> Response:
        return Json(await self._list.at_stake(self._address(request)))

    async def _delete(self, request: Request) -> Response:
        await self._list.delete(self._address(request))
        return Json({}, 202)

    async def _mark_read(self, request: Request) -> Response:
        seen = await body(request, _Seen)
        await self._list.mark_read(self._address(request), seen.through)
        return Json({})
