"""The routes of the page's picker, which shows and sets a web chat's agent, model and effort."""

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.channels.web import Web
from turnkeeper.core.channel import Address
from turnkeeper.core.commands import Pickable
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.http import Json, body, query
from turnkeeper.server.native import Name


class _Chat(BaseModel):
    name: Name


class _Choice(BaseModel):
    what: Pickable
    value: str = Field(max_length=300, pattern=r"^[^\x00-\x1f]+$")


class Picker:
    def __init__(self, gateway: Gateway, web: Web) -> None:
        self._gateway = gateway
        self._web = web
        self.routes = [
            Route("/ui/chats/{name}/choices", self._show),
            Route("/ui/chats/{name}/choices", self._choose, methods=["POST"]),
            Route("/ui/chats/{name}/models", self._models),
            Route("/ui/chats/{name}/models/doubt", self._doubt),
        ]

    def _address(self, request: Request) -> Address:
        return self._web.address(query(request, _Chat).name)

    async def _show(self, request: Request) -> Response:
        return Json(await self._gateway.choices(self._address(request)))

    async def _choose(self, request: Request) -> Response:
        address, choice = self._address(request), await body(request, _Choice)
        said = await self._gateway.choose(address, choice.what, choice.value)
        return Json({"said": said, "choices": await self._gateway.choices(address)})

    async def _models(self, request: Request) -> Response:
        return Json(await self._gateway.available_models(self._address(request)))

    async def _doubt(self, request: Request) -> Response:
        return Json({"doubt": await self._gateway.doubt_about_model(self._address(request))})
