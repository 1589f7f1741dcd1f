"""Decides requests to be let in, changes roles, and revokes what is always allowed."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.core.channel import Role
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.http import Json, body
from turnkeeper.server.screens.shapes import Shape, number


class _Role(Shape):
    role: Role


def routes(gateway: Gateway) -> list[Route]:
    people = gateway.people

    async def listed(_: Request) -> Response:
        return Json(await people.all())

    async def let_in(request: Request) -> Response:
        return Json({"said": await people.let_in(request.path_params["code"])})

    async def refuse(request: Request) -> Response:
        return Json({"said": await people.refuse(request.path_params["code"])})

    async def set_role(request: Request) -> Response:
        return Json({"said": await people.set_role(number(request), (await body(request, _Role)).role)})

    async def shut_out(request: Request) -> Response:
        return Json({"said": await people.shut_out(number(request))})

    async def revoke_rule(request: Request) -> Response:
        return Json({"said": await people.revoke_rule(number(request))})

    return [
        Route("/ui/people", listed),
        Route("/ui/people/{id}", set_role, methods=["PATCH"]),
        Route("/ui/people/{id}/shut-out", shut_out, methods=["POST"]),
        Route("/ui/pairings/{code}/let-in", let_in, methods=["POST"]),
        Route("/ui/pairings/{code}/refuse", refuse, methods=["POST"]),
        Route("/ui/allowed/{id}", revoke_rule, methods=["DELETE"]),
    ]
