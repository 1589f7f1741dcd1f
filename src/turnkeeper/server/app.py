"""Puts all the routes behind their guard, and runs uvicorn inside the engine's loop."""

import asyncio
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Match, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from turnkeeper.channels.web import Web
from turnkeeper.core import limits
from turnkeeper.core.channel_abilities import HasWebhook
from turnkeeper.core.errors import NoRoom, StoreError
from turnkeeper.engine.gateway import Conflict, Gateway, NotFound
from turnkeeper.server import assets, native, openapi, screens, sending, sign_ins, zones
from turnkeeper.server.browsers.notifications import Notifications
from turnkeeper.server.browsers.signing import Signing
from turnkeeper.server.chat_list import ChatListRoutes
from turnkeeper.server.chats import Chats
from turnkeeper.server.completions import Completions
from turnkeeper.server.guard import Guard
from turnkeeper.server.hooks.routes import Hooks
from turnkeeper.server.http import BODY_BYTES, CLIENT_LEFT, STORE_AWAY, Json, Problem, at_once, refusal
from turnkeeper.server.metrics import Metrics
from turnkeeper.server.monitoring import HEALTH, Monitoring
from turnkeeper.server.overview import Overview
from turnkeeper.server.picker import Picker

STORE_PATIENCE_S = 3
HOOK_BYTES = 2**20

# The response to each kind of exception that a route may raise.
_REFUSALS: dict[type[Exception], Callable[[Request, Any], Response]] = {
    HTTPException: lambda _, error: refusal(error),
    NotFound: lambda _, error: refusal(Problem(404, str(error), error.key)),
    Conflict: lambda _, error: refusal(Problem(409, str(error))),
    ClientDisconnect: lambda _, error: Response(status_code=CLIENT_LEFT),
    NoRoom: lambda _, error: refusal(Problem(507, f"A file was refused: {error}.", code="no_room")),
    StoreError: lambda _, error: refusal(STORE_AWAY),
    Exception: lambda _, error: refusal(Problem(500, "The gateway failed. Its log has the details.")),
}


@dataclass(frozen=True)
class PageExtras:
    """What the guided first run or the demo adds to the page."""

    routes: Sequence[BaseRoute] = ()
    state: Callable[[], Mapping[str, Any]] = dict  # returns more fields for /ui/state


def build(gateway: Gateway, web: Web, api: Web, guard: Guard, metrics: Metrics, extras: PageExtras) -> ASGIApp:
    """Returns the whole site. `web` is the channel of the page and the native API, and `api` that of OpenAI clients."""
    routes = [
        *Monitoring(gateway, metrics, STORE_PATIENCE_S).routes,
        *assets.ROUTES,
        Route("/ui/state", partial(_state, gateway, extras)),
        Route("/v1/openapi.json", at_once(lambda _: Json(openapi.document()))),
        *native.Native(gateway, web).routes,
        sending.route(gateway),
        zones.route(gateway, web),
        sign_ins.route(gateway.finish_sign_in),
        *Hooks(gateway).routes,
        *Completions(gateway, api).routes,
        *Chats(gateway, web).routes,
        *Picker(gateway, web).routes,
        *ChatListRoutes(gateway, web).routes,
        *Overview(gateway).routes,
        *screens.routes(gateway, web),
        _Webhooks(gateway),
        *Signing(gateway, guard.token).routes,
        *Notifications(gateway, guard.token).routes,
        *extras.routes,
    ]
    handlers: dict[Any, Any] = {kind: at_once(refuse) for kind, refuse in _REFUSALS.items()}
    return guard.around(
        Starlette(routes=routes, exception_handlers=handlers, max_body_size=BODY_BYTES), gateway.browsers
    )


def without_store(guard: Guard, metrics: Metrics) -> ASGIApp:
    """Returns the routes for while the database is away."""
    routes = [HEALTH, Route("/metrics", at_once(lambda _: metrics.report(store_up=False)))]
    return guard.around(Starlette(routes=routes, exception_handlers={404: at_once(lambda *_: refusal(STORE_AWAY))}))


async def _state(gateway: Gateway, extras: PageExtras, _: Request) -> Response:
    """Returns what the page needs to know when it loads."""
    return Json(
        {
            "now": gateway.now(),
            "commands": gateway.commands,
            "limits": {"file_bytes": limits.ATTACHMENT_BYTES, "files": native.FILES, "text_chars": native.TEXT_CHARS},
            "ready": gateway.is_ready,
            "model": gateway.model,
            "agent": gateway.agent,
            "demo": None,
            **extras.state(),
        }
    )


class _Webhooks(BaseRoute):
    """The routes to which chat platforms post their updates. They come and go with the bots in the settings."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        for route in map(_hook, self._gateway.webhooks):
            match, found = route.matches(scope)
            if match is not Match.NONE:
                return match, {**found, "webhook": route}
        return Match.NONE, {}

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        await scope["webhook"].handle(scope, receive, send)


def _hook(channel: HasWebhook) -> Route:
    async def receive(request: Request) -> Response:
        return Response(status_code=await channel.hook(request.headers, request.body))

    return Route(urlsplit(channel.hook_url).path, receive, methods=["POST"], max_body_size=HOOK_BYTES)


class _Server(uvicorn.Server):
    """Runs uvicorn without its signal handlers, since we have our own, and without its tick, so that it can idle."""

    until: asyncio.Event

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def main_loop(self) -> None:
        await self.until.wait()


async def serve(app: ASGIApp, listener: socket.socket, until: asyncio.Event) -> None:
    """Serves until that event is set. The listener stays open, for the next engine or the routes without a store."""
    config = uvicorn.Config(
        app, lifespan="off", ws="none", log_config=None, access_log=False, timeout_graceful_shutdown=3
    )
    server = _Server(config)
    server.until = until
    await server.serve([listener.dup()])
