"""The routes for monitors: whether the process lives, whether it can work, and its metrics."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from turnkeeper.engine.gateway import Gateway
from turnkeeper.server.http import at_once
from turnkeeper.server.metrics import Metrics

T = TypeVar("T")

HEALTH = Route("/healthz", at_once(lambda _: PlainTextResponse("ok\n")))


class Monitoring:
    def __init__(self, gateway: Gateway, metrics: Metrics, patience_s: float) -> None:
        self._gateway = gateway
        self._metrics = metrics
        self._ping = _Probe(gateway.ping, patience_s)
        self._backlog = _Probe(gateway.backlog, patience_s)
        self.routes = [HEALTH, Route("/readyz", self._ready), Route("/metrics", self._report)]

    async def _ready(self, _: Request) -> Response:
        if not await self._ping.answer():
            return PlainTextResponse("the store cannot be written\n", 503)
        if self._gateway.stopping.is_set():
            return PlainTextResponse("stopping\n", 503)
        return PlainTextResponse("ok\n")

    async def _report(self, _: Request) -> Response:
        backlog = await self._backlog.answer()
        if backlog:
            self._metrics.set_gauges(backlog)
        return self._metrics.report(store_up=backlog is not None)


class _Probe(Generic[T]):
    """Asks the store a question for a monitor, which needs an answer most when the store gives none."""

    def __init__(self, ask: Callable[[], asyncio.Future[T]], patience_s: float) -> None:
        self._ask = ask
        self._patience_s = patience_s
        self._asked: asyncio.Future[T] | None = None

    async def answer(self) -> T | None:
        """Returns None if the store fails or is slow. However often it is asked, one question waits in its queue."""
        if self._asked is None or self._asked.done():
            self._asked = self._ask()
            self._asked.add_done_callback(_ignore_failure)
        asked = self._asked
        await asyncio.wait([asked], timeout=self._patience_s)
        return asked.result() if asked.done() and not asked.exception() else None


def _ignore_failure(asked: asyncio.Future[T]) -> None:
    """Keeps asyncio from logging a failure that nobody waited for. The engine reports the store's failures."""
    if not asked.cancelled():
        asked.exception()
