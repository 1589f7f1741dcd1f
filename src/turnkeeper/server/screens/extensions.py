"""Lists, installs and removes skills and MCP servers, and signs in to those."""

from collections.abc import Awaitable, Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from turnkeeper.core.errors import SetupError, StoreError
from turnkeeper.core.extensions import Extensions, SkillWanted
from turnkeeper.core.sign_in import SignInError, returned_address
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.http import Json, Problem, body, query
from turnkeeper.server.screens.shapes import Shape

Handler = Callable[[Extensions, Request], Awaitable[dict[str, Any]]]


class _OfAgent(Shape):
    agent: str = BUILTIN


class _Skill(_OfAgent):
    name: str


class _Source(_OfAgent):
    source: str
    names: tuple[str, ...] = ()

    @property
    def wanted(self) -> SkillWanted:
        if not self.source.strip():  # it would stand for the folder in which the gateway runs
            raise Problem(400, "Give the address of a skill, or its path.", "source")
        return SkillWanted(self.agent, self.source.strip(), self.names)


class _Agreed(_Source):
    checksums: tuple[str, ...]


class _Server(Shape):
    name: str  # never in a path, since a name in mcp.json may hold a slash


class _NewServer(_Server):
    target: str
    keys: str = ""


class _Returned(Shape):
    address: str


def routes(gateway: Gateway) -> list[Route]:
    def route(method: str, path: str, handler: Handler) -> Route:
        async def answer(request: Request) -> Response:
            try:
                return Json(await handler(await gateway.extensions(), request))
            except StoreError:
                raise
            except (SetupError, SignInError) as error:
                raise Problem(409, gateway.mask(str(error))) from None

        return Route(path, answer, methods=[method])

    async def skills(extensions: Extensions, request: Request) -> dict[str, Any]:
        return {"agents": gateway.builtin_agents, "skills": await extensions.skills(query(request, _OfAgent).agent)}

    async def finish_sign_in(_: Extensions, request: Request) -> dict[str, Any]:
        if not (address := returned_address((await body(request, _Returned)).address)):
            raise Problem(400, "That is not the address. Paste all of it, from http on.", "address")
        return {"said": f"You are signed in to {await gateway.finish_sign_in(address)}."}

    return [
        route("GET", "/ui/skills", skills),
        route("POST", "/ui/skills", _install_skills),
        route("POST", "/ui/skills/offer", _offer_skills),
        route("POST", "/ui/skills/remove", _remove_skill),
        route("GET", "/ui/servers", _servers),
        route("POST", "/ui/servers", _add_server),
        route("POST", "/ui/servers/remove", _remove_server),
        route("POST", "/ui/servers/start", _start_server),
        route("POST", "/ui/servers/sign-in", _sign_in),
        route("POST", "/ui/servers/finish-sign-in", finish_sign_in),
        route("POST", "/ui/servers/sign-out", _sign_out),
    ]


async def _offer_skills(extensions: Extensions, request: Request) -> dict[str, Any]:
    return {"offers": await extensions.offer_skills((await body(request, _Source)).wanted)}


async def _install_skills(extensions: Extensions, request: Request) -> dict[str, Any]:
    agreed = await body(request, _Agreed)
    return {"said": await extensions.install_skills(agreed.wanted, agreed.checksums)}


async def _remove_skill(extensions: Extensions, request: Request) -> dict[str, Any]:
    skill = await body(request, _Skill)
    return {"said": await extensions.remove_skill(skill.agent, skill.name)}


async def _servers(extensions: Extensions, _: Request) -> dict[str, Any]:
    return {"servers": await extensions.servers()}


async def _add_server(extensions: Extensions, request: Request) -> dict[str, Any]:
    new = await body(request, _NewServer)
    return {"said": await extensions.add_server(new.name.strip(), new.target, new.keys)}


async def _remove_server(extensions: Extensions, request: Request) -> dict[str, Any]:
    return {"said": await extensions.remove_server((await body(request, _Server)).name)}


async def _start_server(extensions: Extensions, request: Request) -> dict[str, Any]:
    return {"said": await extensions.start_server((await body(request, _Server)).name)}


async def _sign_in(extensions: Extensions, request: Request) -> dict[str, Any]:
    return {"link": await extensions.sign_in_link((await body(request, _Server)).name)}


async def _sign_out(extensions: Extensions, request: Request) -> dict[str, Any]:
    return {"said": await extensions.sign_out((await body(request, _Server)).name)}
