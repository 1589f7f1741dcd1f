"""Sends HTTP requests to one model server."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from turnkeeper.agents.builtin.models.provider import cut_off, disconnected
from turnkeeper.agents.classify import classify
from turnkeeper.core.endpoint import Endpoint
from turnkeeper.core.failure import Failed
from turnkeeper.plumbing import network

CONNECT_S = 15
PIECE_BYTES = 2**24  # of one event, or of a body that is no stream
DRAIN_S = 0.1

_HEADERS = {"User-Agent": "turnkeeper", "Content-Type": "application/json"}


class Wire:
    """A session with one endpoint. It raises only `Failed`, and leaves any retry to the engine."""

    def __init__(self, endpoint: Endpoint, now: Callable[[], float]) -> None:
        self._url = URL(endpoint.url)
        self._now = now
        # A password in the address goes in the same header.
        key = {} if self._url.user or self._url.password else {"Authorization": f"Bearer {endpoint.key or 'none'}"}
        self._session = session_to(
            endpoint,
            headers={name.title(): value for name, value in {**_HEADERS, **key, **endpoint.headers}.items()},
            middlewares=[self._keep_key] if key and (self._url.scheme, self._url.port) == ("http", 80) else [],
        )

    async def close(self) -> None:
        await self._session.close()

    def failed(self, status: int, body: object, headers: Mapping[str, str] | None = None) -> Failed:
        return Failed(classify(status, headers or {}, body, self._now()))

    @asynccontextmanager
    async def request(self, method: str, path: str, **more: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yields the response, unless it is an error."""
        url = (self._url / path).with_query(self._url.query)
        with connection_faults():
            async with await send(self._session, method, url, **more) as response:
                if response.status >= 300:
                    raise self.failed(response.status, await text_of(response), response.headers)
                yield response

    async def _keep_key(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Puts the key back after a redirect from HTTP to HTTPS on the same host, at which aiohttp drops it."""
        if (request.url.scheme, request.url.host, request.url.port) == ("https", self._url.host, 443):
            request.headers.setdefault("Authorization", self._session.headers["Authorization"])
        return await send(request)


@dataclass
class _Connection:
    was_kept: bool = False  # from an earlier request


def session_to(endpoint: Endpoint, **options: Any) -> aiohttp.ClientSession:
    """Returns a session for use with `send`."""
    tracing = aiohttp.TraceConfig()
    tracing.on_connection_reuseconn.append(_note_reuse)
    route = network.route_to(endpoint.url, all_proxy=True)
    return route.session(timeout=aiohttp.ClientTimeout(connect=CONNECT_S), trace_configs=[tracing], **options)


async def _note_reuse(_: aiohttp.ClientSession, context: SimpleNamespace, __: object) -> None:
    context.trace_request_ctx.was_kept = True


async def send(session: aiohttp.ClientSession, method: str, url: URL, **more: Any) -> aiohttp.ClientResponse:
    """Sends a request, and does so once more if a connection that was kept open turns out to have been closed.

    llama.cpp closes one after each stream without saying so. A request that follows at once would fail every time.
    """
    connection = _Connection()
    try:
        return await session.request(method, url, trace_request_ctx=connection, **more)
    except aiohttp.ClientConnectionError:
        if not connection.was_kept:
            raise
    return await session.request(method, url, trace_request_ctx=connection, **more)


@contextmanager
def connection_faults() -> Iterator[None]:
    """Turns aiohttp's errors into failures."""
    try:
        yield
    except aiohttp.ClientPayloadError as error:
        raise cut_off() from error
    except (aiohttp.ClientError, HttpProcessingError) as error:
        raise disconnected(error) from error


def is_stream(response: aiohttp.ClientResponse) -> bool:
    """Returns False only for JSON and HTML, since servers label their streams in many ways."""
    return not response.headers.get("content-type", "").startswith(("application/json", "text/html"))


async def text_of(response: aiohttp.ClientResponse) -> str:
    body = bytearray()
    while len(body) < PIECE_BYTES and (chunk := await response.content.readany()):
        body += chunk
    return body.decode(errors="replace")


async def drain(response: aiohttp.ClientResponse) -> None:
    """Waits a moment for the end of a stream that has said all, so that its connection can be used again."""
    with suppress(TimeoutError, aiohttp.ClientError):
        async with asyncio.timeout(DRAIN_S):
            await response.content.wait_eof()
