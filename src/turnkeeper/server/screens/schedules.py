"""Lists, makes and changes the schedules of every chat."""

from typing import Literal

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.channels.web import Web
from turnkeeper.core.shell import CommandLine
from turnkeeper.core.tool_effects import CreateSchedule
from turnkeeper.engine.gateway import Gateway, ScheduleEdit
from turnkeeper.server import zones
from turnkeeper.server.http import Json, body, query
from turnkeeper.server.native import Number
from turnkeeper.server.screens.shapes import Shape, number


class _Edit(Shape):
    when: str = ""
    text: str = ""
    check: CommandLine | None = None


class _New(_Edit):
    conversation: Number
    reminder: bool
    agent: str = ""  # empty is the chat's


class _Action(Shape):
    id: Number
    action: Literal["pause", "resume", "run"]


def routes(gateway: Gateway, web: Web) -> list[Route]:
    schedules = gateway.schedules

    async def listed(_: Request) -> Response:
        return Json({"schedules": await schedules.all()})

    async def choices(_: Request) -> Response:
        return Json(await schedules.choices())

    async def add(request: Request) -> Response:
        new = await body(request, _New)
        wanted = CreateSchedule(new.when, new.text, new.reminder, new.check)
        zone = await zones.of_person(request, gateway, web)
        return Json({"said": await schedules.add(new.conversation, wanted, new.agent, zone)})

    async def edit(request: Request) -> Response:
        given = await body(request, _Edit)
        wanted = ScheduleEdit(given.when, given.text, given.check)
        zone = await zones.of_person(request, gateway, web)
        return Json({"said": await schedules.edit(number(request), wanted, zone)})

    async def act(request: Request) -> Response:
        wanted = query(request, _Action)
        if wanted.action == "run":
            return Json({"said": await schedules.run_now(wanted.id)})
        return Json({"said": await schedules.change(wanted.id, wanted.action)})

    async def remove(request: Request) -> Response:
        return Json({"said": await schedules.change(number(request), "remove")})

    return [
        Route("/ui/schedules", listed),
        Route("/ui/schedules", add, methods=["POST"]),
        Route("/ui/schedules/choices", choices),
        Route("/ui/schedules/{id}", edit, methods=["PATCH"]),
        Route("/ui/schedules/{id}", remove, methods=["DELETE"]),
        Route("/ui/schedules/{id}/{action}", act, methods=["POST"]),
    ]
