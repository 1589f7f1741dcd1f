"""Shows, adds, edits and deletes the agents' notes."""

from typing import Literal

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.gateway import Gateway
from turnkeeper.engine.views.notes import Owner
from turnkeeper.server.http import Json, body, query
from turnkeeper.server.native import Number
from turnkeeper.server.screens.shapes import Shape, number


class _Whose(Shape):
    agent: str = BUILTIN
    kind: Literal["person", "group"] = "person"
    owner: Number = 0


class _Text(Shape):
    text: str


class _New(_Whose, _Text):
    pass


def routes(gateway: Gateway) -> list[Route]:
    notes = gateway.notes

    async def listed(request: Request) -> Response:
        whose = query(request, _Whose)
        return Json(await notes.of(whose.agent, Owner(whose.kind, whose.owner) if whose.owner else None))

    async def add(request: Request) -> Response:
        new = await body(request, _New)
        await notes.add(new.agent, Owner(new.kind, new.owner), new.text)
        return Json({"said": "The note is added."})

    async def edit(request: Request) -> Response:
        await notes.edit(number(request), (await body(request, _Text)).text)
        return Json({"said": "The note is changed."})

    async def delete(request: Request) -> Response:
        await notes.delete(number(request))
        return Json({"said": "The note is deleted."})

    return [
        Route("/ui/notes", listed),
        Route("/ui/notes", add, methods=["POST"]),
        Route("/ui/notes/{id}", edit, methods=["PATCH"]),
        Route("/ui/notes/{id}", delete, methods=["DELETE"]),
    ]
