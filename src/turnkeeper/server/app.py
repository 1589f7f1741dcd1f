"""All the routes behind their guard, and uvicorn inside the engine's loop."""

import asyncio
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp

from turnkeeper.channels.web import Web
from turnkeeper.core import limits
from turnkeeper.core.channel import HasWebhook
from turnkeeper.core.errors import NoRoom, StoreError
from turnkeeper.core.turn_agent import BUILTIN
from turnkeeper.engine.commands.registry import MENU
from turnkeeper.engine.runtime.node import Node
from turnkeeper.server import assets, native, openapi
from turnkeeper.server.chats import Chats
from turnkeeper.server.completions import Completions
from turnkeeper.server.guard import Guard
from turnkeeper.server.http import BODY_BYTES, Json, Problem, at_once, refusal
from turnkeeper.server.metrics import Metrics
from turnkeeper.server.overview import Overview
from turnkeeper.store.db.transaction import Transaction
from turnkeeper.store.queries import accounts, browse, link_codes

T = TypeVar("T")

STORE_PATIENCE_S = 3
HOOK_BYTES = 2**20

_HEALTH = Route("/healthz", at_once(lambda _: PlainTextResponse("ok\n")))
_AWAY = Problem(503, "The store cannot be reached just now. Try again, with the same id or key.", code="store_away")


def build(
    node: Node,
    web: Web,
    api: Web,
    guard: Guard,
    metrics: Metrics,
    routes: Sequence[BaseRoute] = (),
    facts: Callable[[], Mapping[str, Any]] = dict,
) -> ASGIApp:
    """`routes` and `facts` are what the first run or the demo adds to the page."""
    started, options = node.now(), node.options

    async def state(_: Request) -> Response:
        bounds = {"file_bytes": limits.ATTACHMENT_BYTES, "files": native.FILES, "text_chars": native.TEXT_CHARS}
        ready = bool(options.model) or options.agent != BUILTIN
        chosen = {"ready": ready, "model": options.model, "agent": options.agent}
        return Json(
            {
                "now": node.now(),
                "started": started,
                "commands": MENU,
                "limits": bounds,
                **chosen,
                "demo": None,
                **facts(),
            }
        )

    health = _Probe(node, lambda _: True)
    gauges = _Probe(node, lambda tx: (browse.backlog(tx), accounts.faults(tx)))

    async def ready(_: Request) -> Response:
        if not await health.answer():
            return PlainTextResponse("the store cannot be written\n", 503)
        return PlainTextResponse("stopping\n", 503) if node.stopping.is_set() else PlainTextResponse("ok\n")

    async def report(_: Request) -> Response:
        if found := await gauges.answer():
            backlog, faults = found
            failing = {(poller.channel, poller.account) for poller in faults}
            metrics.set_gauges(backlog, {key[0]: key not in failing for key in node.channels}, node.now())
        return metrics.report(store_up=found is not None)

    everything = [
        _HEALTH,
        Route("/readyz", ready),
        Route("/metrics", report),
        *assets.ROUTES,
        Route("/ui/state", state),
        Route("/v1/openapi.json", at_once(lambda _: Json(openapi.document()))),
        *guard.routes(lambda code: node.store.submit(lambda tx: link_codes.redeem(tx, code, node.now()))),
        *native.Native(node, web).routes,
        *Completions(node, api).routes,
        *Chats(node, web).routes,
        *Overview(node).routes,
        *(_hook(channel) for channel in node.channels.values() if isinstance(channel, HasWebhook) and channel.hook_url),
        *routes,
    ]
    handlers: dict[Any, Any] = {
        HTTPException: lambda _, error: refusal(error),
        ClientDisconnect: lambda *_: Response(status_code=499),
        NoRoom: lambda _, error: refusal(Problem(507, f"A file was refused: {error}.", code="no_room")),
        StoreError: lambda *_: refusal(_AWAY),
        Exception: lambda *_: refusal(Problem(500, "The gateway failed. Its log has the details.")),
    }
    return guard.around(
        Starlette(
            routes=everything,
            exception_handlers={kind: at_once(one) for kind, one in handlers.items()},
            max_body_size=BODY_BYTES,
        )
    )


def without_store(guard: Guard, metrics: Metrics) -> ASGIApp:
    """Returns the routes for while the database is away."""
    routes = [_HEALTH, Route("/metrics", at_once(lambda _: metrics.report(store_up=False)))]
    return guard.around(Starlette(routes=routes, exception_handlers={404: at_once(lambda *_: refusal(_AWAY))}))


class _Probe(Generic[T]):
    """A question to the store from a monitor, which needs an answer most when the store gives none."""

    def __init__(self, node: Node, question: Callable[[Transaction], T]) -> None:
        self._node, self._question = node, question
        self._asked: asyncio.Future[T] | None = None

    async def answer(self) -> T | None:
        """Returns None if the store fails or is slow. However often it is asked, one question waits in its queue."""
        if self._asked is None or self._asked.done():
            self._asked = self._node.store.submit(self._question)
            self._asked.add_done_callback(lambda late: late.cancelled() or late.exception())  # the engine reports it
        await asyncio.wait([asked := self._asked], timeout=STORE_PATIENCE_S)
        return asked.result() if asked.done() and not asked.exception() else None


def _hook(channel: HasWebhook) -> Route:
    async def receive(request: Request) -> Response:
        return Response(status_code=await channel.hook(request.headers, request.body))

    return Route(urlsplit(channel.hook_url).path, receive, methods=["POST"], max_body_size=HOOK_BYTES)


class _Server(uvicorn.Server):
    """Ours are the signals, and an idle server needs no tick."""

    until: asyncio.Event

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def main_loop(self) -> None:
        await self.until.wait()


async def serve(app: ASGIApp, listener: socket.socket, until: asyncio.Event) -> None:
    """The listener stays open, so that requests wait out a reload."""
    config = uvicorn.Config(
        app, lifespan="off", ws="none", log_config=None, access_log=False, timeout_graceful_shutdown=3
    )
    server = _Server(config)
    server.until = until
    await server.serve([listener.dup()])
